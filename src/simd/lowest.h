#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tokenmill::simd {

/// Numbers from here to four times this are ordered like the floats of the same bits. Every vector unit has
/// a minimum of floats, so no instruction set has to be chosen.
inline constexpr std::uint32_t kMinComparable = 1 << 28;

template <std::size_t kCount>
std::uint32_t lowest(const std::uint32_t* numbers) {
  using Floats = float __attribute__((vector_size(16)));
  const auto lower = [](Floats a, Floats b) { return a < b ? a : b; };
  Floats parts[kCount / 4];
  std::memcpy(parts, numbers, sizeof parts);
#pragma GCC unroll 4
  for (std::size_t half = kCount / 8; half > 0; half /= 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < half; ++i) parts[i] = lower(parts[i], parts[i + half]);
  }
  Floats best = lower(parts[0], __builtin_shufflevector(parts[0], parts[0], 2, 3, 0, 1));
  best = lower(best, __builtin_shufflevector(best, best, 1, 0, 3, 2));
  return std::bit_cast<std::uint32_t>(static_cast<float>(best[0]));
}

}  // namespace tokenmill::simd
