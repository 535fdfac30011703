#include "simd/piece_keys.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "simd/intrinsics.h"

namespace tokenmill::simd {
namespace {

/// By piece size: the bytes to keep of 16 loaded, and the size to put on top.
struct alignas(32) KeyShape {
  std::uint64_t low_mask;
  std::uint64_t high_mask;
  std::uint64_t tag;
};
constexpr auto kKeyShapes = [] {
  std::array<KeyShape, kMostKeyBytes + 1> shapes{};
  const auto ones = [](std::size_t bytes) { return bytes >= 8 ? ~0ULL : (1ULL << bytes * 8) - 1; };
  for (std::size_t size = 0; size < shapes.size(); ++size)
    shapes[size] = {ones(size), size > 8 ? ones(size - 8) : 0, std::uint64_t{size} << 56};
  return shapes;
}();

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
  for (std::size_t i = 0; sizes > kMostKeyBytes && i < count; ++i) {
    keys.too_long[found] = static_cast<std::uint16_t>(i);
    found += static_cast<std::size_t>(bounds[i + 1] > bounds[i] + kMostKeyBytes);
  }
  return found;
}

#if defined(__x86_64__)
[[gnu::flatten]] TOKENMILL_AVX2 std::size_t make_keys_avx2(const char* text, const std::uint16_t* bounds,
                                                           std::size_t count, unsigned shift,
                                                           const KeyColumns& keys) {
  return make_keys(text, bounds, count, shift, keys);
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
    const __mmask8 too_long = _mm512_cmpgt_epu64_mask(sizes, words_of(kMostKeyBytes));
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
