#pragma once

#include <cstddef>
#include <cstdint>

#include "tokenizer/models/merge_table.h"

namespace tokenmill {

/// Merges the pair of lowest rank, the leftmost of equals, until none is left, in O(n log n) time.
///
/// `ranks[i]` must hold the rank of the pair at i and i + 1, with room for `count` values. The tokens are
/// left at the front of `ids`, the place where each began at the front of `ranks`, and their count is
/// returned.
std::size_t merge_symbols(const MergeTable& table, TokenId* ids, std::uint32_t* ranks, std::size_t count);

}  // namespace tokenmill
