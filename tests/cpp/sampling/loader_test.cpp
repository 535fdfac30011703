#include "tokenmill/loader.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/mersenne_twister.h"
#include "scratch_folder.h"
#include "store/pair_index.h"

namespace tokenmill {
namespace {

template <typename T>
void append(std::string& bytes, T number) {
  bytes += bytes_of<T>({&number, 1});
}

/// Rows of 0 to 10 tokens, which count up from 1.
Dataset counting_pair(const std::filesystem::path& prefix, std::uint64_t rows) {
  std::string data;
  std::string lengths;
  std::string offsets;
  for (std::uint64_t row = 0; row < rows; ++row) {
    append<std::int32_t>(lengths, row * 7 % 11);
    append<std::int64_t>(offsets, data.size());
    for (std::uint64_t i = 0; i < row * 7 % 11; ++i) append<std::int32_t>(data, data.size() / 4 + 1);
  }
  append<std::int64_t>(offsets, 0);
  append<std::int64_t>(offsets, rows);
  File::create(prefix.string() + ".bin").write(data);
  File::create(prefix.string() + ".idx").write(PairIndex::header(Dtype::int32, rows, 1) + lengths + offsets);
  return Dataset::open(prefix);
}

std::vector<std::int64_t> rest_of_epoch(Loader& loader) {
  std::vector<std::int64_t> tokens;
  while (const std::optional<Batch> batch = loader.next()) {
    const Array& ids = (*batch)["input_ids"];
    const auto* first = static_cast<const std::int64_t*>(ids.data.get());
    std::remove_copy(first, first + ids.shape[0] * ids.shape[1], std::back_inserter(tokens), 0);
  }
  return tokens;
}

TEST(Loader, ServesEachTokenOnceOnAnyThreadsAndAfterResuming) {
  const ScratchFolder folder;
  const Dataset dataset = counting_pair(folder.path() / "pair", 9000);
  for (const BatchLayout layout : {BatchLayout::windows, BatchLayout::padded, BatchLayout::packed}) {
    LoaderOptions options;
    options.layout = layout;
    options.length = 10;
    options.drop_last = false;
    options.threads = 0;
    Loader alone(dataset, options);
    std::vector<std::int64_t> expected = rest_of_epoch(alone);

    options.threads = 4;
    Loader threaded(dataset, options);
    const std::string start = threaded.state();
    for (int step = 0; step < 20; ++step) threaded.next();
    // These two look at the order while the threads do.
    EXPECT_EQ(threaded.report().served_tokens, dataset.tokens());
    EXPECT_FALSE(threaded.trace(3 * threaded.steps()).empty());
    threaded.restore(start);
    EXPECT_EQ(rest_of_epoch(threaded), expected);

    std::ranges::sort(expected);
    EXPECT_EQ(expected.size(), dataset.tokens());
    EXPECT_EQ(std::ranges::adjacent_find(expected), expected.end());
  }
}

TEST(Loader, GivesARankOfManyTheSameMixOnAnyThreads) {
  const ScratchFolder folder;
  counting_pair(folder.path() / "large", 60'000);
  counting_pair(folder.path() / "small", 300);
  std::vector<std::vector<std::int64_t>> served;
  for (const unsigned threads : {0U, 4U}) {
    LoaderOptions options;
    options.layout = BatchLayout::packed;
    options.length = 10;
    options.rank = 5;
    options.world_size = 300;
    options.threads = threads;
    // Opened anew, so that the threads make the checks and the counts.
    Loader loader({{Dataset::open(folder.path() / "large"), 3}, {Dataset::open(folder.path() / "small"), 1}},
                  options);
    loader.next();
    const std::string state = loader.state();
    served.push_back(rest_of_epoch(loader));
    loader.restore(state);
    EXPECT_EQ(rest_of_epoch(loader), served.back());
  }
  EXPECT_FALSE(served[0].empty());
  EXPECT_EQ(served[0], served[1]);
}

TEST(MersenneTwister, IsTheStandardOne) {
  for (const std::uint32_t seed : {0U, 1234U, ~0U}) {
    MersenneTwister ours(seed);
    std::mt19937 standard(seed);
    for (int i = 0; i < 2000; ++i) ASSERT_EQ(ours(), standard()) << seed << " " << i;
  }
}

}  // namespace
}  // namespace tokenmill
