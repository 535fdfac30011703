#pragma once
// Searches in one block of bytes, once for each instruction set. Each returns kSize if nothing matches.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "simd/intrinsics.h"

namespace tokenmill::simd {

struct PortableBytes {
  static constexpr std::size_t kSize = 8;
  static_assert(std::endian::native == std::endian::little);

  static void copy(const char* in, char* out) { std::memcpy(out, in, kSize); }
  static std::size_t first_json_special(const char* in) {
    const std::uint64_t word = load(in);
    return first(equal(word, '"') | equal(word, '\\') | zero(word & repeat('\xE0')));
  }
  static std::size_t first_of(const char* in, char a, char b) {
    return first(equal(load(in), a) | equal(load(in), b));
  }
  static std::size_t count(const char* in, char byte) {
    return static_cast<std::size_t>(std::popcount(equal(load(in), byte)));
  }

 private:
  static std::uint64_t load(const char* in) {
    std::uint64_t word = 0;
    std::memcpy(&word, in, kSize);
    return word;
  }
  static constexpr std::uint64_t repeat(char byte) {
    return 0x0101010101010101U * static_cast<unsigned char>(byte);
  }
  /// Sets the top bit of exactly the bytes that are zero.
  static std::uint64_t zero(std::uint64_t word) {
    constexpr std::uint64_t kLow = repeat('\x7F');
    return ~(((word & kLow) + kLow) | word | kLow);
  }
  static std::uint64_t equal(std::uint64_t word, char byte) { return zero(word ^ repeat(byte)); }
  static std::size_t first(std::uint64_t hits) {
    return static_cast<std::size_t>(std::countr_zero(hits)) / 8;
  }
};

#if defined(__x86_64__)
struct Avx2Bytes {
  static constexpr std::size_t kSize = 32;

  TOKENMILL_AVX2 static void copy(const char* in, char* out) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), load(in));
  }
  TOKENMILL_AVX2 static std::size_t first_json_special(const char* in) {
    const __m256i control = _mm256_cmpeq_epi8(_mm256_min_epu8(load(in), _mm256_set1_epi8(0x1F)), load(in));
    return _tzcnt_u32(mask(_mm256_or_si256(_mm256_or_si256(equal(in, '"'), equal(in, '\\')), control)));
  }
  TOKENMILL_AVX2 static std::size_t first_of(const char* in, char a, char b) {
    return _tzcnt_u32(mask(_mm256_or_si256(equal(in, a), equal(in, b))));
  }
  TOKENMILL_AVX2 static std::size_t count(const char* in, char byte) {
    return static_cast<std::size_t>(_mm_popcnt_u32(mask(equal(in, byte))));
  }

 private:
  TOKENMILL_AVX2 static __m256i load(const char* in) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(in));
  }
  TOKENMILL_AVX2 static __m256i equal(const char* in, char byte) {
    return _mm256_cmpeq_epi8(load(in), _mm256_set1_epi8(byte));
  }
  TOKENMILL_AVX2 static unsigned mask(__m256i hits) {
    return static_cast<unsigned>(_mm256_movemask_epi8(hits));
  }
};
#elif defined(__aarch64__)
struct NeonBytes {
  static constexpr std::size_t kSize = 16;

  static void copy(const char* in, char* out) { vst1q_u8(reinterpret_cast<std::uint8_t*>(out), load(in)); }
  static std::size_t first_json_special(const char* in) {
    return first(vorrq_u8(vorrq_u8(equal(in, '"'), equal(in, '\\')), vcltq_u8(load(in), vdupq_n_u8(0x20))));
  }
  static std::size_t first_of(const char* in, char a, char b) {
    return first(vorrq_u8(equal(in, a), equal(in, b)));
  }
  static std::size_t count(const char* in, char byte) { return vaddvq_u8(vshrq_n_u8(equal(in, byte), 7)); }

 private:
  static uint8x16_t load(const char* in) { return vld1q_u8(reinterpret_cast<const std::uint8_t*>(in)); }
  static uint8x16_t equal(const char* in, char byte) {
    return vceqq_u8(load(in), vdupq_n_u8(static_cast<std::uint8_t>(byte)));
  }
  /// NEON has no byte mask; a narrowing shift leaves four bits for each byte.
  static std::size_t first(uint8x16_t hits) {
    const uint8x8_t nibbles = vshrn_n_u16(vreinterpretq_u16_u8(hits), 4);
    return static_cast<std::size_t>(std::countr_zero(vget_lane_u64(vreinterpret_u64_u8(nibbles), 0))) / 4;
  }
};
#endif

}  // namespace tokenmill::simd
