#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "base/scratch.h"
#include "tokenizer/cache/piece_cache.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// Turns pieces into ids through a cache, on one thread. Both the look-ups and the encoding of new pieces
/// wait for memory, so both are done in batches, which may span many short texts.
class PieceStream {
 public:
  /// Appends the ids of pieces that are not in the cache, and says where those of each end.
  /// It must not use a PieceCache itself.
  using Miss =
      FunctionRef<void(std::span<const std::string_view> pieces, Buffer<TokenId>& ids, std::size_t* ends)>;

  /// The ids are appended to `ids`, which nothing else may change until finish() has returned.
  PieceStream(const PieceCache& cache, Buffer<TokenId>& ids, Miss miss);

  void add(const Window& window);
  /// Of any length but 0.
  void add(std::string_view piece);
  void add_id(TokenId id);
  /// Sets `size` to the size that the ids have at this point, but only by the time of finish().
  void mark(std::size_t& size);

  /// Returns the ids, which are now complete. More may be added afterwards.
  Buffer<TokenId>& finish();

 private:
  static constexpr std::size_t kBatch = 512;
  /// New pieces are encoded once there are this many.
  static constexpr std::size_t kEnoughMisses = 128;

  /// How many look-ups before its own a slot is prefetched.
  static constexpr std::size_t kAhead = 64;

  /// A place in the ids that lacks those of a new piece, or that is marked.
  struct Gap {
    std::size_t position;
    std::size_t miss;
    std::size_t* mark;
  };
  struct NewPiece {
    PieceKey key;
    /// In long_pieces_, for a piece that is not its own key.
    std::size_t offset;
  };

  void push(PieceKey key);
  void set_key(std::size_t place, PieceKey key);
  PieceKey long_key(std::string_view piece);
  void look_up();
  void look_further(PieceKey key);
  std::size_t number_of_miss(const NewPiece& piece);
  std::string_view text_of(const NewPiece& piece);
  void fill_gaps();

  const PieceCache& cache_;
  PieceTable* table_;
  Buffer<TokenId>& ids_;
  Miss miss_;

  simd::MakeKeys make_keys_ = simd::key_maker();
  /// The keys that wait to be looked up, and their home slots.
  std::uint64_t lows_[kBatch + simd::kKeyPadding];
  std::uint64_t highs_[kBatch + simd::kKeyPadding];
  std::uint32_t homes_[kBatch + kAhead];
  std::size_t key_count_ = 0;
  /// Copies of the pieces that are too long for a key, in order, and how much of that has been looked up.
  Scratch<char> long_pieces_;
  std::size_t long_done_ = 0;

  Scratch<Gap> gaps_;
  NewPiece misses_[kEnoughMisses + kBatch];
  std::size_t miss_count_ = 0;
  /// By hash, the number of the last such miss: a new word often comes again at once.
  std::array<std::uint16_t, 512> recent_misses_;
};

}  // namespace tokenmill
