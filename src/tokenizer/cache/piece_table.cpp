#include "tokenizer/cache/piece_table.h"

#include <bit>

#include "base/hash.h"

namespace tokenmill {
namespace {

using std::memory_order_acquire;
using std::memory_order_relaxed;

// Marks in the top byte of a slot's `high`, above any size from 1 to 15.
constexpr std::uint64_t kHashed = std::uint64_t{0x20} << 56;
constexpr std::uint64_t kInArena = std::uint64_t{0x40} << 56;
constexpr std::uint64_t kBeingWritten = std::uint64_t{0x80} << 56;
constexpr std::uint64_t kBelowCount = (std::uint64_t{1} << PieceTable::kCountShift) - 1;

// Pieces made to collide cost a bounded search, and are then not cached.
constexpr std::size_t kMaxProbes = 64;

std::atomic<std::size_t> table_bytes = 0;

}  // namespace

PieceKey PieceKey::of(std::string_view piece) {
  if (piece.size() > kInlineBytes) return {hash64(piece), kHashed | piece.size()};
  char bytes[16] = {};
  std::memcpy(bytes, piece.data(), piece.size());
  bytes[15] = static_cast<char>(piece.size());
  return std::bit_cast<PieceKey>(bytes);
}

PieceTable::PieceTable(std::size_t slot_count, std::size_t max_entries)
    : slots_(slot_count * sizeof(Slot), Pages::Fill::zeros),
      arena_(slot_count * kArenaPerSlot),
      singles_(singles_for(slot_count) * sizeof(simd::SingleTokenSlot), Pages::Fill::zeros),
      index_{static_cast<Slot*>(slots_.data()), 64U - std::countr_zero(slot_count)},
      mask_(slot_count - 1),
      max_entries_(max_entries) {
  table_bytes += bytes_for(slot_count);
}

PieceTable::~PieceTable() { table_bytes -= bytes_for(slot_count()); }

std::size_t PieceTable::total_bytes() { return table_bytes; }

bool PieceTable::find(PieceKey key, std::string_view piece, Buffer<TokenId>& ids) const {
  const std::size_t home = index_.home(key);
  for (std::size_t probe = 0; probe < kMaxProbes; ++probe) {
    const Slot* const slot = probed(home, probe);
    const std::uint64_t high = slot->high.load(memory_order_acquire);
    if (high == 0) break;
    if ((high & ~kInArena) != key.high || slot->low != key.low) continue;
    const std::uint64_t first = slot->ids[0];
    const std::uint64_t second = slot->ids[1];
    if ((high & kInArena) == 0) {
      const std::uint64_t words[2] = {first, second & kBelowCount};
      TokenId* out = ids.prepare(kInlineIds);
      std::memcpy(out, words, sizeof words);
      ids.commit(out + (second >> kCountShift));
      return true;
    }
    const std::span<const TokenId> stored(arena() + first, second);
    if ((high & kHashed) != 0 &&
        std::memcmp(stored.data() + stored.size(), piece.data(), piece.size()) != 0) {
      continue;
    }
    ids.append(stored);
    return true;
  }
  return false;
}

void PieceTable::prefetch_further(std::uint32_t home, PieceKey key) const {
  const void* next = probed(home, 2);
  for (const Slot* slot : {probed(home, 1), probed(home, 0)}) {
    const std::uint64_t high = slot->high.load(memory_order_acquire);
    const TokenId* const stored = arena() + static_cast<std::uint32_t>(slot->ids[0]);
    next = high == 0 ? slot : next;
    next = high == (key.high | kInArena) ? stored : next;
  }
  __builtin_prefetch(next, 0, 2);
}

bool PieceTable::make_room(std::size_t pieces) {
  if (!full() && entries_.fetch_add(pieces, memory_order_relaxed) + pieces > max_entries_) full_ = true;
  return !full();
}

void PieceTable::insert(PieceKey key, std::string_view piece, std::span<const TokenId> ids) {
  if (ids.size() == 1) simd::add_single_token(singles(), piece, ids[0]);
  const bool hashed = (key.high & kHashed) != 0;
  std::uint64_t high = key.high;
  std::uint64_t words[2] = {};
  if (!hashed && ids.size() <= kInlineIds) {
    for (std::size_t i = 0; i < ids.size(); ++i) words[i / 2] |= std::uint64_t{ids[i]} << (i % 2 * 32);
    words[1] |= std::uint64_t{ids.size()} << kCountShift;
  } else {
    const std::size_t size = ids.size() + (hashed ? (piece.size() + 3) / sizeof(TokenId) : 0);
    const std::size_t offset = arena_used_.fetch_add(size, memory_order_relaxed);
    if ((offset + size) * sizeof(TokenId) > slot_count() * kArenaPerSlot) {
      full_ = true;
      return;
    }
    TokenId* after_ids = std::copy(ids.begin(), ids.end(), arena() + offset);
    if (hashed) std::memcpy(after_ids, piece.data(), piece.size());
    high |= kInArena;
    words[0] = offset;
    words[1] = ids.size();
  }

  const std::size_t home = index_.home(key);
  for (std::size_t probe = 0; probe < kMaxProbes; ++probe) {
    Slot* const slot = probed(home, probe);
    std::uint64_t seen = slot->high.load(memory_order_relaxed);
    if (seen != 0 || !slot->high.compare_exchange_strong(seen, kBeingWritten, memory_order_relaxed)) continue;
    slot->fill(high, key.low, words[0], words[1]);
    return;
  }
}

// No other thread sees this table yet, so the entries are placed without atomic exchanges. A slot's home
// comes from the top bits of its hash, so the copy writes in nearly ascending order. An entry that was at
// home came first and is likely the more frequent, so it gets its home again.
void PieceTable::absorb(const PieceTable& smaller) {
  simd::add_single_tokens(singles(), smaller.singles());
  const bool has_more_singles = singles().size() > smaller.singles().size();
  std::size_t entries = 0;
  std::size_t arena_used = 0;
  for (const Slot& old : std::span(smaller.index_.slots, smaller.slot_count())) {
    const std::uint64_t high = old.high.load(memory_order_acquire);
    if (high == 0 || high == kBeingWritten) continue;
    const PieceKey key{old.low, high & ~kInArena};
    std::uint64_t first = old.ids[0];
    const std::uint64_t second = old.ids[1];
    if ((high & kInArena) != 0) {
      const std::size_t bytes = second * sizeof(TokenId) + ((high & kHashed) != 0 ? high & kBelowCount : 0);
      std::memcpy(arena() + arena_used, smaller.arena() + first, bytes);
      first = std::exchange(arena_used, arena_used + (bytes + 3) / sizeof(TokenId));
    } else if (has_more_singles && second >> kCountShift == 1) {
      const std::string_view piece(reinterpret_cast<const char*>(&key), key.high >> kCountShift);
      simd::add_single_token(singles(), piece, static_cast<TokenId>(first));
    }
    Slot* const home = index_.slots + index_.home(key);
    Slot* slot = home;
    for (std::size_t probe = 1; slot->high.load(memory_order_relaxed) != 0; ++probe)
      slot = probed(index_.home(key), probe);
    if (slot != home && smaller.index_.slots + smaller.index_.home(key) == &old) {
      std::exchange(slot, home)->fill(home->high, home->low, home->ids[0], home->ids[1]);
    }
    slot->fill(high, key.low, first, second);
    ++entries;
  }
  entries_ = entries;
  arena_used_ = arena_used;
}

}  // namespace tokenmill
