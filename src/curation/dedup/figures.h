#pragma once
// One number or sign makes another sum of a sum, though nearly all of its shingles stay.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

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
  /// Sorted hashes of each number of a short text or an example, or else of each sum.
  std::vector<std::uint64_t> each;

  /// `words` is scratch space.
  static Figures of(std::string_view text, bool is_example, Words& words);
  /// For texts whose wording differs too. A damaged copy may lack a figure, but has none in its place.
  bool are_replaced_in(const Figures& other) const;
  bool agree_with(const Figures& other) const { return is_short ? all == other.all : sums == other.sums; }
};

}  // namespace tokenmill::curation
