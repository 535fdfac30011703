#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/pages.h"
#include "simd/piece_keys.h"
#include "simd/single_tokens.h"
#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// A piece of up to 15 bytes is its own key, with its size in the top byte. A longer one is keyed by its
/// hash.
struct PieceKey {
  static constexpr std::size_t kInlineBytes = simd::kMaxKeyBytes;

  std::uint64_t low;
  std::uint64_t high;

  static PieceKey of(std::string_view piece);
  /// For a piece that is its own key, and from whose start 16 bytes may be read.
  static PieceKey of_padded(std::string_view piece) {
    const simd::KeyShape& shape = simd::kKeyShapes[piece.size()];
    std::uint64_t words[2];
    std::memcpy(words, piece.data(), sizeof words);
    return {words[0] & shape.low_mask, (words[1] & shape.high_mask) | shape.tag};
  }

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
    std::atomic<std::uint64_t> low;
    /// Four ids of 32 bits, with their count in the top byte.
    std::atomic<std::uint64_t> ids[2];

    void fill(std::uint64_t new_high, std::uint64_t new_low, std::uint64_t first, std::uint64_t second) {
      low.store(new_low, std::memory_order_relaxed);
      ids[0].store(first, std::memory_order_relaxed);
      ids[1].store(second, std::memory_order_relaxed);
      high.store(new_high, std::memory_order_release);
    }
  };

  /// Copied into registers by the hot loop.
  struct Index {
    Slot* slots;
    unsigned shift;

    std::uint32_t home(PieceKey key) const { return static_cast<std::uint32_t>(key.hash() >> shift); }

    /// Tries the two slots of one cache line, without a branch. `ids` mean nothing if that fails.
    bool find_near_home(std::uint32_t home, PieceKey key, std::uint64_t (&ids)[2]) const {
      const auto holds_key = [&](const Slot& slot) {
        const std::uint64_t high = slot.high.load(std::memory_order_acquire);
        return ((high ^ key.high) | (slot.low.load(std::memory_order_relaxed) ^ key.low)) == 0;
      };
      const Slot& slot = slots[home ^ static_cast<std::uint32_t>(!holds_key(slots[home]))];
      const bool found = holds_key(slot);
      for (int i = 0; i < 2; ++i) ids[i] = slot.ids[i].load(std::memory_order_relaxed);
      return found;
    }
  };

  /// `slot_count` is a power of two; the table takes at most `max_entries` of them.
  PieceTable(std::size_t slot_count, std::size_t max_entries);
  PieceTable(const PieceTable&) = delete;
  PieceTable& operator=(const PieceTable&) = delete;
  ~PieceTable();

  /// Appends the ids of the piece, if it is there.
  bool find(PieceKey key, std::string_view piece, Buffer<TokenId>& ids) const;

  /// Starts to fetch what find() will read, after find_near_home() has failed.
  void prefetch_further(std::uint32_t home, PieceKey key) const;

  /// Counts pieces that are about to be inserted. False once the table is full.
  bool make_room(std::size_t pieces);
  void insert(PieceKey key, std::string_view piece, std::span<const TokenId> ids);

  /// Adds the entries of a smaller table, which other threads may still use.
  void absorb(const PieceTable& smaller);

  /// The pieces that are one token are here too, where their slot was free.
  simd::SingleTokenSlots singles() const {
    return {static_cast<simd::SingleTokenSlot*>(singles_.data()), singles_for(slot_count())};
  }
  Index index() const { return index_; }
  std::size_t slot_count() const { return mask_ + 1; }
  bool full() const { return full_.load(std::memory_order_relaxed); }
  /// True for the one caller that should replace this table.
  bool claim_replacement() { return !replaced_.load(std::memory_order_relaxed) && !replaced_.exchange(true); }

  static std::size_t bytes_for(std::size_t slot_count) {
    return slot_count * (sizeof(Slot) + kArenaPerSlot) +
           singles_for(slot_count) * sizeof(simd::SingleTokenSlot);
  }
  /// The size of all tables in the process.
  static std::size_t total_bytes();

 private:
  static constexpr std::size_t kArenaPerSlot = 16;

  /// At most one huge page, which is a few times the tokens that one language uses.
  static std::size_t singles_for(std::size_t slot_count) {
    return std::min(slot_count * 4, kHugePageBytes / sizeof(simd::SingleTokenSlot));
  }

  /// The slots to try, in order. The second shares a cache line with the first.
  Slot* probed(std::size_t home, std::size_t probe) const {
    return index_.slots + (((home ^ probe % 2) + probe / 2 * 2) & mask_);
  }
  TokenId* arena() const { return static_cast<TokenId*>(arena_.data()); }

  Pages slots_;
  Pages arena_;
  Pages singles_;
  Index index_;
  std::size_t mask_;
  std::size_t max_entries_;
  std::atomic<bool> full_ = false;
  std::atomic<bool> replaced_ = false;
  // Written after misses, so kept off the cache line that every hit reads.
  alignas(64) std::atomic<std::size_t> entries_ = 0;
  std::atomic<std::size_t> arena_used_ = 0;
};

}  // namespace tokenmill
