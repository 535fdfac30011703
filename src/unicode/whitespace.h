#pragma once

#include <cstddef>
#include <string_view>

#include "base/utf8.h"
#include "unicode/properties.h"

namespace tokenmill::unicode {

inline bool is_whitespace(char32_t c) { return has(c, Flag::whitespace); }

/// As str.isspace() has it.
inline bool is_python_whitespace(char32_t c) { return is_whitespace(c) || (c >= 0x1C && c <= 0x1F); }

/// The end of the whitespace that starts at `at`.
inline std::size_t skip_whitespace(std::string_view text, std::size_t at) {
  while (at < text.size()) {
    const utf8::Char c = utf8::decode(&text[at]);
    if (!is_whitespace(c.value)) break;
    at += c.size;
  }
  return at;
}

/// The start of the whitespace that ends at `end`, looking no further back than `limit`.
inline std::size_t skip_whitespace_back(std::string_view text, std::size_t end, std::size_t limit) {
  while (end > limit) {
    const std::size_t start = utf8::previous(text, end);
    if (!is_whitespace(utf8::decode(&text[start]).value)) break;
    end = start;
  }
  return end;
}

}  // namespace tokenmill::unicode
