#include "simd/integers.h"

#include <algorithm>

#include "simd/intrinsics.h"

namespace tokenmill::simd {
namespace {

// The compiler makes vector code of these plain loops, once for each instruction set.

/// Sets `out[i]` to `value(i)`. A batch's arrays have left the cache by the time that they are filled again,
/// and the processor fetches lines that are only written too late.
template <typename T>
[[gnu::always_inline]] inline void generate(std::span<T> out, auto value) {
  constexpr std::size_t kLineBytes = 64;
  constexpr std::size_t kAheadBytes = 2048;
  constexpr std::size_t kStep = 4 * kLineBytes / sizeof(T);
  std::size_t at = 0;
  for (; at + kStep <= out.size(); at += kStep) {
    const char* const ahead = reinterpret_cast<const char*>(out.data() + at) + kAheadBytes;
    for (std::size_t line = 0; line < 4; ++line) __builtin_prefetch(ahead + line * kLineBytes, 1);
    for (std::size_t i = 0; i < kStep; ++i) out[at + i] = value(at + i);
  }
  for (; at < out.size(); ++at) out[at] = value(at);
}

template <typename T>
void widen(std::span<const T> numbers, std::int64_t* out) {
  generate(std::span(out, numbers.size()), [&](std::size_t i) { return numbers[i]; });
}

void count_up(std::span<std::int64_t> out) {
  generate(out, [](std::size_t i) { return static_cast<std::int64_t>(i); });
}

template <typename T>
void fill(std::span<T> out, T number) {
  generate(out, [=](std::size_t /*i*/) { return number; });
}

std::uint16_t max_uint16(std::span<const std::uint16_t> numbers) {
  std::uint16_t max = 0;
  for (const std::uint16_t number : numbers) max = std::max(max, number);
  return max;
}

std::uint32_t max_uint32(std::span<const std::uint32_t> numbers, std::uint32_t ignored) {
  std::uint32_t max = 0;
  for (const std::uint32_t number : numbers)
    max = std::max(max, number & -static_cast<std::uint32_t>(number != ignored));
  return max;
}

constexpr Integers kPortable{widen<std::uint16_t>, widen<std::int32_t>, count_up,  fill<std::int64_t>,
                             fill<std::int32_t>,   max_uint16,          max_uint32};

#if defined(__x86_64__)
template <auto kLoop, typename Result, typename... Args>
[[gnu::flatten]] TOKENMILL_AVX2 Result with_avx2(Args... args) {
  return kLoop(args...);
}

constexpr Integers kAvx2{with_avx2<widen<std::uint16_t>>,
                         with_avx2<widen<std::int32_t>>,
                         with_avx2<count_up>,
                         with_avx2<fill<std::int64_t>>,
                         with_avx2<fill<std::int32_t>>,
                         with_avx2<max_uint16>,
                         with_avx2<max_uint32>};
#endif

}  // namespace

const Integers& integers([[maybe_unused]] Isa isa) {
#if defined(__x86_64__)
  if (isa != Isa::portable) return kAvx2;
#endif
  return kPortable;
}

}  // namespace tokenmill::simd
