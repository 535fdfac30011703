#pragma once

#include "tokenizer/models/model.h"
#include "tokenizer/models/trie.h"

namespace tokenmill {

/// Takes the longest token wherever one starts. Between those, each run without whitespace is unknown.
class Esm final : public Model {
 public:
  explicit Esm(ModelSpec source);

  void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const override;

 private:
  TokenId unknown_;
  Trie trie_;
  /// The id of each byte that is a token and starts no longer one: the residues.
  std::array<TokenId, 256> letters_{};
};

}  // namespace tokenmill
