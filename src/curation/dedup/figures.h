#pragma once
// One number or sign makes another sum of a sum, though nearly all of its shingles stay.

#include <cstdint>
#include <span>
#include <string_view>

#include "curation/words.h"

namespace tokenmill::curation {

/// A hash of the words that are no numbers, in any order.
std::uint64_t hash_of_wording(std::span<const std::uint64_t> words);

/// A hash of what must be equal in two copies that have the same wording. In a short text that is every
/// number and symbol. In a long one it is only the sums, since copies of a page differ in their dates and
/// counters.
struct Figures {
  bool is_short;
  std::uint64_t all;
  std::uint64_t sums;

  /// `words` is scratch space.
  static Figures of(std::string_view text, Words& words);
  bool agree_with(const Figures& other) const { return is_short ? all == other.all : sums == other.sums; }
};

}  // namespace tokenmill::curation
