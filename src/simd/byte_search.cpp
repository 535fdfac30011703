#include "simd/byte_search.h"

#include "simd/byte_blocks.h"

namespace tokenmill::simd {
namespace {

template <typename Block>
std::size_t find_either(std::string_view text, char a, char b) {
  std::size_t at = 0;
  for (; at + Block::kSize <= text.size(); at += Block::kSize) {
    const std::size_t first = Block::first_of(&text[at], a, b);
    if (first != Block::kSize) return at + first;
  }
  while (at < text.size() && text[at] != a && text[at] != b) ++at;
  return at;
}

template <typename Block>
std::size_t count(std::string_view text, char byte) {
  std::size_t total = 0;
  std::size_t at = 0;
  for (; at + Block::kSize <= text.size(); at += Block::kSize) total += Block::count(&text[at], byte);
  for (; at < text.size(); ++at) total += text[at] == byte ? 1 : 0;
  return total;
}

template <typename Block>
constexpr ByteSearch kKernels{find_either<Block>, count<Block>};

#if defined(__x86_64__)
[[gnu::flatten]] TOKENMILL_AVX2 std::size_t find_either_avx2(std::string_view text, char a, char b) {
  return find_either<Avx2Bytes>(text, a, b);
}
[[gnu::flatten]] TOKENMILL_AVX2 std::size_t count_avx2(std::string_view text, char byte) {
  return count<Avx2Bytes>(text, byte);
}
constexpr ByteSearch kAvx2Kernels{find_either_avx2, count_avx2};
#endif

}  // namespace

const ByteSearch& byte_search([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa != Isa::portable) return kAvx2Kernels;
#elif defined(__aarch64__)
  if (isa == Isa::neon) return kKernels<NeonBytes>;
#endif
  return kKernels<PortableBytes>;
}

}  // namespace tokenmill::simd
