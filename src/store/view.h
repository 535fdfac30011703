#pragma once
// A view is a Dataset that has some rows of another, in any order and perhaps more than once. It shares the
// other's files, path and manifest.

#include <cstdint>
#include <vector>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Rows of a dataset: a list, or else a range.
struct RowList {
  std::vector<std::uint64_t> listed{};
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const noexcept { return listed.empty() ? end - first : listed.size(); }
  std::uint64_t operator[](std::uint64_t i) const noexcept { return listed.empty() ? first + i : listed[i]; }
};

/// Reads the rows' lengths, and no token. A view of a view refers to the whole dataset. Throws
/// std::out_of_range.
Dataset view_of(const Dataset& dataset, RowList rows);

/// A view's rows, as the whole dataset numbers them. Null for a dataset that is no view.
const RowList* rows_in_whole(const Dataset& dataset) noexcept;
/// The dataset itself, unless it is a view.
Dataset whole_of(const Dataset& dataset);

}  // namespace tokenmill
