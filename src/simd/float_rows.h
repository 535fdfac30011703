#pragma once

#include <span>

#include "simd/isa.h"

namespace tokenmill::simd {

/// Adds rows of `sum.size()` floats to `sum`, one after the other, so that every instruction set rounds
/// alike. The rows need not be aligned.
using AddRows = void (*)(std::span<float> sum, std::span<const char* const> rows);

AddRows row_adder(Isa isa = active_isa());

}  // namespace tokenmill::simd
