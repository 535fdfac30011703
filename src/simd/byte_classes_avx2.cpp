#if defined(__x86_64__)

#include <algorithm>
#include <cstring>

#include "simd/byte_classes_internal.h"
#include "simd/intrinsics.h"

namespace tokenmill::simd {
namespace {

TOKENMILL_AVX2 __m256i load(const char* at) {
  return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at));
}

TOKENMILL_AVX2 __m256i load_row(const std::uint8_t* row) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(row)));
}

TOKENMILL_AVX2 std::uint64_t top_bits(__m256i bytes) {
  return static_cast<std::uint32_t>(_mm256_movemask_epi8(bytes));
}

/// For each byte, the bit that stands for it in its row of a ByteSet.
TOKENMILL_AVX2 __m256i row_bits(__m256i bytes) {
  const __m256i high = _mm256_and_si256(_mm256_srli_epi16(bytes, 4), _mm256_set1_epi8(7));
  return _mm256_shuffle_epi8(_mm256_set1_epi64x(static_cast<std::int64_t>(0x8040201008040201)), high);
}

// A shuffle gives zero for an index whose top bit is set, so each half of the set answers for itself.
TOKENMILL_AVX2 std::uint64_t members(__m256i bytes, __m256i bits, const ByteSet& set) {
  __m256i rows = _mm256_shuffle_epi8(load_row(set.rows[0]), bytes);
  if (!set.ascii_only) {
    const __m256i flipped = _mm256_xor_si256(bytes, _mm256_set1_epi8(-128));
    rows = _mm256_or_si256(rows, _mm256_shuffle_epi8(load_row(set.rows[1]), flipped));
  }
  return top_bits(_mm256_cmpeq_epi8(_mm256_and_si256(rows, bits), bits));
}

/// With the sets in registers, and each half of a mask stored by itself.
template <std::size_t kSets>
TOKENMILL_AVX2 void build_ascii_masks(const char* text, std::size_t blocks, const ByteSet* sets,
                                      std::uint64_t* masks) {
  __m256i rows[kSets];
  for (std::size_t set = 0; set < kSets; ++set) rows[set] = load_row(sets[set].rows[0]);
  for (; blocks != 0; --blocks, masks += kSets + 1) {
    for (std::size_t half = 0; half < 2; ++half, text += 32) {
      const auto store = [&](std::size_t set, std::uint32_t bits) {
        std::memcpy(reinterpret_cast<char*>(masks + set) + half * sizeof bits, &bits, sizeof bits);
      };
      const __m256i bytes = load(text);
      const __m256i bits = row_bits(bytes);
      for (std::size_t set = 0; set < kSets; ++set) {
        const __m256i found = _mm256_and_si256(_mm256_shuffle_epi8(rows[set], bytes), bits);
        store(set, top_bits(_mm256_cmpeq_epi8(found, bits)));
      }
      store(kSets, top_bits(bytes));
    }
  }
}

TOKENMILL_AVX2 void build_masks(const char* text, std::size_t blocks, std::span<const ByteSet> sets,
                                std::uint64_t* masks) {
  if (std::ranges::all_of(sets, &ByteSet::ascii_only)) {
    if (sets.size() == 4) return build_ascii_masks<4>(text, blocks, sets.data(), masks);
    if (sets.size() == 6) return build_ascii_masks<6>(text, blocks, sets.data(), masks);
    if (sets.size() == 8) return build_ascii_masks<8>(text, blocks, sets.data(), masks);
  }
  for (; blocks != 0; --blocks, text += 64) {
    const __m256i low = load(text);
    const __m256i high = load(text + 32);
    const __m256i low_bits = row_bits(low);
    const __m256i high_bits = row_bits(high);
    for (const ByteSet& set : sets)
      *masks++ = members(low, low_bits, set) | members(high, high_bits, set) << 32;
    *masks++ = top_bits(low) | top_bits(high) << 32;
  }
}

TOKENMILL_AVX2 std::size_t expand_bits(const std::uint64_t* words, std::size_t count,
                                       std::uint16_t* positions) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(words);
  std::size_t found = 0;
  __m128i base = _mm_setzero_si128();
  for (; count != 0; --count, bytes += 8) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      const unsigned byte = bytes[i];
      const __m128i offsets = _mm_load_si128(reinterpret_cast<const __m128i*>(kBitPositions[byte].data()));
      _mm_storeu_si128(reinterpret_cast<__m128i*>(positions + found), _mm_add_epi16(offsets, base));
      found += _mm_popcnt_u64(byte);
      base = _mm_add_epi16(base, _mm_set1_epi16(8));
    }
  }
  return found;
}

TOKENMILL_AVX2 std::size_t find_first_pair(std::string_view text, std::size_t from, const ByteSet& first,
                                           const ByteSet& second) {
  if (text.size() <= 32) return find_pair_portable(text, from, first, second);
  const std::size_t last_block = text.size() - 33;
  while (from + 1 < text.size()) {
    // The last block overlaps the one before it, so that nothing is read past the end.
    const std::size_t at = std::min(from, last_block);
    const __m256i bytes = load(&text[at]);
    if (std::uint64_t hits = members(bytes, row_bits(bytes), first)) {
      const __m256i next = load(&text[at + 1]);
      hits = (hits & members(next, row_bits(next), second)) >> (from - at);
      if (hits != 0) return from + _tzcnt_u64(hits);
    }
    from = at + 32;
  }
  return find_pair_portable(text, from, first, second);
}

}  // namespace

const ByteClassKernels kAvx2ByteClasses{build_masks, expand_bits, find_first_pair};

}  // namespace tokenmill::simd

#endif
