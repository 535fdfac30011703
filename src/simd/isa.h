#pragma once

#include <string_view>
#include <vector>

#if defined(__x86_64__)
/// Marks a function as AVX2 code. Whole files are never compiled for AVX2, since the linker could then pick
/// their copy of an inline function for callers on any CPU.
#define TOKENMILL_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#endif

namespace tokenmill::simd {

enum class Isa { portable, avx2, neon };

std::string_view name_of(Isa isa);

/// What this CPU can run, the best last.
std::vector<Isa> available_isas();

/// The best available set, unless TOKENMILL_SIMD names another.
/// Throws std::invalid_argument if it names one that is not available.
Isa active_isa();

}  // namespace tokenmill::simd
