#if defined(__aarch64__)

#include <arm_neon.h>

#include <bit>

#include "simd/byte_classes_internal.h"

namespace tokenmill::simd {
namespace {

uint8x16_t bit_weights() { return vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)); }

/// Where 16 bytes are found in any ByteSet: the index of each one's row, and its bit there.
struct Places {
  uint8x16_t rows;
  uint8x16_t bits;

  explicit Places(const char* at) {
    const uint8x16_t bytes = vld1q_u8(reinterpret_cast<const std::uint8_t*>(at));
    rows = vsliq_n_u8(bytes, vshrq_n_u8(bytes, 7), 4);
    bits = vqtbl1q_u8(bit_weights(), vshrq_n_u8(bytes, 4));
  }

  uint8x16_t members(const ByteSet& set) const {
    const uint8x16x2_t table = {{vld1q_u8(set.rows[0]), vld1q_u8(set.rows[1])}};
    return vtstq_u8(vqtbl2q_u8(table, rows), bits);
  }
  uint8x16_t non_ascii() const { return vcgeq_u8(rows, vdupq_n_u8(16)); }
};

std::uint64_t to_mask(uint8x16_t a, uint8x16_t b, uint8x16_t c, uint8x16_t d) {
  const uint8x16_t weights = bit_weights();
  const uint8x16_t quarters = vpaddq_u8(vpaddq_u8(vandq_u8(a, weights), vandq_u8(b, weights)),
                                        vpaddq_u8(vandq_u8(c, weights), vandq_u8(d, weights)));
  return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(quarters, quarters)), 0);
}

void build_masks(const char* text, std::size_t blocks, std::span<const ByteSet> sets, std::uint64_t* masks) {
  for (; blocks != 0; --blocks, text += 64) {
    const Places a(text);
    const Places b(text + 16);
    const Places c(text + 32);
    const Places d(text + 48);
    for (const ByteSet& set : sets) {
      *masks++ = to_mask(a.members(set), b.members(set), c.members(set), d.members(set));
    }
    *masks++ = to_mask(a.non_ascii(), b.non_ascii(), c.non_ascii(), d.non_ascii());
  }
}

std::size_t expand_bits(const std::uint64_t* words, std::size_t count, std::uint16_t* positions) {
  std::size_t found = 0;
  uint16x8_t base = vdupq_n_u16(0);
  for (std::size_t i = 0; i < count; ++i) {
    std::uint64_t word = words[i];
    std::uint64_t counts = vget_lane_u64(vreinterpret_u64_u8(vcnt_u8(vcreate_u8(word))), 0);
    for (int byte = 0; byte < 8; ++byte, word >>= 8, counts >>= 8) {
      vst1q_u16(positions + found, vaddq_u16(vld1q_u16(kBitPositions[word & 0xFF].data()), base));
      found += counts & 0xFF;
      base = vaddq_u16(base, vdupq_n_u16(8));
    }
  }
  return found;
}

std::size_t find_first_pair(std::string_view text, std::size_t from, const ByteSet& first,
                            const ByteSet& second) {
  for (; from + 17 <= text.size(); from += 16) {
    const uint8x16_t hits =
        vandq_u8(Places(&text[from]).members(first), Places(&text[from + 1]).members(second));
    const std::uint64_t nibbles =
        vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(vreinterpretq_u16_u8(hits), 4)), 0);
    if (nibbles != 0) return from + std::countr_zero(nibbles) / 4;
  }
  return find_pair_portable(text, from, first, second);
}

}  // namespace

const ByteClassKernels kNeonByteClasses{build_masks, expand_bits, find_first_pair};

}  // namespace tokenmill::simd

#endif
