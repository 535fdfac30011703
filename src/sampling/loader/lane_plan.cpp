#include "sampling/loader/lane_plan.h"

#include <algorithm>
#include <bit>

namespace tokenmill {
namespace {

/// A lane wastes half a sample at the end of a chunk, and with fewer rows to sort, a budget pads more.
constexpr std::uint64_t kMinSamplesInLane = 64;

/// A row that is split between two lanes is in no block, since neither needs all of it.
std::vector<Block> blocks_in(std::span<const std::span<const RowSpan>> lanes, bool is_in_order) {
  std::vector<std::uint64_t> shared_rows;
  for (const std::span<const RowSpan> lane : lanes) {
    if (!lane.empty() && !lane.front().starts_row) shared_rows.push_back(lane.front().row);
  }
  std::ranges::sort(shared_rows);
  std::vector<Block> blocks;
  for (const std::span<const RowSpan> lane : lanes) {
    const std::size_t before = blocks.size();
    for (const RowSpan& row_span : lane) {
      const bool is_outer = row_span.row == lane.front().row || row_span.row == lane.back().row;
      if (!row_span.starts_row || (is_outer && std::ranges::binary_search(shared_rows, row_span.row)))
        continue;
      if (blocks.size() == before || blocks.back().stop != row_span.row)
        blocks.push_back({row_span.source, row_span.row, row_span.row, is_in_order});
      ++blocks.back().stop;
    }
  }
  std::ranges::sort(blocks, {}, &Block::first);
  return blocks;
}

}  // namespace

std::vector<std::span<const RowSpan>> cut_into_lanes(std::span<const RowSpan> row_spans,
                                                     std::uint64_t max_lanes,
                                                     const LoaderSettings& settings) {
  std::vector<std::span<const RowSpan>> lanes;
  if (!settings.groups_rows()) {
    const std::uint64_t each = row_spans.size() / max_lanes;
    const std::uint64_t longer = row_spans.size() % max_lanes;
    for (std::uint64_t lane = 0; lane < max_lanes; ++lane)
      lanes.push_back(
          row_spans.subspan(lane * each + std::min(lane, longer), each + (lane < longer ? 1 : 0)));
    return lanes;
  }
  const std::uint64_t sample_tokens = settings.max_tokens.value_or(*settings.length);
  // Where `batch_size` caps a budget's rows, a short row takes up more than its tokens.
  const std::uint64_t least = settings.max_tokens ? sample_tokens / *settings.batch_size : 0;
  const auto room_for = [least](const RowSpan& row_span) {
    return std::max<std::uint64_t>({row_span.size, least, 1});
  };
  std::uint64_t total = 0;
  for (const RowSpan& row_span : row_spans) total += room_for(row_span);
  const std::uint64_t count =
      std::bit_floor(std::clamp<std::uint64_t>(total / (kMinSamplesInLane * sample_tokens), 1, max_lanes));
  std::size_t stop = 0;
  for (std::uint64_t filled = 0; lanes.size() < count;) {
    const std::size_t first = stop;
    while (filled < __uint128_t{total} * (lanes.size() + 1) / count) filled += room_for(row_spans[stop++]);
    lanes.push_back(row_spans.subspan(first, stop - first));
  }
  return lanes;
}

Samples interleave(std::span<const std::span<const RowSpan>> lanes, std::span<const Samples> samples,
                   bool is_in_order) {
  Samples all;
  std::size_t rounds = 0;
  std::size_t row_spans = 0;
  for (const Samples& own : samples) {
    rounds = std::max(rounds, own.size());
    row_spans += own.row_spans.size();
  }
  all.row_spans.reserve(row_spans);
  all.lanes = {.count = static_cast<std::uint32_t>(lanes.size()), .blocks = blocks_in(lanes, is_in_order)};
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t lane = 0; lane < samples.size(); ++lane) {
      if (round >= samples[lane].size()) continue;
      all.add(samples[lane][round]);
      all.lanes.of_sample.push_back(static_cast<std::uint16_t>(lane));
    }
  }
  return all;
}

void add_blocks_of(const Samples& planned, std::size_t sample, std::vector<Block>& out) {
  const std::vector<Block>& blocks = planned.lanes.blocks;
  const auto before = std::ssize(out);
  for (const RowSpan& row_span : planned[sample]) {
    const auto found = std::ranges::upper_bound(blocks, row_span.row, {}, &Block::stop);
    if (found == blocks.end() || found->first > row_span.row) continue;
    Block block = *found;
    if (block.is_in_order) block.first = row_span.row;
    if (std::find(out.begin() + before, out.end(), block) == out.end()) out.push_back(block);
  }
}

}  // namespace tokenmill
