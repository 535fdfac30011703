#include "tokenizer/pre_tokenizers/splitters.h"

#include "base/utf8.h"
#include "unicode/properties.h"

namespace tokenmill {

void PatternSplitter::split(std::string_view text, OnRange on_piece) const {
  // The open piece runs from `start` to `done`.
  std::size_t start = 0;
  std::size_t done = 0;
  bool after_match = false;
  const auto add = [&](std::size_t end, bool is_match) {
    const bool joins = (behavior_ == Behavior::merged_with_previous && is_match && !after_match) ||
                       (behavior_ == Behavior::merged_with_next && !is_match && after_match) ||
                       (behavior_ == Behavior::contiguous && is_match == after_match);
    if (!joins) {
      if (start != done) on_piece(start, done);
      start = behavior_ == Behavior::removed && is_match ? end : done;
    }
    done = end;
    after_match = is_match;
  };
  pattern_->find_all(text, [&](std::size_t begin, std::size_t end) {
    if (begin != done) add(begin, invert_);
    add(end, !invert_);
  });
  if (done != text.size()) add(text.size(), invert_);
  if (start != done) on_piece(start, done);
}

void FixedLengthSplitter::split(std::string_view text, OnRange on_piece) const {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at;
    for (std::size_t i = 0; i < characters_ && at < text.size(); ++i) at += utf8::decode(&text[at]).size;
    on_piece(start, at);
  }
}

void ScriptSplitter::split(std::string_view text, OnRange on_piece) const {
  std::size_t start = 0;
  unsigned current = 0;
  for (std::size_t at = 0; at < text.size();) {
    const utf8::Char c = utf8::decode(&text[at]);
    if (const unsigned script = unicode::script_group(c.value); script != 0 && script != current) {
      if (current != 0) on_piece(start, at);
      start = at;
      current = script;
    }
    at += c.size;
  }
  if (current != 0) on_piece(start, text.size());
}

}  // namespace tokenmill
