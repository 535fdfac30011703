#pragma once

#include <optional>
#include <string>

#include "tokenizer/models/byte_symbols.h"
#include "tokenizer/models/junctions.h"
#include "tokenizer/models/merge_table.h"
#include "tokenizer/models/model.h"

namespace tokenmill {

/// Byte-pair encoding: starts from characters and merges neighbours in the order of their ranks.
class Bpe : public Model {
 public:
  explicit Bpe(ModelSpec source);

  void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const override;
  void encode_all(std::span<const std::string_view> pieces, bool as_bytes, Buffer<TokenId>& ids,
                  std::size_t* ends) const override;

  /// Set if a piece may be cut between any two characters that no merge joins, the second being a token.
  virtual const Junctions* junctions() const {
    return !junctions_.empty() && !ignore_merges_ ? &junctions_ : nullptr;
  }

  /// Whether an ASCII character without a token becomes a fallback token.
  bool falls_back_to(char byte) const {
    return byte_fallback_ && fallback_ids_[static_cast<unsigned char>(byte)] != kNoToken;
  }

 private:
  class Symbols;

  void compile();
  void add_characters(std::string_view piece, Symbols& symbols) const;
  void find_whole(std::span<const std::string_view> pieces, bool as_bytes, TokenId* ids) const;
  bool merges_follow_characters() const;
  TokenId id_of(std::string_view character, char32_t value) const {
    return value < char_ids_.size() ? char_ids_[value] : vocabulary().find(character);
  }

  MergeTable table_;
  std::string prefix_;
  std::string suffix_;
  bool ignore_merges_;
  bool fuse_unknown_;
  bool byte_fallback_;
  /// Nothing if unknown characters are to vanish, and kNoToken if the named token is missing.
  std::optional<TokenId> unknown_;
  std::array<TokenId, 256> fallback_ids_;
  Table<TokenId> char_ids_;
  ByteSymbols byte_symbols_;
  Junctions junctions_;
};

}  // namespace tokenmill
