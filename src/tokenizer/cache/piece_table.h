#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/pages.h"
#include "simd/piece_keys.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// A piece of up to 15 bytes is its own key, with its size in the top byte. A longer one is keyed by its
/// hash.
struct PieceKey {
  static constexpr std::size_t kInlineBytes = simd::kMaxKeyBytes;

  std::uint64_t low;
  std::uint64_t high;

  static PieceKey of(std::string_view piece);

  std::uint64_t hash() const { return simd::hash_of_key(low, high); }
};

/// A hash table from pieces to their ids, shared by all threads without a lock. Entries are only ever added,
/// so each piece is encoded once per process and not once per thread. A full table is replaced as a whole.
class PieceTable {
 public:
  static constexpr std::size_t kMaxPieceBytes = 128;
  static constexpr std::size_t kInlineIds = 4;
  static constexpr unsigned kCountShift = 56;

  /// A slot is free while `high` is zero, and complete once `high` holds a key. An entry whose key and ids
  /// fit has `high` equal to its key's; any other keeps them in the arena and is found by find() alone.
  struct alignas(32) Slot {
    std::atomic<std::uint64_t> high;
    std::uint64_t low;
    /// Four ids of 32 bits, with their count in the top byte.
    std::uint64_t ids[2];

    void fill(std::uint64_t new_high, std::uint64_t new_low, std::uint64_t first, std::uint64_t second) {
      low = new_low;
      ids[0] = first;
      ids[1] = second;
      high.store(new_high, std::memory_order_release);
    }
  };

  /// Copied into registers by the hot loop.
  struct Index {
    Slot* slots;
    unsigned shift;

    Slot* home(PieceKey key) const { return slots + (key.hash() >> shift); }
  };

  /// `slot_count` is a power of two; the table takes at most `max_entries` of them.
  PieceTable(std::size_t slot_count, std::size_t max_entries);
  PieceTable(const PieceTable&) = delete;
  PieceTable& operator=(const PieceTable&) = delete;
  ~PieceTable();

  /// Appends the ids of the piece, if it is there.
  bool find(PieceKey key, std::string_view piece, Buffer<TokenId>& ids) const;

  /// Does nothing once the table is full.
  void insert(PieceKey key, std::string_view piece, std::span<const TokenId> ids);

  /// Adds the entries of a smaller table, which other threads may still use.
  void absorb(const PieceTable& smaller);

  Index index() const { return index_; }
  std::size_t slot_count() const { return mask_ + 1; }
  bool full() const { return full_.load(std::memory_order_relaxed); }
  /// True for the one caller that should replace this table.
  bool claim_replacement() { return !replaced_.load(std::memory_order_relaxed) && !replaced_.exchange(true); }

  static std::size_t bytes_for(std::size_t slot_count) { return slot_count * (sizeof(Slot) + kArenaPerSlot); }
  /// The size of all tables in the process.
  static std::size_t total_bytes();

 private:
  static constexpr std::size_t kArenaPerSlot = 16;

  /// The slots to try, in order. The second shares a cache line with the first.
  Slot* probed(const Slot* home, std::size_t probe) const {
    return index_.slots + ((((home - index_.slots) ^ probe % 2) + probe / 2 * 2) & mask_);
  }
  TokenId* arena() const { return static_cast<TokenId*>(arena_.data()); }

  Pages slots_;
  Pages arena_;
  Index index_;
  std::size_t mask_;
  std::size_t max_entries_;
  std::atomic<bool> full_ = false;
  std::atomic<bool> replaced_ = false;
  // Written on every miss, so kept off the cache line that every hit reads.
  alignas(64) std::atomic<std::size_t> entries_ = 0;
  std::atomic<std::size_t> arena_used_ = 0;
};

}  // namespace tokenmill
