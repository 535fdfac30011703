#pragma once
// Compiled once for each instruction set: see hash_kernels.h.

#include <cstddef>

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace tokenmill {

inline constexpr std::size_t kStripeBytes = XXH_STRIPE_LEN;
inline constexpr std::size_t kBlockStripes = (sizeof XXH3_kSecret - kStripeBytes) / XXH_SECRET_CONSUME_RATE;
inline constexpr std::size_t kHashBlockBytes = kBlockStripes * kStripeBytes;

/// Adds the stripes of a block, from `first` on, to 64 aligned bytes of sums.
static inline void add_stripes(void* sums, const char* block, std::size_t first) {
#pragma GCC unroll 16
  for (std::size_t i = first; i < kBlockStripes; ++i)
    XXH3_accumulate_512(sums, block + i * kStripeBytes, XXH3_kSecret + i * XXH_SECRET_CONSUME_RATE);
}

static inline void sum_blocks(void* sums, const char* blocks, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    alignas(kStripeBytes) XXH64_hash_t own[XXH_ACC_NB] = {};
    add_stripes(own, blocks + i * kHashBlockBytes, 0);
    __builtin_memcpy(static_cast<char*>(sums) + i * sizeof own, own, sizeof own);
  }
}

/// Ends the block whose stripes are in `state`, and then each of those that have been summed.
static inline void mix_sums(void* state, const void* sums, std::size_t count) {
  using Lanes = XXH64_hash_t __attribute__((vector_size(32), may_alias));
  alignas(kStripeBytes) Lanes own[2] = {static_cast<Lanes*>(state)[0], static_cast<Lanes*>(state)[1]};
  for (std::size_t i = 0;; ++i) {
    XXH3_scrambleAcc(own, XXH3_kSecret + sizeof XXH3_kSecret - kStripeBytes);
    if (i == count) break;
    for (std::size_t half = 0; half < 2; ++half) own[half] += static_cast<const Lanes*>(sums)[2 * i + half];
  }
  __builtin_memcpy(state, own, sizeof own);
}

}  // namespace tokenmill
