#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"
#include "base/function_ref.h"
#include "tokenizer/cache/piece_table.h"

namespace tokenmill::vocabulary {

/// A short piece is its own key. That of a long one has its hash, and the place of its text.
struct CountedPiece {
  PieceKey key;
  std::uint64_t count;

  /// Appends the text of a long piece to `texts`.
  static CountedPiece of(PieceKey key, std::string_view piece, std::uint64_t count, Buffer<char>& texts);

  bool is_long() const { return key.high >> 56 > PieceKey::kInlineBytes; }
  /// It does not depend on the place of the text.
  std::uint64_t hash() const { return simd::hash_of_key(key.low, is_long() ? 0 : key.high); }
  /// A view into this object or into `texts`.
  std::string_view text(const Buffer<char>& texts) const;
};

using OnCountedPiece = FunctionRef<void(std::string_view piece, std::uint64_t count)>;

/// A growing hash table from pieces to their counts, for one thread at a time.
class PieceTally {
 public:
  void add(std::string_view piece, std::uint64_t count);
  /// The same for many, whose waits for memory overlap. `texts` are those of the long ones.
  void add(std::span<const CountedPiece> pieces, const Buffer<char>& texts);

  /// In no order.
  void for_each(OnCountedPiece take) const;
  std::size_t memory() const { return slots_.capacity() * sizeof(CountedPiece) + texts_.capacity(); }

 private:
  void make_room(std::size_t more);
  std::size_t home_of(const CountedPiece& piece) const;
  /// `text` is needed only for a long piece.
  void add_with_room(const CountedPiece& piece, std::string_view text);

  /// A power of two of them. One with a count of 0 is free.
  Buffer<CountedPiece> slots_;
  Buffer<char> texts_;
  std::size_t size_ = 0;
};

}  // namespace tokenmill::vocabulary
