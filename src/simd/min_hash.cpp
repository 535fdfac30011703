#include "simd/min_hash.h"

#include <cstring>

#include "simd/intrinsics.h"

namespace tokenmill::simd {
namespace {

alignas(64) constexpr MinHashes kFactors = [] {
  MinHashes factors{};
  std::uint64_t state = 1;
  for (std::uint32_t& factor : factors) {
    state = state * 6364136223846793005 + 1442695040888963407;
    factor = static_cast<std::uint32_t>(state >> 32) | 1;
  }
  return factors;
}();

/// Seven vectors of minima and seven of factors stay in registers while the members go by.
template <typename Lanes>
[[gnu::always_inline]] inline MinHashes find_minima(std::span<const std::uint64_t> members) {
  constexpr std::size_t kVectors = 7;
  constexpr std::size_t kLanes = sizeof(Lanes) / sizeof(std::uint32_t);
  MinHashes minima;
  for (std::size_t first = 0; first < kMinHashes; first += kVectors * kLanes) {
    Lanes factors[kVectors];
    Lanes least[kVectors];
#pragma GCC unroll 7
    for (std::size_t i = 0; i < kVectors; ++i) {
      std::memcpy(&factors[i], &kFactors[first + i * kLanes], sizeof(Lanes));
      least[i] = ~Lanes{};
    }
    for (const std::uint64_t& member : members) {
      // Read as a half, it is spread over the lanes straight from memory.
      std::uint32_t high = 0;
      std::memcpy(&high, reinterpret_cast<const char*>(&member) + sizeof high, sizeof high);
#pragma GCC unroll 7
      for (std::size_t i = 0; i < kVectors; ++i) {
        const Lanes product = factors[i] * high;
        const Lanes so_far = least[i];
        least[i] = product < so_far ? product : so_far;
      }
    }
#pragma GCC unroll 7
    for (std::size_t i = 0; i < kVectors; ++i)
      std::memcpy(&minima[first + i * kLanes], &least[i], sizeof(Lanes));
  }
  return minima;
}

using FourLanes = std::uint32_t __attribute__((vector_size(16)));

#if defined(__x86_64__)
using EightLanes = std::uint32_t __attribute__((vector_size(32)));
using SixteenLanes = std::uint32_t __attribute__((vector_size(64)));

TOKENMILL_AVX2 MinHashes with_avx2(std::span<const std::uint64_t> members) {
  return find_minima<EightLanes>(members);
}
TOKENMILL_AVX512 MinHashes with_avx512(std::span<const std::uint64_t> members) {
  return find_minima<SixteenLanes>(members);
}
#endif

}  // namespace

MinHashes min_hashes(std::span<const std::uint64_t> members, [[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx512) return with_avx512(members);
  if (isa == Isa::avx2) return with_avx2(members);
#endif
  return find_minima<FourLanes>(members);
}

}  // namespace tokenmill::simd
