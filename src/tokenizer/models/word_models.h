#pragma once

#include "tokenizer/models/model.h"
#include "tokenizer/models/trie.h"

namespace tokenmill {

/// Each piece is one token, or unknown.
class WordLevel final : public Model {
 public:
  explicit WordLevel(ModelSpec source);

  void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const override;

 private:
  TokenId unknown_;
};

/// Takes the longest token, again and again. A piece with any part left over is unknown as a whole.
class WordPiece final : public Model {
 public:
  explicit WordPiece(ModelSpec source);

  void encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const override;

 private:
  bool is_too_long(std::string_view piece) const;

  TokenId unknown_;
  std::size_t max_characters_;
  Trie starts_;
  Trie continuations_;
};

}  // namespace tokenmill
