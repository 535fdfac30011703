#include "simd/float_rows.h"

#include <cstddef>
#include <cstring>

#include "simd/intrinsics.h"

namespace tokenmill::simd {
namespace {

using FourFloats = float __attribute__((vector_size(16)));

/// Sums as many strips of `kCount` vectors as fit after column `at`, each in registers, and moves `at` on.
template <typename Vector, std::size_t kCount>
void add_strips(std::span<float> sum, std::span<const char* const> rows, std::size_t& at) {
  constexpr std::size_t kBytes = sizeof(Vector);
  constexpr std::size_t kLanes = kBytes / sizeof(float);
  for (; at + kCount * kLanes <= sum.size(); at += kCount * kLanes) {
    Vector strip[kCount];
    for (std::size_t i = 0; i < kCount; ++i) std::memcpy(&strip[i], &sum[at + i * kLanes], sizeof(Vector));
    for (const char* const row : rows) {
      for (std::size_t i = 0; i < kCount; ++i) {
        Vector part;
        std::memcpy(&part, row + (at + i * kLanes) * sizeof(float), sizeof part);
        strip[i] += part;
      }
    }
    for (std::size_t i = 0; i < kCount; ++i) std::memcpy(&sum[at + i * kLanes], &strip[i], sizeof(Vector));
  }
}

template <typename Vector>
void add_rows(std::span<float> sum, std::span<const char* const> rows) {
  std::size_t at = 0;
  add_strips<Vector, 64 / sizeof(Vector)>(sum, rows, at);
  add_strips<FourFloats, 1>(sum, rows, at);
  add_strips<float, 1>(sum, rows, at);
}

#if defined(__x86_64__)
using EightFloats = float __attribute__((vector_size(32)));

[[gnu::flatten]] TOKENMILL_AVX2 void add_rows_avx2(std::span<float> sum, std::span<const char* const> rows) {
  add_rows<EightFloats>(sum, rows);
}
#endif

}  // namespace

AddRows row_adder([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa != Isa::portable) return add_rows_avx2;
#endif
  return add_rows<FourFloats>;
}

}  // namespace tokenmill::simd
