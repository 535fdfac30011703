#include "simd/byte_positions.h"

#include <cstring>

namespace tokenmill::simd {

void find_positions(std::string_view text, const ByteSet& set,
                    FunctionRef<void(std::size_t, std::span<const std::uint16_t>)> visit) {
  static const ByteClassKernels& kernels = byte_class_kernels(active_isa());
  constexpr std::size_t kBlocks = 64;
  std::uint64_t masks[2 * kBlocks];
  std::uint16_t positions[64 * kBlocks + 32];
  for (std::size_t start = 0; start < text.size(); start += 64 * kBlocks) {
    const std::string_view window = text.substr(start, 64 * kBlocks);
    std::size_t blocks = window.size() / 64;
    kernels.build_masks(window.data(), blocks, {&set, 1}, masks);
    if (const std::size_t rest = window.size() % 64; rest != 0) {
      char padded[64] = {};
      std::memcpy(padded, &window[64 * blocks], rest);
      kernels.build_masks(padded, 1, {&set, 1}, &masks[2 * blocks]);
      masks[2 * blocks++] &= (std::uint64_t{1} << rest) - 1;
    }
    for (std::size_t block = 1; block < blocks; ++block) masks[block] = masks[2 * block];
    visit(start, {positions, kernels.expand_bits(masks, blocks, positions)});
  }
}

}  // namespace tokenmill::simd
