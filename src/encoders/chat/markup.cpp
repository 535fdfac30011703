#include "encoders/chat/markup.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/utf8.h"
#include "jinja/strings.h"

namespace tokenmill::chat {
namespace {

constexpr std::size_t kLongestMarker = 64;

std::size_t lexeme_size(std::string_view text) {
  const auto run_of = [&](auto test) {
    return static_cast<std::size_t>(std::ranges::find_if_not(text, test) - text.begin());
  };
  if (is_ascii_letter(text[0])) return run_of(is_ascii_letter);
  if (is_ascii_digit(text[0])) return run_of(is_ascii_digit);
  if (text[0] == '<' || text[0] == '[') {
    const std::size_t end =
        text.substr(0, kLongestMarker).find_first_of(text[0] == '<' ? "<> \n" : "[] \n{\"(", 1);
    if (end != text.npos && end > 1 && text[end] == (text[0] == '<' ? '>' : ']')) return end + 1;
  }
  return utf8::decode(text.data()).size;
}

}  // namespace

bool Lexeme::is_word() const { return !text.empty() && is_ascii_letter(text[0]); }

bool Lexeme::is_like(const Lexeme& other) const {
  return !text.empty() && !other.text.empty() &&
         (text == other.text || (is_ascii_digit(text[0]) && is_ascii_digit(other.text[0])));
}

Lexeme next_lexeme(std::string_view text, std::size_t from) {
  const std::string_view rest = jinja::strip_spaces(text.substr(from), jinja::kLeft);
  const std::size_t size = rest.empty() ? 0 : lexeme_size(rest);
  return {rest.substr(0, size), text.size() - rest.size() + size};
}

Lexeme last_lexeme(std::string_view text) {
  Lexeme last;
  for (Lexeme next = next_lexeme(text); !next.text.empty(); next = next_lexeme(text, next.end)) last = next;
  return last;
}

SharedStart shared_start(std::string_view first, std::string_view second) {
  for (SharedStart shared;;) {
    const Lexeme one = next_lexeme(first, shared.first);
    const Lexeme other = next_lexeme(second, shared.second);
    if (!one.is_like(other)) return shared;
    shared = {one.end, other.end};
  }
}

}  // namespace tokenmill::chat
