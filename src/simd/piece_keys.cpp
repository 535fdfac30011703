#include "simd/piece_keys.h"

#include <algorithm>
#include <cstring>

#include "simd/intrinsics.h"

namespace tokenmill::simd {
namespace {

std::size_t make_keys(const char* text, const std::uint16_t* bounds, std::size_t count, unsigned shift,
                      const KeyColumns& columns) {
  const KeyColumns keys = columns;
  std::size_t begin = bounds[0];
  std::size_t sizes = 0;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t end = bounds[i + 1];
    const KeyShape& shape = kKeyShapes[(end - begin) % kKeyShapes.size()];
    std::uint64_t words[2];
    std::memcpy(words, text + begin, sizeof words);
    const std::uint64_t low = keys.low[i] = words[0] & shape.low_mask;
    const std::uint64_t high = keys.high[i] = (words[1] & shape.high_mask) | shape.tag;
    keys.home[i] = static_cast<std::uint32_t>(hash_of_key(low, high) >> shift);
    sizes |= end - begin;
    begin = end;
  }
  std::size_t found = 0;
  for (std::size_t i = 0; sizes > kMaxKeyBytes && i < count; ++i) {
    keys.too_long[found] = static_cast<std::uint16_t>(i);
    found += static_cast<std::size_t>(bounds[i + 1] > bounds[i] + kMaxKeyBytes);
  }
  return found;
}

#if defined(__x86_64__)
TOKENMILL_AVX2 __m256i four_words_of(std::uint64_t word) {
  return _mm256_set1_epi64x(static_cast<long long>(word));
}

TOKENMILL_AVX2 __m256i load_four_bounds(const std::uint16_t* bounds) {
  return _mm256_cvtepu16_epi64(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(bounds)));
}

TOKENMILL_AVX2 __m256i load_two_pieces(const char* first, const char* second) {
  return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(second),
                             reinterpret_cast<const __m128i*>(first));
}

/// AVX2 multiplies only halves of words.
TOKENMILL_AVX2 __m256i times(__m256i words, std::uint64_t factor) {
  const __m256i crossed =
      _mm256_add_epi64(_mm256_mul_epu32(_mm256_srli_epi64(words, 32), four_words_of(factor)),
                       _mm256_mul_epu32(words, four_words_of(factor >> 32)));
  return _mm256_add_epi64(_mm256_mul_epu32(words, four_words_of(factor)), _mm256_slli_epi64(crossed, 32));
}

TOKENMILL_AVX2 std::size_t make_keys_avx2(const char* text, const std::uint16_t* bounds, std::size_t count,
                                          unsigned shift, const KeyColumns& columns) {
  if (count < 4) return make_keys(text, bounds, count, shift, columns);
  const KeyColumns keys = columns;
  constexpr long long kEights = 0x0808080808080808;
  const __m256i lowest_bytes = _mm256_set_epi64x(kEights, 0, kEights, 0);
  const __m256i low_halves = _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0);
  std::size_t found = 0;
  for (std::size_t done = 0; done < count; done += 4) {
    // The last four overlap those before them.
    const std::size_t i = std::min(done, count - 4);
    const __m256i sizes = _mm256_sub_epi64(load_four_bounds(bounds + i + 1), load_four_bounds(bounds + i));
    const __m256i size_bytes = _mm256_shuffle_epi8(sizes, lowest_bytes);
    const __m256i even = load_two_pieces(text + bounds[i], text + bounds[i + 2]);
    const __m256i odd = load_two_pieces(text + bounds[i + 1], text + bounds[i + 3]);
    const __m256i low = _mm256_and_si256(_mm256_unpacklo_epi64(even, odd),
                                         _mm256_cmpgt_epi8(size_bytes, four_words_of(0x0706050403020100)));
    const __m256i rest = _mm256_and_si256(_mm256_unpackhi_epi64(even, odd),
                                          _mm256_cmpgt_epi8(size_bytes, four_words_of(0x0F0E0D0C0B0A0908)));
    const __m256i high = _mm256_or_si256(rest, _mm256_slli_epi64(sizes, 56));
    const __m256i hashes = _mm256_add_epi64(
        times(_mm256_xor_si256(low, _mm256_srli_epi64(low, 29)), kLowKeyFactor), times(high, kHighKeyFactor));
    const __m256i homes =
        _mm256_permutevar8x32_epi32(_mm256_srlv_epi64(hashes, four_words_of(shift)), low_halves);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(keys.low + i), low);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(keys.high + i), high);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(keys.home + i), _mm256_castsi256_si128(homes));
    const __m256i too_long = _mm256_cmpgt_epi64(sizes, four_words_of(kMaxKeyBytes));
    for (unsigned bits = _mm256_movemask_pd(_mm256_castsi256_pd(too_long)) >> (done - i); bits != 0;
         bits &= bits - 1)
      keys.too_long[found++] = static_cast<std::uint16_t>(done + _tzcnt_u32(bits));
  }
  return found;
}

TOKENMILL_AVX512 __m512i words_of(std::uint64_t word) {
  return _mm512_set1_epi64(static_cast<long long>(word));
}

/// Copies the lowest byte of each word to its other seven.
TOKENMILL_AVX512 __m512i spread(__m512i words) {
  constexpr long long kEights = 0x0808080808080808;
  return _mm512_shuffle_epi8(words, _mm512_set4_epi64(kEights, 0, kEights, 0));
}

// Eight pieces nearly always lie within 128 bytes, from which one permutation picks each half of their keys.
TOKENMILL_AVX512 std::size_t make_keys_avx512(const char* text, const std::uint16_t* bounds,
                                              std::size_t count, unsigned shift, const KeyColumns& columns) {
  const KeyColumns keys = columns;
  const __m512i low_bytes = words_of(0x0706050403020100);
  const __m512i high_bytes = words_of(0x0F0E0D0C0B0A0908);
  __m128i numbers = _mm_set_epi16(7, 6, 5, 4, 3, 2, 1, 0);
  std::size_t found = 0;
  for (std::size_t i = 0; i < count; i += 8, numbers = _mm_add_epi16(numbers, _mm_set1_epi16(8))) {
    const std::size_t group = std::min<std::size_t>(8, count - i);
    const auto present = static_cast<__mmask8>(_bzhi_u32(0xFF, group));
    const __m512i begins = _mm512_cvtepu16_epi64(_mm_maskz_loadu_epi16(present, bounds + i));
    const __m512i ends = _mm512_cvtepu16_epi64(_mm_maskz_loadu_epi16(present, bounds + i + 1));
    const __m512i sizes = _mm512_sub_epi64(ends, begins);
    const __mmask64 in_low = _mm512_cmplt_epu8_mask(low_bytes, spread(sizes));
    const __mmask64 in_high = _mm512_cmplt_epu8_mask(high_bytes, spread(sizes));
    const std::size_t start = bounds[i];
    __m512i low;
    __m512i high;
    if (bounds[i + group] - start <= 128) {
      const __m512i front = _mm512_loadu_si512(text + start);
      const __m512i back = _mm512_loadu_si512(text + start + 64);
      const __m512i places = spread(_mm512_sub_epi64(begins, words_of(start)));
      low = _mm512_maskz_permutex2var_epi8(in_low, front, _mm512_add_epi8(places, low_bytes), back);
      high = _mm512_maskz_permutex2var_epi8(in_high, front, _mm512_add_epi8(places, high_bytes), back);
    } else {
      low = _mm512_maskz_mov_epi8(in_low, _mm512_i64gather_epi64(begins, text, 1));
      high = _mm512_maskz_mov_epi8(in_high, _mm512_i64gather_epi64(begins, text + 8, 1));
    }
    high = _mm512_or_si512(high, _mm512_slli_epi64(sizes, 56));
    const __m512i hashes = _mm512_add_epi64(
        _mm512_mullo_epi64(_mm512_xor_si512(low, _mm512_srli_epi64(low, 29)), words_of(kLowKeyFactor)),
        _mm512_mullo_epi64(high, words_of(kHighKeyFactor)));
    _mm512_storeu_si512(keys.low + i, low);
    _mm512_storeu_si512(keys.high + i, high);
    _mm256_storeu_epi32(keys.home + i, _mm512_cvtepi64_epi32(_mm512_srlv_epi64(hashes, words_of(shift))));
    const __mmask8 too_long = _mm512_cmpgt_epu64_mask(sizes, words_of(kMaxKeyBytes));
    _mm_storeu_epi16(keys.too_long + found, _mm_maskz_compress_epi16(too_long, numbers));
    found += _mm_popcnt_u32(too_long);
  }
  return found;
}
#endif

}  // namespace

MakeKeys key_maker([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx512) return make_keys_avx512;
  if (isa == Isa::avx2) return make_keys_avx2;
#endif
  return make_keys;
}

}  // namespace tokenmill::simd
