#pragma once
// The masks of four blocks in a row, for code that is written once and works on one mask or on these.
// Such code is inlined into with_mask_lanes(), which has the instruction set.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "simd/intrinsics.h"

namespace tokenmill::simd {

using MaskLanes = std::uint64_t __attribute__((vector_size(32)));

template <typename Masks>
inline constexpr std::size_t kLanes = std::is_same_v<Masks, MaskLanes> ? 4 : 1;

/// Takes every `stride`th word.
template <typename Masks>
[[gnu::always_inline]] inline Masks load_lanes(const std::uint64_t* words, std::size_t stride = 1) {
  if constexpr (kLanes<Masks> == 1) {
    return *words;
  } else {
    return Masks{words[0], words[stride], words[2 * stride], words[3 * stride]};
  }
}

template <typename Masks>
[[gnu::always_inline]] inline void store_lanes(Masks masks, std::uint64_t* words) {
  std::memcpy(words, &masks, sizeof masks);
}

/// For each block of `now`, the mask of the block before it.
template <typename Masks>
[[gnu::always_inline]] inline Masks lanes_before(Masks earlier, Masks now) {
  if constexpr (kLanes<Masks> == 1) {
    return earlier;
  } else {
    return __builtin_shufflevector(earlier, now, 3, 4, 5, 6);
  }
}

#if defined(__x86_64__)
/// Calls `task.run<MaskLanes>()`, which must be always_inline. Only where AVX2 is available.
template <typename Task>
TOKENMILL_AVX2 void with_mask_lanes(const Task& task) {
  task.template run<MaskLanes>();
}
#endif

}  // namespace tokenmill::simd
