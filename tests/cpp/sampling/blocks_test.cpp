#include <gtest/gtest.h>

#include <cstdlib>
#include <vector>

#include "sampling/loader/batcher.h"
#include "scratch_folder.h"
#include "store/dataset_writer.h"

namespace tokenmill {
namespace {

constexpr std::uint64_t kLength = 8;

/// Rows of 1 to `longest` tokens.
Dataset dataset_of_zeros(const std::filesystem::path& folder, std::uint64_t rows, std::uint64_t longest) {
  Manifest manifest;
  manifest.columns = {{std::string(kInputIds), ColumnLayout::ragged, Dtype::uint16}};
  RowBatch batch(manifest.columns.begin(), manifest.columns.end());
  for (std::uint64_t row = 0; row < rows; ++row) {
    batch[0].append_ids(std::vector<TokenId>(scramble(row) % longest + 1));
    batch[0].end_row();
  }
  Staging staging(folder, {});
  DatasetWriter writer(staging, manifest.columns);
  writer.append(batch, {});
  writer.finish(manifest);
  staging.publish_as(folder);
  return Dataset::open(folder);
}

struct Reads {
  double fetched = 0;
  double served = 0;
  double requests = 0;
  double row_spans = 0;
};

/// What the last rank would read in an epoch if it fetched each of its blocks whole, and the rest exactly.
Reads reads_of(const std::vector<WeightedDataset>& mix, BatchLayout layout, std::uint64_t ranks) {
  LoaderOptions options;
  options.layout = layout;
  options.length = kLength;
  options.rank = ranks - 1;
  options.world_size = ranks;
  options.shuffle_blocks = true;
  const Batcher batcher(mix, resolve_settings(options, mix));
  std::vector<std::vector<std::uint64_t>> row_starts;
  std::vector<std::vector<bool>> held;
  for (const auto& [dataset, weight] : mix) {
    auto& starts = row_starts.emplace_back(1, 0);
    for (std::uint64_t row = 0; row < dataset.size(); ++row)
      starts.push_back(starts.back() + DatasetReader(dataset).size(row));
    held.emplace_back(dataset.tokens());
  }
  Reads reads;
  const auto fetch = [&](std::uint32_t source, std::uint64_t first, std::uint64_t stop) {
    const double before = reads.fetched;
    for (; first < stop; ++first) {
      reads.fetched += held[source].at(first) ? 0 : 1;
      held[source][first] = true;
    }
    reads.requests += reads.fetched == before ? 0 : 1;
  };
  const StepSchedule schedule(8 * ranks, false);
  for (StepPosition at = schedule.now(); schedule.samples_at(at, batcher.sampler()) != 0; at = at.after(1)) {
    const std::uint64_t samples = schedule.samples_at(at, batcher.sampler());
    for (const Block& block : batcher.blocks_of(at, samples)) {
      const auto token_of = [&](std::uint64_t place) {
        return layout == BatchLayout::windows ? place : row_starts[block.source].at(place);
      };
      fetch(block.source, token_of(block.first), token_of(block.stop));
    }
    for (const RowSpan& part : batcher.share_of(at, samples, ranks - 1).sequences.row_spans) {
      const std::uint64_t first = row_starts[part.source][part.row] + part.begin;
      fetch(part.source, first, first + part.size);
      reads.served += part.size;
      ++reads.row_spans;
    }
  }
  return reads;
}

TEST(BlockOrder, LetsARankFetchLittleMoreThanItServesInFewRequests) {
  const ScratchFolder folder;
  setenv("TOKENMILL_CACHE", (folder.path() / "cache").c_str(), 1);
  const Dataset first = dataset_of_zeros(folder.path() / "first", 20'000, 11);
  const Dataset second = dataset_of_zeros(folder.path() / "second", 10'000, 11);
  for (const BatchLayout layout : {BatchLayout::windows, BatchLayout::padded, BatchLayout::packed}) {
    for (const std::uint64_t ranks : {3, 8}) {
      for (const auto& mix : {std::vector<WeightedDataset>{{first}}, {{first, 2}, {second, 1}}}) {
        const Reads reads = reads_of(mix, layout, ranks);
        SCOPED_TRACE(testing::Message() << static_cast<int>(layout) << ' ' << ranks << ' ' << mix.size());
        EXPECT_LE(reads.fetched, 1.1 * reads.served);
        EXPECT_LE(reads.requests, reads.row_spans / 10);
      }
    }
  }
  unsetenv("TOKENMILL_CACHE");
}

}  // namespace
}  // namespace tokenmill
