#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <type_traits>

#include "simd/integers.h"
#include "store/dtype.h"

namespace tokenmill {

/// Converts up to `count` of a cell's numbers from `begin` on, and returns how many it had.
template <typename Out>
std::size_t copy_numbers(const Cell& cell, std::size_t begin, std::size_t count, Out* out) {
  if (begin >= cell.size) return 0;
  count = std::min(count, cell.size - begin);
  with_type(cell.dtype, [&]<typename T>(T) {
    const std::span numbers(static_cast<const T*>(cell.data) + begin, count);
    if constexpr (std::is_same_v<Out, std::int64_t> && std::is_same_v<T, std::uint16_t>) {
      simd::integers().widen_uint16(numbers, out);
    } else if constexpr (std::is_same_v<Out, std::int64_t> && std::is_same_v<T, std::int32_t>) {
      simd::integers().widen_int32(numbers, out);
    } else {
      std::ranges::transform(numbers, out, [](T number) { return static_cast<Out>(number); });
    }
  });
  return count;
}

template <typename T>
void fill_numbers(T* first, T* last, T number) {
  if constexpr (std::is_same_v<T, std::int64_t>) {
    simd::integers().fill_int64({first, last}, number);
  } else {
    std::fill(first, last, number);
  }
}

inline bool is_floating(Dtype dtype) { return dtype == Dtype::float32 || dtype == Dtype::float64; }

/// Throws DatasetError unless the dataset's first column is of ragged integers.
void check_holds_ids(const Dataset& dataset);

constexpr std::uint64_t divide_up(std::uint64_t total, std::uint64_t size) {
  return total / size + (total % size == 0 ? 0 : 1);
}

}  // namespace tokenmill
