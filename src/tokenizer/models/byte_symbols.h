#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <vector>

#include "tokenizer/models/merge_table.h"

namespace tokenmill {

/// The symbols that byte-level BPE starts a piece from. Where a character's bytes are sure to merge with each
/// other before anything else takes one of them, it starts as one symbol, which saves most merges outside
/// ASCII.
class ByteSymbols {
 public:
  /// Both must outlive this object.
  ByteSymbols(const ModelSpec& model, const MergeTable& table);

  /// Writes the symbols and the ranks of their pairs, and returns their count: 0 if a byte has no token.
  std::size_t split(std::string_view piece, TokenId* ids, std::uint32_t* ranks) const;

 private:
  struct WholeChar {
    TokenId id = kNoToken;
    /// The highest rank among the merges that make it; kNoRank if it can never start whole.
    std::uint32_t rank = kNoRank;
  };

  void find_whole_chars() const;
  std::size_t split_wide(std::string_view piece, TokenId* ids, std::uint32_t* ranks) const;

  const ModelSpec& model_;
  const MergeTable& table_;
  std::array<TokenId, 256> byte_ids_{};
  /// By pair of bytes.
  std::vector<std::uint32_t> byte_ranks_;

  mutable std::once_flag found_;
  /// By code point, below U+10000.
  mutable std::vector<WholeChar> whole_chars_;
  /// By the two bytes around the edge of a character: the lowest rank of a merge across that edge that takes
  /// only a part of the character after it, and of one that takes only a part of the character before it.
  mutable std::vector<std::uint32_t> takes_start_;
  mutable std::vector<std::uint32_t> takes_end_;
};

}  // namespace tokenmill
