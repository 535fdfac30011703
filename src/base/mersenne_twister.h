#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace tokenmill {

/// MT19937, which NumPy's legacy generator, torch's and CPython's all draw from. Unlike std::mt19937 it can
/// start from any state, and it makes its outputs a block at a time, in loops that vectorize.
class MersenneTwister {
 public:
  using State = std::array<std::uint32_t, 624>;

  /// The state that std::mt19937, NumPy and torch make of a seed.
  static State seeded(std::uint32_t seed);

  explicit MersenneTwister(std::uint32_t seed) : state_(seeded(seed)) {}
  explicit MersenneTwister(const State& state) : state_(state) {}

  std::uint32_t operator()() {
    if (used_ == outputs_.size()) [[unlikely]]
      refill();
    return outputs_[used_++];
  }

 private:
  void refill();

  State state_;
  State outputs_{};
  std::size_t used_ = outputs_.size();
};

}  // namespace tokenmill
