#pragma once
// Megatron's split strings, such as "969,30,1".

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace tokenmill {

struct RowRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const noexcept { return end - first; }
};

/// Train, validation and test. A split that is not asked for has no range.
using Splits = std::array<std::optional<RowRange>, 3>;

// These two throw std::invalid_argument.

/// As Megatron Core: the running sums of the shares are rounded. A tiny share may get an empty range.
Splits core_splits(std::string_view split, std::uint64_t rows);

/// As Megatron-DeepSpeed: each share is rounded, and the first makes up the difference. No range is empty.
Splits legacy_splits(std::string_view split, std::uint64_t rows);

/// Divides by the sum, which is added up in NumPy's order so that the last bit agrees.
std::vector<double> normalized(std::span<const double> weights);

}  // namespace tokenmill
