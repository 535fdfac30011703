#pragma once

#if defined(__x86_64__)
// GCC 12 takes the "undefined" vectors in its own AVX-512 header for mistakes (its bug 105593).
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

/// These mark a function as vector code. Whole files are never compiled so, since the linker could then pick
/// their copy of an inline function for callers on any CPU.
#define TOKENMILL_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define TOKENMILL_AVX512 \
  __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")))
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif
