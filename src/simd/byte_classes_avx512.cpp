#if defined(__x86_64__)

#include <algorithm>

#include "simd/byte_classes_internal.h"
#include "simd/intrinsics.h"

namespace tokenmill::simd {
namespace {

TOKENMILL_AVX512 __m512i load_row(const std::uint8_t* row) {
  return _mm512_broadcast_i32x4(_mm_loadu_epi8(row));
}

/// For each byte, the bit that stands for it in its row of a ByteSet.
TOKENMILL_AVX512 __m512i row_bits(__m512i bytes) {
  const __m512i bits = _mm512_set1_epi64(static_cast<std::int64_t>(0x8040201008040201));
  return _mm512_permutexvar_epi8(_mm512_srli_epi16(bytes, 4), bits);
}

TOKENMILL_AVX512 __mmask64 members(__m512i bytes, __m512i bits, const ByteSet& set) {
  __m512i rows = _mm512_shuffle_epi8(load_row(set.rows[0]), bytes);
  if (!set.ascii_only) {
    const __m512i flipped = _mm512_xor_si512(bytes, _mm512_set1_epi8(-128));
    rows = _mm512_or_si512(rows, _mm512_shuffle_epi8(load_row(set.rows[1]), flipped));
  }
  return _mm512_test_epi8_mask(rows, bits);
}

/// With a fixed count of sets, which hold ASCII only, their rows stay in registers.
template <std::size_t kSets>
TOKENMILL_AVX512 void build_ascii_masks(const char* text, std::size_t blocks, const ByteSet* sets,
                                        std::uint64_t* masks) {
  __m512i rows[kSets];
  for (std::size_t i = 0; i < kSets; ++i) rows[i] = load_row(sets[i].rows[0]);
  for (; blocks != 0; --blocks, text += 64) {
    const __m512i bytes = _mm512_loadu_si512(text);
    const __m512i bits = row_bits(bytes);
#pragma GCC unroll 8
    for (const __m512i row : rows) *masks++ = _mm512_test_epi8_mask(_mm512_shuffle_epi8(row, bytes), bits);
    *masks++ = _mm512_movepi8_mask(bytes);
  }
}

TOKENMILL_AVX512 void build_masks(const char* text, std::size_t blocks, std::span<const ByteSet> sets,
                                  std::uint64_t* masks) {
  if (std::ranges::all_of(sets, &ByteSet::ascii_only)) {
    if (sets.size() == 4) return build_ascii_masks<4>(text, blocks, sets.data(), masks);
    if (sets.size() == 6) return build_ascii_masks<6>(text, blocks, sets.data(), masks);
    if (sets.size() == 8) return build_ascii_masks<8>(text, blocks, sets.data(), masks);
  }
  for (; blocks != 0; --blocks, text += 64) {
    const __m512i bytes = _mm512_loadu_si512(text);
    const __m512i bits = row_bits(bytes);
    for (const ByteSet& set : sets) *masks++ = members(bytes, bits, set);
    *masks++ = _mm512_movepi8_mask(bytes);
  }
}

TOKENMILL_AVX512 std::size_t expand_bits(const std::uint64_t* words, std::size_t count,
                                         std::uint16_t* positions) {
  const __m512i places =
      _mm512_set_epi64(0x3F3E3D3C3B3A3938, 0x3736353433323130, 0x2F2E2D2C2B2A2928, 0x2726252423222120,
                       0x1F1E1D1C1B1A1918, 0x1716151413121110, 0x0F0E0D0C0B0A0908, 0x0706050403020100);
  std::size_t found = 0;
  __m512i base = _mm512_setzero_si512();
  for (const std::uint64_t word : std::span(words, count)) {
    const __m512i packed = _mm512_maskz_compress_epi8(word, places);
    const std::size_t bits = _mm_popcnt_u64(word);
    _mm512_storeu_si512(positions + found,
                        _mm512_add_epi16(base, _mm512_cvtepu8_epi16(_mm512_castsi512_si256(packed))));
    if (bits > 32) {
      _mm512_storeu_si512(positions + found + 32,
                          _mm512_add_epi16(base, _mm512_cvtepu8_epi16(_mm512_extracti64x4_epi64(packed, 1))));
    }
    found += bits;
    base = _mm512_add_epi16(base, _mm512_set1_epi16(64));
  }
  return found;
}

TOKENMILL_AVX512 std::size_t find_first_pair(std::string_view text, std::size_t from, const ByteSet& first,
                                             const ByteSet& second) {
  for (; from + 64 < text.size(); from += 64) {
    const __m512i bytes = _mm512_loadu_si512(&text[from]);
    std::uint64_t hits = members(bytes, row_bits(bytes), first);
    if (hits == 0) continue;
    const __m512i next = _mm512_loadu_si512(&text[from + 1]);
    hits &= members(next, row_bits(next), second);
    if (hits != 0) return from + _tzcnt_u64(hits);
  }
  if (from >= text.size()) return from;
  const std::uint64_t inside = _bzhi_u64(~std::uint64_t{0}, text.size() - from);
  const __m512i bytes = _mm512_maskz_loadu_epi8(inside, &text[from]);
  const __m512i bits = row_bits(bytes);
  const std::uint64_t followed = (members(bytes, bits, second) | ~inside) >> 1 | std::uint64_t{1} << 63;
  return from + _tzcnt_u64((members(bytes, bits, first) & followed) | ~inside);
}

}  // namespace

const ByteClassKernels kAvx512ByteClasses{build_masks, expand_bits, find_first_pair};

}  // namespace tokenmill::simd

#endif
