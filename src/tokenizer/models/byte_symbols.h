#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tokenizer/models/merge_table.h"

namespace tokenmill {

/// The symbols that byte-level BPE starts a piece from. Where a character's bytes are sure to merge with each
/// other before anything else takes one of them, it starts as one symbol, which saves most merges outside
/// ASCII.
class ByteSymbols {
 public:
  ByteSymbols() = default;
  ByteSymbols(const ModelSpec& model, const MergeTable::View& table);

  /// Writes the symbols and the ranks of their pairs, and returns their count: 0 if a byte has no token.
  std::size_t split(std::string_view piece, const MergeTable::View& table, TokenId* ids,
                    std::uint32_t* ranks) const;

  void visit_tables(CompiledTables& compiled) {
    compiled(byte_ids_, byte_ranks_, whole_chars_, takes_start_, takes_end_);
  }

 private:
  struct WholeChar {
    TokenId id = kNoToken;
    /// The highest rank among the merges that make it; kNoRank if it can never start whole.
    std::uint32_t rank = kNoRank;
  };

  void find_whole_chars(const ModelSpec& model, const MergeTable::View& table);
  std::size_t split_wide(std::string_view piece, const MergeTable::View& table, TokenId* ids,
                         std::uint32_t* ranks) const;

  std::array<TokenId, 256> byte_ids_{};
  /// By pair of bytes.
  Table<std::uint32_t> byte_ranks_;

  /// By code point, below U+10000. Empty unless every byte has a token.
  Table<WholeChar> whole_chars_;
  /// By the two bytes around the edge of a character: the lowest rank of a merge across that edge that takes
  /// only a part of the character after it, and of one that takes only a part of the character before it.
  Table<std::uint32_t> takes_start_;
  Table<std::uint32_t> takes_end_;
};

}  // namespace tokenmill
