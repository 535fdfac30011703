#include "tokenizer/normalizers/edits.h"

#include "base/utf8.h"
#include "tokenizer/text/byte_alphabet.h"
#include "unicode/whitespace.h"

namespace tokenmill {

// The content comes from the last character of the match. For an empty match at 0 that is Rewriter::kBefore.
void Replace::apply(Rewriter& out) const {
  pattern_->find_all(out.source().bytes,
                     [&](std::size_t begin, std::size_t end) { out.replace(begin, end, content_, end - 1); });
}

void Prepend::apply(Rewriter& out) const {
  const Text& text = out.source();
  if (conditions_.only_at_input_start && text.head == 0) return;
  for (const std::string& start : conditions_.unless) {
    if (text.bytes.starts_with(start)) return;
  }
  out.replace(0, 0, prefix_, 0);
}

void Strip::apply(Rewriter& out) const {
  const std::string_view text = out.source().bytes;
  const std::size_t begin = left_ ? unicode::skip_whitespace(text, 0) : 0;
  const std::size_t end = right_ ? unicode::skip_whitespace_back(text, text.size(), begin) : text.size();
  if (begin != 0) out.remove(0, begin);
  if (end != text.size()) out.remove(end, text.size());
}

void SpellBytes::apply(Rewriter& out) const {
  const std::string_view text = out.source().bytes;
  for (std::size_t at = 0; at < text.size();) {
    const utf8::Char c = utf8::decode(&text[at]);
    if (c.value <= ' ' || c.value > '~') {
      char spelled[8];
      out.replace(at, at + c.size, {spelled, byte_alphabet::spell(text.substr(at, c.size), spelled)}, at);
    }
    at += c.size;
  }
}

}  // namespace tokenmill
