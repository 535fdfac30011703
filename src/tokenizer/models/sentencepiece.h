#pragma once
// The sentencepiece library's own models. Their options have "kinds", a string with a PieceKind for each id.

#include "tokenizer/models/bpe.h"
#include "tokenizer/models/trie.h"

namespace tokenmill {

enum class PieceKind : char { normal = '1', unknown, control, user_defined, unused, byte };

/// Merges by the score of the result, the leftmost of equals. Many pieces share a score, so no order of
/// merges gives the same ids. The spec's merges only tell where text can be cut.
class SentencePieceBpe final : public Bpe {
 public:
  explicit SentencePieceBpe(ModelSpec source);

  void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const override;
  void encode_all(std::span<const std::string_view> pieces, bool as_bytes, Buffer<TokenId>& ids,
                  std::size_t* ends) const override {
    Model::encode_all(pieces, as_bytes, ids, ends);  // NOLINT(bugprone-parent-virtual-call): not by rank.
  }
  const Junctions* junctions() const override { return merges_tell_all_ ? Bpe::junctions() : nullptr; }

 private:
  struct Symbol;

  bool is_mergeable(TokenId id) const;
  void merge(std::string_view piece, std::span<Symbol> symbols) const;

  std::string kinds_;
  Trie user_defined_;
  TokenId unknown_id_;
  std::optional<std::array<TokenId, 256>> byte_ids_;
  bool merges_tell_all_ = true;
};

/// Sums its scores as 32-bit floats over the whole text, so rounding forbids any cut.
class SentencePieceUnigram final : public Model {
 public:
  explicit SentencePieceUnigram(ModelSpec source);

  void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const override;

 private:
  struct Path;

  void find_paths(std::string_view piece, Path* paths) const;

  Trie trie_;
  std::vector<float> scores_;
  TokenId unknown_id_;
  float unknown_score_ = 0;
  std::optional<std::array<TokenId, 256>> byte_ids_;
};

}  // namespace tokenmill
