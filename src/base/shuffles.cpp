#include "base/shuffles.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>

namespace tokenmill {

void numpy_shuffle(std::span<std::uint32_t> values, MersenneTwister& random) {
  // The draws do not depend on the values, so a block of them is made first and its cache misses overlap.
  std::array<std::uint32_t, 64> partners{};
  for (auto last = static_cast<std::uint32_t>(std::max<std::size_t>(values.size(), 1) - 1); last > 0;) {
    const std::uint32_t count = std::min<std::uint32_t>(last, partners.size());
    // A draw that is out of bounds is overwritten by the next: a branch here would often be mispredicted.
    for (std::uint32_t made = 0; made < count;) {
      const std::uint32_t bound = last - made;
      partners[made] = random() & (~std::uint32_t{0} >> std::countl_zero(bound));
      made += partners[made] <= bound ? 1 : 0;
    }
    for (std::uint32_t i = 0; i < count; ++i) __builtin_prefetch(&values[partners[i]]);
    for (std::uint32_t i = 0; i < count; ++i) std::swap(values[last--], values[partners[i]]);
  }
}

void torch_permutation(std::span<std::uint32_t> values, MersenneTwister& random) {
  const auto size = static_cast<std::uint32_t>(values.size());
  std::iota(values.begin(), values.end(), 0U);
  if (size < std::numeric_limits<std::uint32_t>::max() / 20) {
    for (std::uint32_t i = 0; i + 1 < size; ++i) std::swap(values[i], values[i + random() % (size - i)]);
    return;
  }
  for (std::uint32_t i = 0; i < size; ++i) {
    const std::uint64_t high = random();
    std::swap(values[i], values[(high << 32 | random()) % (i + 1)]);
  }
}

}  // namespace tokenmill
