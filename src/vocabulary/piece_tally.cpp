#include "vocabulary/piece_tally.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace tokenmill::vocabulary {
namespace {

constexpr std::uint64_t kLongPiece = std::uint64_t{1} << 63;

}  // namespace

CountedPiece CountedPiece::of(PieceKey key, std::string_view piece, std::uint64_t count,
                              Buffer<char>& texts) {
  if (piece.size() <= PieceKey::kInlineBytes) return {key, count};
  key.high = kLongPiece | texts.size();
  texts.append(std::bit_cast<std::array<char, sizeof(std::size_t)>>(piece.size()));
  texts.append(piece);
  return {key, count};
}

std::string_view CountedPiece::text(const Buffer<char>& texts) const {
  if (!is_long()) return {reinterpret_cast<const char*>(&key), key.high >> 56};
  const char* const stored = texts.data() + (key.high & ~kLongPiece);
  std::size_t size = 0;
  std::memcpy(&size, stored, sizeof size);
  return {stored + sizeof size, size};
}

// Each size of table orders the pieces in another way. Otherwise, adding one table's pieces to a smaller one
// would fill that from its start, in quadratic time.
std::size_t PieceTally::home_of(const CountedPiece& piece) const {
  const auto bits = static_cast<unsigned>(std::countr_zero(slots_.size()));
  const std::uint64_t hash = piece.hash();
  return (hash ^ hash >> 31) * (simd::kLowKeyFactor + 2 * simd::kHighKeyFactor * bits) >> (64 - bits);
}

void PieceTally::make_room(std::size_t more) {
  if (4 * (size_ + more) <= 3 * slots_.size()) return;
  const Buffer<CountedPiece> old = std::exchange(slots_, {});
  slots_.resize(std::bit_ceil(std::max<std::size_t>(64, 4 * (size_ + more) / 3 + 1)));
  std::ranges::fill(slots_, CountedPiece{});
  for (const CountedPiece& piece : old) {
    if (piece.count == 0) continue;
    std::size_t at = home_of(piece);
    while (slots_[at].count != 0) at = (at + 1) & (slots_.size() - 1);
    slots_[at] = piece;
  }
}

void PieceTally::add_with_room(const CountedPiece& piece, std::string_view text) {
  for (std::size_t at = home_of(piece);; at = (at + 1) & (slots_.size() - 1)) {
    CountedPiece& slot = slots_[at];
    if (slot.count == 0) {
      slot = CountedPiece::of(piece.key, text, piece.count, texts_);
      ++size_;
      return;
    }
    if (slot.key.low != piece.key.low) continue;
    if (piece.is_long() ? slot.text(texts_) == text : slot.key.high == piece.key.high) {
      slot.count += piece.count;
      return;
    }
  }
}

void PieceTally::add(std::string_view piece, std::uint64_t count) {
  make_room(1);
  add_with_room({PieceKey::of(piece), count}, piece);
}

void PieceTally::add(std::span<const CountedPiece> pieces, const Buffer<char>& texts) {
  make_room(pieces.size());
  for (const CountedPiece& piece : pieces) __builtin_prefetch(&slots_[home_of(piece)], 1);
  for (const CountedPiece& piece : pieces)
    add_with_room(piece, piece.is_long() ? piece.text(texts) : std::string_view());
}

void PieceTally::for_each(OnCountedPiece take) const {
  for (const CountedPiece& piece : slots_) {
    if (piece.count != 0) take(piece.text(texts_), piece.count);
  }
}

}  // namespace tokenmill::vocabulary
