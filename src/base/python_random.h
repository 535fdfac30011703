#pragma once

#include <cstdint>
#include <span>

#include "base/mersenne_twister.h"

namespace tokenmill {

/// CPython's random.Random. A copy goes on with the same draws, so it can look ahead.
class PythonRandom {
 public:
  /// `seed` is an integer's absolute value in 32-bit words, lowest first.
  explicit PythonRandom(std::span<const std::uint32_t> seed);

  /// random.randint(0, count - 1). `count` must not be 0.
  std::uint64_t below(std::uint64_t count);

  /// random.getrandbits(count), for 1 to 64 bits.
  std::uint64_t bits(unsigned count);

 private:
  MersenneTwister next_;
};

}  // namespace tokenmill
