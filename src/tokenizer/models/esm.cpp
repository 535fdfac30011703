#include "tokenizer/models/esm.h"

#include "unicode/whitespace.h"

namespace tokenmill {

Esm::Esm(ModelSpec source)
    : Model(std::move(source)), unknown_(vocabulary().find(spec().options.at("unk_token").as_string())) {
  std::vector<Trie::Key> keys;
  vocabulary().for_each([&](std::string_view token, TokenId id) { keys.push_back({token, id}); });
  for (std::size_t byte = 0; byte < letters_.size(); ++byte) {
    letters_[byte] = vocabulary().find(std::string(1, static_cast<char>(byte)));
  }
  for (const Trie::Key& key : keys) {
    if (key.text.size() > 1) letters_[static_cast<unsigned char>(key.text[0])] = kNoToken;
  }
  trie_ = Trie(std::move(keys));
}

void Esm::encode(std::string_view piece, Buffer<TokenId>& ids, Buffer<Span>* spans) const {
  TokenId* out = ids.prepare(piece.size());
  std::size_t unknown_end = piece.size();
  for (std::size_t at = 0; at < piece.size();) {
    Trie::Match match{1, letters_[static_cast<unsigned char>(piece[at])]};
    if (match.value == kNoToken) match = trie_.longest_prefix(piece.substr(at));
    if (match.size == 0) {
      const utf8::Char c = utf8::decode(&piece[at]);
      if (unicode::is_python_whitespace(c.value)) {
        at += c.size;
        continue;
      }
      if (std::exchange(unknown_end, at + c.size) == at) {
        at += c.size;
        if (spans != nullptr) (spans->end() - 1)->end = at;
        continue;
      }
      match = {c.size, require_unknown(unknown_, piece.substr(at, c.size))};
    }
    *out++ = match.value;
    if (spans != nullptr) spans->push_back({at, at + match.size});
    at += match.size;
  }
  ids.commit(out);
}

}  // namespace tokenmill
