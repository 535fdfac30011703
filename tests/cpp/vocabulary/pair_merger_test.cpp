#include "vocabulary/pair_merger.h"

#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "scratch_folder.h"
#include "vocabulary/piece_counts.h"

namespace tokenmill::vocabulary {
namespace {

constexpr std::uint64_t kHuge = std::uint64_t{1} << 40;

// The reference's counts wrap at 2^31, so it cannot judge this.
TEST(PairMerger, CountsBeyond32Bits) {
  PairMerger merger(3, 3, [] {});
  merger.add_word(std::vector<Symbol>{0, 1}, 5);
  merger.add_word(std::vector<Symbol>{2, 2, 2, 2}, kHuge);
  merger.add_word(std::vector<Symbol>{1, 2}, kHuge + 1);
  const PairMerger::Pair expected[] = {{3 * kHuge, 2, 2}, {kHuge + 1, 1, 2}, {kHuge, 3, 3}};
  for (const auto& [count, left, right] : expected) {
    const PairMerger::Pair best = merger.best().value_or(PairMerger::Pair{});
    EXPECT_EQ(best.count, count);
    EXPECT_EQ(best.left, left);
    EXPECT_EQ(best.right, right);
    merger.merge();
  }
}

TEST(PairMerger, GetsPastMoreForbiddenPairsThanItsHeapHolds) {
  constexpr Symbol kSymbols = 200;
  PairMerger merger(kSymbols, 1, [] {});
  for (Symbol symbol = 0; symbol < kSymbols; ++symbol) merger.add_word(std::vector{symbol, symbol}, 1);
  for (Symbol symbol = 0; symbol < kSymbols; ++symbol) {
    ASSERT_EQ(merger.best().value_or(PairMerger::Pair{0, kSymbols, 0}).left, symbol);
    merger.forbid();
  }
  EXPECT_FALSE(merger.best());
}

TEST(PieceCounts, StayExactWhenTheyAreSpilled) {
  const ScratchFolder folder;
  PieceCounts counts(32 << 10, folder.path() / "counts");
  std::map<std::string, std::uint64_t> expected;
  for (std::size_t i = 0; i < 30'000; ++i) {
    const std::string piece = std::to_string(i * i % 7001) + std::string(i % 3 * 9, '\0');
    counts.add(piece, kHuge + i);
    expected[piece] += kHuge + i;
    ASSERT_LE(counts.memory(), 32U << 10);
  }
  std::map<std::string, std::uint64_t> found;
  counts.for_each(
      [&](std::string_view piece, std::uint64_t count) { EXPECT_TRUE(found.emplace(piece, count).second); },
      [] {});
  EXPECT_EQ(found, expected);
}

}  // namespace
}  // namespace tokenmill::vocabulary
