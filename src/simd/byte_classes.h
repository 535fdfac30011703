#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "simd/isa.h"

namespace tokenmill::simd {

/// Any set of bytes, laid out for a look-up by vector shuffle.
struct ByteSet {
  /// Bit h of rows[top][l] stands for the byte with top bit `top`, further high bits h and low four bits l.
  std::uint8_t rows[2][16] = {};
  bool ascii_only = true;

  static constexpr ByteSet of(std::string_view bytes) {
    ByteSet set;
    for (const char byte : bytes) set.add(byte);
    return set;
  }
  static constexpr ByteSet range(unsigned first, unsigned last) {
    ByteSet set;
    for (unsigned byte = first; byte <= last; ++byte) set.add(static_cast<char>(byte));
    return set;
  }
  constexpr void add(char c) {
    const auto byte = static_cast<unsigned char>(c);
    rows[byte >> 7][byte & 15] |= 1U << (byte >> 4 & 7);
    ascii_only = ascii_only && byte < 0x80;
  }
  constexpr bool contains(char c) const {
    const auto byte = static_cast<unsigned char>(c);
    return (rows[byte >> 7][byte & 15] >> (byte >> 4 & 7) & 1) != 0;
  }
};

struct ByteClassKernels {
  /// For each block of 64 bytes, writes one mask per set and then the mask of non-ASCII bytes.
  void (*build_masks)(const char* text, std::size_t blocks, std::span<const ByteSet> sets,
                      std::uint64_t* masks);

  /// Writes the positions of the set bits of up to 1,024 words and returns their count. May write 32 more.
  std::size_t (*expand_bits)(const std::uint64_t* words, std::size_t count, std::uint16_t* positions);

  /// The first position from `from` on that holds a byte of `first` and is followed by a byte of `second` or
  /// by the end of the text; failing that, the size of the text.
  std::size_t (*find_pair)(std::string_view text, std::size_t from, const ByteSet& first,
                           const ByteSet& second);
};

const ByteClassKernels& byte_class_kernels(Isa isa);

inline std::size_t find_pair(std::string_view text, std::size_t from, const ByteSet& first,
                             const ByteSet& second) {
  static const auto kernel = byte_class_kernels(active_isa()).find_pair;
  return kernel(text, from, first, second);
}

}  // namespace tokenmill::simd
