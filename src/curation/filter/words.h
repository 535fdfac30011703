#pragma once
// The rules' thresholds were set on spaCy's English tokens, in which punctuation stands alone. This is a
// short rule that comes close to those; docs/filtering.md states it.

#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "curation/filter/characters.h"

namespace tokenmill::filter {

struct Word {
  /// Equal for equal words. For up to 8 bytes it is short_key().
  std::uint64_t key;
  /// In characters.
  std::uint32_t length;
  bool has_letter;
  /// It is all punctuation.
  bool is_symbol;
  bool is_terminator;
};

constexpr std::uint64_t short_key(std::string_view word) {
  std::uint64_t key = 0;
  for (std::size_t i = 0; i < word.size(); ++i)
    key |= std::uint64_t{static_cast<std::uint8_t>(word[i])} << 8 * i;
  return key;
}

/// Replaces the content of `words`. `script` is that of the whole document.
void split_words(std::string_view text, Script script, Buffer<Word>& words);

}  // namespace tokenmill::filter
