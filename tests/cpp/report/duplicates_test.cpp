#include "report/duplicates.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

namespace tokenmill {
namespace {

TEST(DuplicateFinder, AgreesWithAMapHoweverOftenItSpills) {
  std::mt19937_64 rng(1);
  std::vector<DuplicateFinder::Entry> entries;
  std::map<std::uint64_t, std::uint64_t> first_rows;
  Duplicates expected;
  for (std::uint64_t row = 0; row < 1000; ++row) {
    const std::uint64_t value = rng() % 2000;
    entries.push_back(DuplicateFinder::Entry::of(value / 2, value % 2, row));
    const auto [first, is_new] = first_rows.emplace(value, row);
    if (!is_new && expected.count++ == 0) expected = {1, row, first->second};
  }
  std::ranges::shuffle(entries, rng);
  for (const std::size_t run_entries : {1, 7, 500, 999, 1000, 5000}) {
    DuplicateFinder finder(run_entries);
    finder.add(entries);
    const Duplicates found = finder.finish({});
    EXPECT_EQ(std::tie(found.count, found.first, found.original),
              std::tie(expected.count, expected.first, expected.original))
        << run_entries;
  }
}

}  // namespace
}  // namespace tokenmill
