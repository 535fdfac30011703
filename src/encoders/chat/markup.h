#pragma once
// A template's own text, taken apart so that two renders can be compared whatever their whitespace.

#include <cstddef>
#include <string_view>

namespace tokenmill::chat {

/// A marker such as <|im_end|> or [INST], a word, a number, or else one character. Empty at the text's end.
struct Lexeme {
  std::string_view text;
  std::size_t end = 0;

  std::size_t begin() const { return end - text.size(); }
  bool is_marker() const { return text.size() > 2 && (text[0] == '<' || text[0] == '['); }
  bool is_word() const;
  /// All numbers are alike, since templates count their rounds and calls.
  bool is_like(const Lexeme& other) const;
};

/// The first one from `from` on, after any whitespace.
Lexeme next_lexeme(std::string_view text, std::size_t from = 0);
Lexeme last_lexeme(std::string_view text);

inline bool is_all_spaces(std::string_view text) { return next_lexeme(text).text.empty(); }

/// Where the lexemes that two texts start with alike end, in each.
struct SharedStart {
  std::size_t first = 0;
  std::size_t second = 0;
};
SharedStart shared_start(std::string_view first, std::string_view second);

}  // namespace tokenmill::chat
