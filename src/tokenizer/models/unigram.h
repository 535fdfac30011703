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

  /// Whether a word may be cut between this ASCII sign and an ASCII letter, on either side.
  bool stays_apart_from_letters(char sign) const;

  /// For what follows such a cut in a word of at most `word_size` characters. Appends kNoToken alone if the
  /// ids could depend on the sum of the scores before the cut.
  void encode_inside_word(std::string_view piece, std::size_t word_size, Buffer<TokenId>& ids) const;

 private:
  /// The last token of the best path to a position. It is small, since a long piece has one for each byte.
  struct Path {
    static constexpr std::size_t kLongestToken = 2047;

    std::uint32_t size : 11;
    TokenId id : 21;
  };

  void compile();
  /// Returns the least difference between two sums that were compared.
  double find_paths(std::string_view piece, Path* paths) const;
  void follow_best_path(std::string_view piece, const Path* paths, Buffer<TokenId>& ids,
                        Buffer<Span>* spans) const;
  void encode_unknown(std::string_view piece, Span run, Buffer<TokenId>& ids, Buffer<Span>* spans) const;

  Trie trie_;
  /// By byte: 1 if some token has it next to an ASCII letter.
  std::array<std::uint8_t, 256> meets_letter_{};
  TokenId unknown_ = kNoToken;
  double unknown_score_ = 0;
  /// No score is further from 0.
  double largest_score_ = 0;
  bool byte_fallback_;
  std::array<TokenId, 256> fallback_ids_;
};

}  // namespace tokenmill
