#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/pages.h"
#include "tokenizer/models/model.h"

namespace tokenmill {

inline constexpr unsigned kRankBits = 22;
inline constexpr std::uint32_t kNoRank = (1 << kRankBits) - 1;

/// The rank of each mergeable pair, in a perfect hash table: a look-up has no branch, so several overlap.
class MergeTable {
 public:
  /// Of equal pairs the last counts.
  explicit MergeTable(std::span<const Merge> merges);

  std::uint32_t rank(TokenId left, TokenId right) const {
    const std::uint64_t key = key_of(left, right);
    const std::uint64_t hash = hash_of(key);
    const std::uint64_t slot = slots()[place(hash, shifts_[bucket_of(hash)])];
    return slot >> kRankBits == key ? static_cast<std::uint32_t>(slot & kNoRank) : kNoRank;
  }

  /// Trained vocabularies number their tokens by rank, which spares a cache miss between two look-ups.
  TokenId result(std::uint32_t rank) const {
    return results_.empty() ? first_result_ + rank : results_[rank];
  }

 private:
  static std::uint64_t key_of(TokenId left, TokenId right) { return std::uint64_t{left} * kIdLimit + right; }
  std::uint64_t hash_of(std::uint64_t key) const {
    const std::uint64_t mixed = key * multiplier_;
    return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93;
  }
  std::size_t bucket_of(std::uint64_t hash) const { return (hash >> 32) * bucket_count_ >> 32; }
  std::size_t place(std::uint64_t hash, std::uint32_t shift) const {
    return static_cast<std::uint32_t>((hash >> 8) * (2 * shift + 1)) * slot_count_ >> 32;
  }
  std::uint64_t* slots() const { return static_cast<std::uint64_t*>(slots_.data()); }
  bool try_to_fill(std::span<const Merge> merges);

  TokenId first_result_ = 0;
  std::vector<TokenId> results_;
  std::uint64_t multiplier_ = 0x9E3779B97F4A7C15;
  std::uint64_t bucket_count_;
  std::uint64_t slot_count_;
  /// For each bucket of keys, a number that sends all of them to free slots.
  std::vector<std::uint8_t> shifts_;
  Pages slots_;
};

}  // namespace tokenmill
