#pragma once
// Makes samples of a chunk's rows in block order, where all rows of a sample must come from one lane.

#include <cstdint>
#include <span>
#include <vector>

#include "sampling/loader/sampler.h"

namespace tokenmill {

/// Cuts row spans, which come block after block, into at most `max_lanes` parts that make about equally many
/// samples.
std::vector<std::span<const RowSpan>> cut_into_lanes(std::span<const RowSpan> row_spans,
                                                     std::uint64_t max_lanes, const LoaderSettings& settings);

/// Takes one sample from each lane in turn, until all have run out. `samples` has those of each of `lanes`,
/// in the order of their turns.
Samples interleave(std::span<const std::span<const RowSpan>> lanes, std::span<const Samples> samples,
                   bool is_in_order);

/// Appends the blocks that one of interleave()'s samples draws on.
void add_blocks_of(const Samples& planned, std::size_t sample, std::vector<Block>& out);

}  // namespace tokenmill
