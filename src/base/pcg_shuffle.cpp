#include "base/pcg_shuffle.h"

#include <array>
#include <bit>
#include <numeric>
#include <utility>

namespace tokenmill {
namespace {

using Wide = unsigned __int128;

/// NumPy's SeedSequence.
std::array<std::uint64_t, 4> spread(std::uint32_t seed) {
  const auto fold = [](std::uint32_t value) { return value ^ (value >> 16); };
  std::uint32_t factor = 0x43b0d7e5;
  std::uint32_t step = 0x931e8875;
  const auto hash = [&](std::uint32_t value) {
    value ^= factor;
    return fold(value * (factor *= step));
  };
  std::array<std::uint32_t, 4> pool{hash(seed), hash(0), hash(0), hash(0)};
  for (const std::uint32_t& from : pool) {
    for (std::uint32_t& to : pool) {
      if (&from != &to) to = fold(0xca01f9dd * to - 0x4973f715 * hash(from));
    }
  }
  factor = 0x8b51f9dd;
  step = 0x58f38ded;
  std::array<std::uint64_t, 4> words{};
  for (unsigned i = 0; i < 8; ++i) words[i / 2] |= std::uint64_t{hash(pool[i % 4])} << (i % 2 * 32);
  return words;
}

class Pcg64 {
 public:
  explicit Pcg64(const std::array<std::uint64_t, 4>& words)
      : increment_((Wide{words[2]} << 64 | words[3]) * 2 + 1),
        state_(increment_ + (Wide{words[0]} << 64 | words[1])) {
    next();
  }

  std::uint64_t up_to(std::uint64_t most) {
    const std::uint64_t mask = UINT64_MAX >> std::countl_zero(most);
    while (true) {
      if (const std::uint64_t value = (most > UINT32_MAX ? next() : next_half()) & mask; value <= most)
        return value;
    }
  }

 private:
  std::uint64_t next() {
    state_ = state_ * (Wide{0x2360ED051FC65DA4} << 64 | 0x4385DF649FCCF645) + increment_;
    return std::rotr(static_cast<std::uint64_t>(state_ >> 64 ^ state_), static_cast<int>(state_ >> 122));
  }

  std::uint64_t next_half() {
    has_half_ = !has_half_;
    if (!has_half_) return both_halves_ >> 32;
    both_halves_ = next();
    return both_halves_ & UINT32_MAX;
  }

  Wide increment_;
  Wide state_;
  std::uint64_t both_halves_ = 0;
  bool has_half_ = false;
};

}  // namespace

std::vector<std::uint64_t> pcg_permutation(std::uint32_t seed, std::uint64_t count) {
  std::vector<std::uint64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  Pcg64 generator(spread(seed));
  for (std::uint64_t i = count; i-- > 1;) std::swap(order[i], order[generator.up_to(i)]);
  return order;
}

}  // namespace tokenmill
