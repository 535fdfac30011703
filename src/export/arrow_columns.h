#pragma once
// A dataset's columns in Arrow's terms.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// An object with "name", "layout", "shape" and "type". The type is the dtype's name unless another is given.
Json arrow_field(const Column& column, std::string_view type = {});

/// The same for a column that the datasets share. If it holds JSON, that is read: the type is "string",
/// "bool", "int64" or "float64" if it fits every value but null, and else "json".
Json arrow_field(std::span<const Dataset> datasets, std::size_t column, const std::function<void()>& poll);

/// One column of one part, where it lies in the mapped file.
struct MappedColumn {
  /// Valid while the dataset lives.
  std::string_view values;
  /// The values, for a column whose rows do not lie end to end. `values` is then empty.
  std::vector<char> copy;
  /// Where each row starts and where the last one ends, in numbers. Empty for a column without its own index.
  std::vector<std::int64_t> offsets;
};

struct MappedPart {
  std::uint64_t rows;
  std::vector<MappedColumn> columns;
};

/// Checks every cell, since Arrow will read them unchecked. A view is copied unless its rows are a range.
/// Throws DatasetError.
std::vector<MappedPart> map_parts(const Dataset& dataset, const std::function<void()>& poll);

/// All rows of the dataset behind a view, for a caller that picks the view's. Only their cells are checked.
std::vector<MappedPart> map_whole_of(const Dataset& view, const std::function<void()>& poll);

}  // namespace tokenmill
