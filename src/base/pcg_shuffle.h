#pragma once

#include <cstdint>
#include <vector>

namespace tokenmill {

/// numpy.random.default_rng(seed).permutation(count), by which Hugging Face datasets shuffles.
std::vector<std::uint64_t> pcg_permutation(std::uint32_t seed, std::uint64_t count);

}  // namespace tokenmill
