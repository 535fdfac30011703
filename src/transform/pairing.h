#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "store/rewrite/rewrite.h"
#include "store/row_source.h"

namespace tokenmill {

struct PairOptions {
  std::string prefix = "sw_";
  /// Empty means the cache. Splits go into folders inside it.
  std::filesystem::path output;
  RewriteOptions writing{};
};

struct PairResult {
  std::string split;
  Dataset dataset;
  /// Rows of the other side that were left out.
  std::uint64_t surplus;
  bool reused;
};

/// For each split of `clean`, a dataset whose rows have all their columns, and also the ids and the attention
/// mask of the other side's row at the same position. Throws DatasetError, before it writes anything, if the
/// other side lacks a split or has too few rows.
std::vector<PairResult> pair_splits(std::span<const NamedRows> clean, std::span<const NamedRows> other,
                                    const PairOptions& options);

}  // namespace tokenmill
