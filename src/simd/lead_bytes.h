#pragma once

#include <cstdint>
#include <cstring>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace tokenmill::simd {

/// Which of 64 bytes start a character outside ASCII: those whose two highest bits are set.
inline std::uint64_t lead_bytes(const char* block) {
  std::uint64_t bits = 0;
#if defined(__SSE2__)
  for (int at = 0; at < 64; at += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(block + at));
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(_mm_and_si128(bytes, _mm_add_epi8(bytes, bytes))))
            << at;
  }
#else
  for (int at = 0; at < 64; at += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, block + at, sizeof word);
    bits |= (word >> 7 & word >> 6 & 0x0101010101010101) * 0x0102040810204080 >> 56 << at;
  }
#endif
  return bits;
}

}  // namespace tokenmill::simd
