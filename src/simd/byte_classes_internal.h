#pragma once

#include <array>
#include <cstdint>

#include "simd/byte_classes.h"

namespace tokenmill::simd {

/// For each byte, the positions of its set bits.
alignas(16) inline constexpr auto kBitPositions = [] {
  std::array<std::array<std::uint16_t, 8>, 256> table{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    unsigned count = 0;
    for (std::uint16_t bit = 0; bit < 8; ++bit) {
      if ((byte >> bit & 1) != 0) table[byte][count++] = bit;
    }
  }
  return table;
}();

std::size_t find_pair_portable(std::string_view text, std::size_t from, const ByteSet& first,
                               const ByteSet& second);

extern const ByteClassKernels kAvx2ByteClasses;
extern const ByteClassKernels kAvx512ByteClasses;
extern const ByteClassKernels kNeonByteClasses;

}  // namespace tokenmill::simd
