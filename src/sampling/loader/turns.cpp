#include "sampling/loader/turns.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace tokenmill {
namespace {

constexpr int kShareBits = 63;

}  // namespace

Turns::Turns(std::span<const double> weights) : shares_(weights.size()) {
  divide(weights, 0, weights.size());
}

void Turns::divide(std::span<const double> weights, std::size_t first, std::size_t last) {
  if (last - first <= 1) return;
  const std::size_t middle = std::midpoint(first, last);
  double before = 0;
  double after = 0;
  // Scaled down, so that no sum overflows.
  const double scale = 1 / static_cast<double>(std::bit_ceil(2 * weights.size()));
  for (std::size_t i = first; i < last; ++i) (i < middle ? before : after) += weights[i] * scale;
  const double share = before > 0 ? before / (before + after) : 0;
  shares_[middle] = static_cast<std::uint64_t>(std::ldexp(share, kShareBits));
  divide(weights, first, middle);
  divide(weights, middle, last);
}

std::uint64_t Turns::turns_before(std::size_t middle, std::uint64_t turns) const {
  const __uint128_t half = __uint128_t{1} << (kShareBits - 1);
  return static_cast<std::uint64_t>((__uint128_t{turns} * shares_[middle] + half) >> kShareBits);
}

Turns::Turn Turns::at(std::uint64_t draw) const {
  std::size_t first = 0;
  for (std::size_t last = shares_.size(); last - first > 1;) {
    const std::size_t middle = std::midpoint(first, last);
    const std::uint64_t before = turns_before(middle, draw);
    if (turns_before(middle, draw + 1) > before) {
      last = middle;
      draw = before;
    } else {
      first = middle;
      draw -= before;
    }
  }
  return {first, draw};
}

std::uint64_t Turns::taken_by(std::size_t source, std::uint64_t draws) const {
  for (std::size_t first = 0, last = shares_.size(); last - first > 1;) {
    const std::size_t middle = std::midpoint(first, last);
    const std::uint64_t before = turns_before(middle, draws);
    draws = source < middle ? before : draws - before;
    (source < middle ? last : first) = middle;
  }
  return draws;
}

}  // namespace tokenmill
