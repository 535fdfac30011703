#pragma once

#include "tokenizer/models/model.h"
#include "tokenizer/models/trie.h"

namespace tokenmill {

/// Picks the tokens whose scores have the highest sum.
class Unigram final : public Model {
 public:
  explicit Unigram(ModelSpec source);

  void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const override;
  std::string_view token_for(TokenId id, std::string_view matched) const override;
  std::size_t size() const override { return spec().scores.size(); }

 private:
  /// The last token of the best path to a position. It is small, since a long piece has one for each byte.
  struct Path {
    static constexpr std::size_t kLongestToken = 2047;

    std::uint32_t size : 11;
    TokenId id : 21;
  };

  void find_paths(std::string_view piece, Path* paths) const;
  void encode_unknown(std::string_view piece, Span run, Buffer<TokenId>& ids, Buffer<Span>* spans) const;

  Trie trie_;
  TokenId unknown_ = kNoToken;
  double unknown_score_ = 0;
  bool byte_fallback_;
  std::array<TokenId, 256> fallback_ids_;
};

}  // namespace tokenmill
