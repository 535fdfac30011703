#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tokenizer/scanner/scanner.h"
#include "vocabulary/piece_counts.h"

namespace tokenmill::vocabulary {

/// One thread's way to the shared counts. Frequent pieces are counted in a table of fixed size that stays in
/// the processor's cache. What they push out of it is handed on in batches, so locks are rare, and memory
/// does not grow with the count of threads times the count of words.
class PieceCounter {
 public:
  explicit PieceCounter(PieceCounts& counts);

  void add(const Window& window);
  void add(std::string_view piece);
  /// Hands on all that it holds.
  void flush();

  /// How many pieces were added.
  std::uint64_t total() const { return total_; }

 private:
  static constexpr unsigned kSlotBits = 15;

  struct Batch {
    Buffer<CountedPiece> pieces;
    Buffer<char> texts;
  };

  void count(CountedPiece& slot, PieceKey key);
  void add_long(std::string_view piece);
  /// `text` is needed only for a long piece.
  void hand_on(const CountedPiece& piece, std::string_view text = {});
  void send(std::size_t shard);

  PieceCounts& counts_;
  simd::MakeKeys make_keys_ = simd::key_maker();
  Buffer<CountedPiece> slots_;
  std::array<Batch, PieceCounts::kShards> batches_;
  std::uint64_t total_ = 0;
};

}  // namespace tokenmill::vocabulary
