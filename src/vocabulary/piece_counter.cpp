#include "vocabulary/piece_counter.h"

#include <algorithm>
#include <span>
#include <utility>

namespace tokenmill::vocabulary {

PieceCounter::PieceCounter(PieceCounts& counts) : counts_(counts) {
  slots_.resize(std::size_t{1} << kSlotBits);
  std::ranges::fill(slots_, CountedPiece{});
}

inline void PieceCounter::count(CountedPiece& slot, PieceKey key) {
  if (slot.key.low == key.low && slot.key.high == key.high) [[likely]] {
    ++slot.count;
  } else {
    hand_on(std::exchange(slot, {key, 1}));
  }
}

void PieceCounter::add(const Window& window) {
  constexpr std::size_t kAtOnce = 256;
  total_ += window.piece_count;
  for (std::size_t first = 0; first < window.piece_count; first += kAtOnce) {
    const std::size_t size = std::min(kAtOnce, window.piece_count - first);
    const std::uint16_t* bounds = window.bounds + first;
    std::uint64_t lows[kAtOnce + simd::kKeyPadding];
    std::uint64_t highs[kAtOnce + simd::kKeyPadding];
    std::uint32_t homes[kAtOnce + simd::kKeyPadding];
    std::uint16_t too_long[kAtOnce + simd::kKeyPadding];
    const std::size_t long_count =
        make_keys_(window.bytes, bounds, size, 64 - kSlotBits, {lows, highs, homes, too_long});
    for (const std::size_t i : std::span(too_long, long_count)) {
      add_long({window.bytes + bounds[i], window.bytes + bounds[i + 1]});
      // The empty key is counted in its place and never handed on, which saves the loop below a branch.
      lows[i] = highs[i] = homes[i] = 0;
    }
    CountedPiece* const slots = slots_.data();
    for (std::size_t i = 0; i < size; ++i) __builtin_prefetch(slots + homes[i], 1);
    for (std::size_t i = 0; i < size; ++i) count(slots[homes[i]], {lows[i], highs[i]});
  }
}

void PieceCounter::add(std::string_view piece) {
  ++total_;
  if (piece.size() > PieceKey::kInlineBytes) return add_long(piece);
  const PieceKey key = PieceKey::of(piece);
  count(slots_[key.hash() >> (64 - kSlotBits)], key);
}

void PieceCounter::add_long(std::string_view piece) {
  constexpr std::size_t kLongestInBatch = 1024;
  piece.size() > kLongestInBatch ? counts_.add(piece, 1) : hand_on({PieceKey::of(piece), 1}, piece);
}

void PieceCounter::hand_on(const CountedPiece& piece, std::string_view text) {
  constexpr std::size_t kBatchPieces = 64;
  constexpr std::size_t kBatchBytes = 2048;
  if (piece.key.high == 0) return;
  const std::size_t shard = PieceCounts::shard_of(piece);
  Batch& batch = batches_[shard];
  batch.pieces.push_back(text.empty() ? piece : CountedPiece::of(piece.key, text, piece.count, batch.texts));
  if (batch.pieces.size() == kBatchPieces || batch.texts.size() >= kBatchBytes) send(shard);
}

void PieceCounter::send(std::size_t shard) {
  Batch& batch = batches_[shard];
  if (!batch.pieces.empty()) counts_.add(shard, batch.pieces.span(), batch.texts);
  batch.pieces.clear();
  batch.texts.clear();
}

void PieceCounter::flush() {
  for (CountedPiece& slot : slots_) hand_on(std::exchange(slot, {}));
  for (std::size_t shard = 0; shard < batches_.size(); ++shard) send(shard);
}

}  // namespace tokenmill::vocabulary
