#pragma once
// Ways to make samples of row spans.

#include <cstdint>
#include <span>

#include "sampling/loader/sampler.h"

namespace tokenmill {

Samples one_each(std::span<const RowSpan> row_spans);

/// Longest first, each row span goes into the fullest sample that has room for it. None may be empty or above
/// `length`. The row spans of a sample, and the samples by their first row spans, keep the given order.
Samples pack_best_fit(std::span<const RowSpan> row_spans, std::uint64_t length);
/// How many samples that gives.
std::uint64_t count_best_fit(std::span<const RowSpan> row_spans, std::uint64_t length);

/// Shortest first, row spans join a sample while their count times the longest is within `max_tokens`.
Samples group_by_budget(std::span<const RowSpan> row_spans, std::uint64_t max_tokens,
                        std::uint64_t max_spans);

Samples shuffled(const Samples& samples, std::uint64_t key);

}  // namespace tokenmill
