#include "base/mersenne_twister.h"

namespace tokenmill {

MersenneTwister::State MersenneTwister::seeded(std::uint32_t seed) {
  State state{seed};
  for (std::uint32_t i = 1; i < state.size(); ++i) {
    state[i] = 1812433253U * (state[i - 1] ^ (state[i - 1] >> 30)) + i;
  }
  return state;
}

void MersenneTwister::refill() {
  constexpr std::size_t kSize = std::tuple_size_v<State>;
  constexpr std::size_t kFar = 397;
  const auto twist = [this](std::size_t i, std::size_t next, std::size_t far) {
    const std::uint32_t joined = (state_[i] & 0x80000000U) | (state_[next] & 0x7fffffffU);
    state_[i] = state_[far] ^ (joined >> 1) ^ (-(joined & 1U) & 0x9908b0dfU);
  };
  for (std::size_t i = 0; i < kSize - kFar; ++i) twist(i, i + 1, i + kFar);
  for (std::size_t i = kSize - kFar; i < kSize - 1; ++i) twist(i, i + 1, i + kFar - kSize);
  twist(kSize - 1, 0, kFar - 1);

  for (std::size_t i = 0; i < kSize; ++i) {
    std::uint32_t word = state_[i];
    word ^= word >> 11;
    word ^= (word << 7) & 0x9d2c5680U;
    word ^= (word << 15) & 0xefc60000U;
    outputs_[i] = word ^ (word >> 18);
  }
  used_ = 0;
}

}  // namespace tokenmill
