#pragma once

#include <cstdint>
#include <span>

#include "simd/isa.h"

namespace tokenmill::simd {

/// The loops over each token of a batch.
struct Integers {
  void (*widen_uint16)(std::span<const std::uint16_t> numbers, std::int64_t* out);
  void (*widen_int32)(std::span<const std::int32_t> numbers, std::int64_t* out);
  /// 0, 1, 2 and so on.
  void (*count_up)(std::span<std::int64_t> out);
  void (*fill_int64)(std::span<std::int64_t> out, std::int64_t number);
  void (*fill_int32)(std::span<std::int32_t> out, std::int32_t number);
  /// These give 0 for no numbers. The second leaves `ignored` out.
  std::uint16_t (*max_uint16)(std::span<const std::uint16_t> numbers);
  std::uint32_t (*max_uint32)(std::span<const std::uint32_t> numbers, std::uint32_t ignored);
};

const Integers& integers(Isa isa = active_isa());

}  // namespace tokenmill::simd
