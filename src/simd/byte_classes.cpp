#include "simd/byte_classes.h"

#include <bit>

#include "simd/byte_classes_internal.h"

namespace tokenmill::simd {
namespace {

/// Gathers the lowest bit of each of eight bytes.
std::uint64_t gather_bits(std::uint64_t bytes) {
  return (bytes & 0x0101010101010101) * 0x0102040810204080 >> 56;
}

void build_masks(const char* text, std::size_t blocks, std::span<const ByteSet> sets, std::uint64_t* masks) {
  static_assert(std::endian::native == std::endian::little);
  const std::size_t stride = sets.size() + 1;
  for (std::size_t set = 0; set < stride; ++set) {
    for (std::size_t block = 0; block < blocks; ++block) {
      std::uint64_t mask = 0;
      for (std::size_t group = 0; group < 8; ++group) {
        std::uint8_t members[8];
        for (std::size_t i = 0; i < 8; ++i) {
          const char byte = text[block * 64 + group * 8 + i];
          members[i] = set < sets.size() ? sets[set].contains(byte) : static_cast<unsigned char>(byte) >> 7;
        }
        mask |= gather_bits(std::bit_cast<std::uint64_t>(members)) << (group * 8);
      }
      masks[block * stride + set] = mask;
    }
  }
}

std::size_t expand_bits(const std::uint64_t* words, std::size_t count, std::uint16_t* positions) {
  std::size_t found = 0;
  for (std::size_t i = 0; i < count; ++i) {
    for (std::uint64_t word = words[i]; word != 0; word &= word - 1) {
      positions[found++] = static_cast<std::uint16_t>(i * 64 + std::countr_zero(word));
    }
  }
  return found;
}

constexpr ByteClassKernels kPortableByteClasses{build_masks, expand_bits, find_pair_portable};

}  // namespace

std::size_t find_pair_portable(std::string_view text, std::size_t from, const ByteSet& first,
                               const ByteSet& second) {
  for (; from < text.size(); ++from) {
    if (first.contains(text[from]) && (from + 1 == text.size() || second.contains(text[from + 1]))) break;
  }
  return from;
}

const ByteClassKernels& byte_class_kernels([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa == Isa::avx512) return kAvx512ByteClasses;
  if (isa == Isa::avx2) return kAvx2ByteClasses;
#elif defined(__aarch64__)
  if (isa == Isa::neon) return kNeonByteClasses;
#endif
  return kPortableByteClasses;
}

}  // namespace tokenmill::simd
