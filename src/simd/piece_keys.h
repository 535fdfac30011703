#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "simd/isa.h"

namespace tokenmill::simd {

/// A key is 16 bytes: a piece of at most this many, zeros, and the piece's size.
inline constexpr std::size_t kMaxKeyBytes = 15;

inline constexpr std::uint64_t kLowKeyFactor = 0x9E3779B97F4A7C15;
inline constexpr std::uint64_t kHighKeyFactor = 0xD6E8FEB86659FD93;

/// Its top bits are the good ones.
constexpr std::uint64_t hash_of_key(std::uint64_t low, std::uint64_t high) {
  return (low ^ low >> 29) * kLowKeyFactor + high * kHighKeyFactor;
}

/// By piece size: the bytes to keep of 16 loaded, and the size to put on top.
struct alignas(32) KeyShape {
  std::uint64_t low_mask;
  std::uint64_t high_mask;
  std::uint64_t tag;
};
inline constexpr auto kKeyShapes = [] {
  std::array<KeyShape, kMaxKeyBytes + 1> shapes{};
  const auto ones = [](std::size_t bytes) { return bytes >= 8 ? ~0ULL : (1ULL << bytes * 8) - 1; };
  for (std::size_t size = 0; size < shapes.size(); ++size)
    shapes[size] = {ones(size), size > 8 ? ones(size - 8) : 0, std::uint64_t{size} << 56};
  return shapes;
}();

/// Each array needs room for this many entries more than it gets.
inline constexpr std::size_t kKeyPadding = 8;

struct KeyColumns {
  std::uint64_t* low;
  std::uint64_t* high;
  /// The hash, shifted to the right.
  std::uint32_t* home;
  /// The numbers of the pieces that are too long, whose other entries mean nothing.
  std::uint16_t* too_long;
};

/// Makes the keys of the pieces from text[bounds[i]] to text[bounds[i + 1]], and returns how many are too
/// long. It may read 128 bytes from the start of each piece.
using MakeKeys = std::size_t (*)(const char* text, const std::uint16_t* bounds, std::size_t count,
                                 unsigned shift, const KeyColumns& keys);

MakeKeys key_maker(Isa isa = active_isa());

}  // namespace tokenmill::simd
