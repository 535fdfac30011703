#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "tokenizer/models/model.h"

namespace tokenmill {

inline constexpr unsigned kRankBits = 22;
inline constexpr std::uint32_t kNoRank = (1 << kRankBits) - 1;

/// The rank of each mergeable pair, in a perfect hash table: a look-up has no branch, so several overlap.
class MergeTable {
 public:
  /// A look-up whose slot is known, but not yet read.
  struct Question {
    const std::uint64_t* slot;
    std::uint64_t key;

    std::uint32_t rank() const {
      // Masks, since a compiler would make a branch of a choice.
      return (*slot | (std::uint64_t{*slot >> kRankBits == key} - 1)) & kNoRank;
    }
  };

  /// Copied into registers by hot loops.
  struct View {
    const std::uint64_t* slots;
    const std::uint8_t* shifts;
    const TokenId* results;
    std::uint64_t multiplier;
    std::uint64_t bucket_count;
    std::uint64_t slot_count;
    TokenId first_result;

    Question ask(TokenId left, TokenId right) const {
      const std::uint64_t key = key_of(left, right);
      return {slot_of(hash_of(key)), key};
    }
    const std::uint64_t* slot_of(std::uint64_t hash) const {
      return slots + place(hash, shifts[bucket_of(hash)]);
    }
    std::uint32_t rank(TokenId left, TokenId right) const { return ask(left, right).rank(); }
    /// Trained vocabularies number their tokens by rank, which spares a cache miss between two look-ups.
    TokenId result(std::uint32_t rank) const {
      return results == nullptr ? first_result + rank : results[rank];
    }

    std::uint64_t hash_of(std::uint64_t key) const {
      const std::uint64_t mixed = key * multiplier;
      return (mixed ^ mixed >> 32) * 0xD6E8FEB86659FD93;
    }
    std::size_t bucket_of(std::uint64_t hash) const { return (hash >> 32) * bucket_count >> 32; }
    std::size_t place(std::uint64_t hash, std::uint32_t shift) const {
      return static_cast<std::uint32_t>((hash >> 8) * (2 * shift + 1)) * slot_count >> 32;
    }
  };

  MergeTable() = default;
  /// Of equal pairs the last counts.
  explicit MergeTable(std::span<const Merge> merges);

  View view() const {
    return {slots_.data(), shifts_.data(), results_.empty() ? nullptr : results_.data(),
            multiplier_,   shifts_.size(), slots_.size(),
            first_result_};
  }

  void visit_tables(CompiledTables& compiled) {
    compiled(first_result_, results_, multiplier_, shifts_, slots_);
  }

  static std::uint64_t key_of(TokenId left, TokenId right) { return std::uint64_t{left} * kIdLimit + right; }

 private:
  bool try_to_fill(std::span<const Merge> merges, std::size_t slot_count);

  TokenId first_result_ = 0;
  Table<TokenId> results_;
  std::uint64_t multiplier_ = 0x9E3779B97F4A7C15;
  /// For each bucket of keys, a number that sends all of them to free slots.
  Table<std::uint8_t> shifts_;
  Table<std::uint64_t> slots_;
};

}  // namespace tokenmill
