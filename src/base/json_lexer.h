#pragma once
// For code that needs JSON's tokens and not its values. Nothing here checks the syntax.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace tokenmill {

/// Moves `at`, which is inside a string, past the closing quote. If the text ends first, it returns false and
/// leaves `at` where the search can go on.
inline bool skip_to_string_end(std::string_view text, std::size_t& at, char quote = '"') {
  while (true) {
    const std::size_t end = std::min(text.find(quote, at), text.size());
    bool is_escaped = false;
    for (std::size_t i = end; i > at && text[i - 1] == '\\'; --i) is_escaped = !is_escaped;
    if (end == text.size()) {
      at = end - (is_escaped ? 1 : 0);
      return false;
    }
    at = end + 1;
    if (!is_escaped) return true;
  }
}

/// Splits JSON into tokens. The text may arrive in parts.
class JsonLexer {
 public:
  static constexpr char kString = '"';
  /// A number, or a name such as null.
  static constexpr char kWord = 'w';
  static constexpr char kEnd = '\0';

  /// Moves `at` past one token, and returns kString, kWord, or else its one character: a bracket, comma,
  /// colon or blank. After kEnd, the next call may bring the same text and more; a word at that cut counts as
  /// two.
  char next(std::string_view text, std::size_t& at) {
    if (!in_string_) {
      if (at == text.size()) return kEnd;
      const char first = text[at++];
      if (is_in_word(first)) {
        while (at < text.size() && is_in_word(text[at])) ++at;
        return kWord;
      }
      if (first != '"') return first;
    }
    in_string_ = !skip_to_string_end(text, at);
    return in_string_ ? kEnd : kString;
  }

 private:
  static constexpr auto kEndsWord = [] {
    std::array<bool, 256> table{};
    for (const unsigned char c : std::string_view("\"[]{},: \t\r\n")) table[c] = true;
    return table;
  }();

  static bool is_in_word(char c) { return !kEndsWord[static_cast<unsigned char>(c)]; }

  bool in_string_ = false;
};

/// Calls visit(kind, token) for each token of a whole text, blanks included. An unclosed string is the last.
template <typename Visit>
void for_each_json_token(std::string_view json, Visit visit) {
  JsonLexer lexer;
  for (std::size_t begin = 0, at = 0; begin < json.size(); begin = at) {
    const char kind = lexer.next(json, at);
    if (kind == JsonLexer::kEnd) return visit(JsonLexer::kString, json.substr(begin));
    visit(kind, json.substr(begin, at - begin));
  }
}

}  // namespace tokenmill
