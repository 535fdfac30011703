#include "base/python_random.h"

#include <algorithm>
#include <bit>

namespace tokenmill {
namespace {

MersenneTwister::State state_of(std::span<const std::uint32_t> key) {
  static constexpr std::uint32_t kZero = 0;
  while (!key.empty() && key.back() == 0) key = key.first(key.size() - 1);
  if (key.empty()) key = {&kZero, 1};

  MersenneTwister::State state = MersenneTwister::seeded(19650218);
  std::uint32_t at = 1;
  const auto stir = [&](std::uint32_t factor, std::uint32_t added) {
    state[at] = (state[at] ^ (factor * (state[at - 1] ^ (state[at - 1] >> 30)))) + added;
    if (++at < state.size()) return;
    state.front() = state.back();
    at = 1;
  };
  for (std::size_t step = 0; step < std::max(state.size(), key.size()); ++step) {
    const auto word = static_cast<std::uint32_t>(step % key.size());
    stir(1664525, key[word] + word);
  }
  for (std::size_t step = 1; step < state.size(); ++step) stir(1566083941, -at);
  state.front() = 0x80000000;
  return state;
}

}  // namespace

PythonRandom::PythonRandom(std::span<const std::uint32_t> seed) : next_(state_of(seed)) {}

std::uint64_t PythonRandom::below(std::uint64_t count) {
  // The width of count, not of count - 1: for a power of two, half of the draws are thrown away.
  const auto width = static_cast<unsigned>(std::bit_width(count));
  while (true) {
    if (const std::uint64_t value = bits(width); value < count) return value;
  }
}

std::uint64_t PythonRandom::bits(unsigned count) {
  if (count <= 32) return next_() >> (32 - count);
  const std::uint64_t low = next_();
  return low | std::uint64_t{next_() >> (64 - count)} << 32;
}

}  // namespace tokenmill
