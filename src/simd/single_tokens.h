#pragma once
// A table of the short pieces that are one token each, as nine in ten of English are. It is small enough to
// stay near the core, and a look-up has no branch, so dozens of them wait for memory together.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "simd/isa.h"

namespace tokenmill::simd {

inline constexpr std::size_t kMaxSingleTokenBytes = 13;

/// 13 bytes of key, and the id plus one. A key is a piece's bytes inverted, and then zeros: UTF-8 has no byte
/// 0xFF, so that tells the size too. A slot is written once, and may be read meanwhile.
struct alignas(16) SingleTokenSlot {
  std::atomic<std::uint64_t> low;
  std::atomic<std::uint64_t> high;
};

/// A power of two of slots, at least two, that start as zeros.
using SingleTokenSlots = std::span<SingleTokenSlot>;

/// Does nothing if the piece is too long, or if its slot is taken: the first to come is likely the commoner.
void add_single_token(SingleTokenSlots slots, std::string_view piece, std::uint32_t id);
/// Adds the entries of a table that other threads may still use.
void add_single_tokens(SingleTokenSlots slots, SingleTokenSlots from);

/// `absent` needs room for this many numbers more than there are pieces.
inline constexpr std::size_t kAbsentPadding = 8;
inline constexpr std::size_t kMaxPiecesToFind = 512;

/// Sets ids[i] for the piece from text[bounds[i]] to text[bounds[i + 1]]. Lists each i that is not in the
/// table in `absent`, and returns their count. It may read 16 bytes from the start of each piece.
using FindSingleTokens = std::size_t (*)(SingleTokenSlots slots, const char* text,
                                         const std::uint16_t* bounds, std::size_t count, std::uint32_t* ids,
                                         std::uint16_t* absent);

FindSingleTokens single_token_finder(Isa isa = active_isa());

}  // namespace tokenmill::simd
