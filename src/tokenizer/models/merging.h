#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tokenizer/models/merge_table.h"

namespace tokenmill {

/// Two or more symbols that are merged apart from all others.
struct SymbolRun {
  std::size_t first;
  std::size_t count;
};

/// How many values may be read past the last rank.
inline constexpr std::size_t kRankPadding = 64;

/// In each run, merges the pair of lowest rank, the leftmost of equals, until none is left, in O(n log n)
/// time. A token takes the place of its first symbol, and its other symbols become kNoToken.
///
/// `ranks[i]` must hold the rank of the pair at i and i + 1, and is overwritten. Each merge waits for two
/// look-ups in memory, so many runs at once take far less time than one after another.
void merge_runs(const MergeTable& table, TokenId* ids, std::uint32_t* ranks, std::span<const SymbolRun> runs);

}  // namespace tokenmill
