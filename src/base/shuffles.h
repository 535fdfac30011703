#pragma once
// Other libraries' shuffles, draw for draw, of fewer than 2^32 values.

#include <cstdint>
#include <span>

#include "base/mersenne_twister.h"

namespace tokenmill {

/// numpy.random.RandomState.shuffle.
void numpy_shuffle(std::span<std::uint32_t> values, MersenneTwister& random);

/// Fills `values` as torch.randperm does on the CPU.
void torch_permutation(std::span<std::uint32_t> values, MersenneTwister& random);

}  // namespace tokenmill
