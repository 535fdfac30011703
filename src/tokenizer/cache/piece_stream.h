#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "base/scratch.h"
#include "tokenizer/cache/piece_cache.h"
#include "tokenizer/cache/piece_table.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// Turns pieces into ids through a cache, on one thread. Each step waits for memory, so each is done for many
/// pieces at once, which may span many short texts:
///
/// 1. Every piece gets one place in a list of ids, and the table of single tokens fills most of these.
/// 2. The others are gaps. Their slots in the large table are fetched while the next pieces take step 1.
/// 3. The pieces that are in neither table are encoded, and added to them.
/// 4. The list is copied to the output, with each gap's ids in its place.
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
  struct Gap {
    PieceKey key;
    /// As in a slot. More ids than fit there are in `spilled_`, and these give their offset and count.
    std::uint64_t ids[2];
    std::uint32_t place;
    std::uint32_t home;
    /// In `long_pieces_`, for a piece that is not its own key.
    std::size_t offset;
  };
  struct Mark {
    std::size_t* size;
    std::uint32_t place;
    std::uint32_t gaps_before;
  };

  void set_long_key(Gap& gap, std::string_view piece);
  void finish_if_full();
  void look_up(std::size_t end);
  std::string_view text_of(const Gap& gap);
  void fill(Gap& gap, std::size_t begin, std::size_t end);
  void settle();
  void write_ids();
  void set_marks(std::size_t start);

  const PieceCache& cache_;
  PieceTable* table_;
  Buffer<TokenId>& ids_;
  Miss miss_;
  simd::FindSingleTokens find_singles_ = simd::single_token_finder();

  Scratch<TokenId> places_;
  Scratch<Gap> gaps_;
  std::size_t looked_up_ = 0;
  /// The numbers of the gaps that one look did not fill.
  Scratch<std::uint32_t> open_;
  Scratch<char> long_pieces_;
  Scratch<TokenId> spilled_;
  Scratch<Mark> marks_;
};

}  // namespace tokenmill
