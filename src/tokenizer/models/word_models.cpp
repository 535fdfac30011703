#include "tokenizer/models/word_models.h"

#include <algorithm>

#include "base/utf8.h"

namespace tokenmill {
namespace {

Trie tokens_after(const Vocabulary& vocabulary, std::string_view prefix) {
  std::vector<Trie::Key> keys;
  vocabulary.for_each([&](std::string_view token, TokenId id) {
    if (token.starts_with(prefix)) keys.push_back({token.substr(prefix.size()), id});
  });
  return Trie(std::move(keys));
}

}  // namespace

WordLevel::WordLevel(ModelSpec source)
    : Model(std::move(source)), unknown_(vocabulary().find(spec().options.at("unk_token").as_string())) {}

void WordLevel::encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const {
  const TokenId id = vocabulary().find(piece);
  ids.push_back(id == kNoToken ? require_unknown(unknown_, piece) : id);
  if (spans != nullptr) spans->push_back({0, piece.size()});
}

WordPiece::WordPiece(ModelSpec source)
    : Model(std::move(source)),
      unknown_(vocabulary().find(spec().options.at("unk_token").as_string())),
      max_characters_(spec().options.at("max_input_chars_per_word").as_count()) {
  const std::string& prefix = spec().options.at("continuing_subword_prefix").as_string();
  compile_tables([&](CompiledTables& compiled) { compiled(starts_, continuations_); },
                 [&] {
                   starts_ = tokens_after(vocabulary(), "");
                   continuations_ = tokens_after(vocabulary(), prefix);
                 });
}

bool WordPiece::is_too_long(std::string_view piece) const {
  return piece.size() > max_characters_ &&
         piece.size() - std::ranges::count_if(piece, utf8::is_continuation) > max_characters_;
}

void WordPiece::encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const {
  const std::size_t first = ids.size();
  std::size_t at = 0;
  for (const bool fits = !is_too_long(piece); fits && at < piece.size();) {
    const Trie::Match match = (at == 0 ? starts_ : continuations_).longest_prefix(piece.substr(at));
    if (match.size == 0) break;
    ids.push_back(match.value);
    if (spans != nullptr) spans->push_back({at, at + match.size});
    at += match.size;
  }
  if (at == piece.size()) return;
  if (spans != nullptr) {
    spans->resize(spans->size() - (ids.size() - first));
    spans->push_back({0, piece.size()});
  }
  ids.resize(first);
  ids.push_back(require_unknown(unknown_, piece));
}

}  // namespace tokenmill
