#pragma once
// Ways to make samples of pieces.

#include <cstdint>
#include <span>

#include "sampling/loader/sampler.h"

namespace tokenmill {

Samples one_each(std::span<const Piece> pieces);

/// Longest first, each piece goes into the fullest sample that has room for it. None may be empty or above
/// `length`. The pieces of a sample, and the samples by their first pieces, keep the given order.
Samples pack_best_fit(std::span<const Piece> pieces, std::uint64_t length);
/// How many samples that gives.
std::uint64_t count_best_fit(std::span<const Piece> pieces, std::uint64_t length);

/// Shortest first, pieces join a sample while their count times the longest is within `max_tokens`.
Samples group_by_budget(std::span<const Piece> pieces, std::uint64_t max_tokens, std::uint64_t max_pieces);

Samples shuffled(const Samples& samples, std::uint64_t key);

}  // namespace tokenmill
