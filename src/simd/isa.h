#pragma once

#include <string_view>
#include <vector>

namespace tokenmill::simd {

/// A kernel that has no variant for avx512 uses that for avx2.
enum class Isa { portable, avx2, avx512, neon };

std::string_view name_of(Isa isa);

/// What this CPU can run, the best last.
std::vector<Isa> available_isas();

/// The best available set, unless TOKENMILL_SIMD names another.
/// Throws std::invalid_argument if it names one that is not available.
Isa active_isa();

}  // namespace tokenmill::simd
