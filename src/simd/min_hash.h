#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "simd/isa.h"

namespace tokenmill::simd {

inline constexpr std::size_t kMinHashes = 112;
using MinHashes = std::array<std::uint32_t, kMinHashes>;

/// For each of a fixed list of odd factors, the least product with any member's high half, modulo 2^32.
/// Those halves must be well mixed.
MinHashes min_hashes(std::span<const std::uint64_t> members, Isa isa = active_isa());

}  // namespace tokenmill::simd
