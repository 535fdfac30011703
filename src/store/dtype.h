#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/buffer.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

std::optional<Dtype> dtype_named(std::string_view name);
/// Throws std::invalid_argument.
Dtype parse_dtype(std::string_view name);

/// Megatron's choice for ids below `id_limit`.
Dtype dtype_for_ids(std::size_t id_limit);

/// Whether the type is an integer one that holds every id below `id_limit`.
bool holds_ids(Dtype dtype, std::size_t id_limit);

/// Calls `visit` with a zero of the C++ type.
template <typename Visit>
decltype(auto) with_type(Dtype dtype, Visit visit) {
  // NOLINTBEGIN(bugprone-branch-clone): the branches differ in type.
  switch (dtype) {
    case Dtype::uint8:
      return visit(std::uint8_t{});
    case Dtype::int8:
      return visit(std::int8_t{});
    case Dtype::int16:
      return visit(std::int16_t{});
    case Dtype::int32:
      return visit(std::int32_t{});
    case Dtype::int64:
      return visit(std::int64_t{});
    case Dtype::float64:
      return visit(double{});
    case Dtype::float32:
      return visit(float{});
    case Dtype::uint16:
      break;
  }
  // NOLINTEND(bugprone-branch-clone)
  return visit(std::uint16_t{});
}

/// Appends a cell's numbers as ids. Returns false, leaving them unspecified, if one is negative or not below
/// `id_limit`. Throws DatasetError for floating-point numbers.
bool append_as_ids(const Cell& cell, std::uint64_t id_limit, Buffer<TokenId>& ids);

}  // namespace tokenmill
