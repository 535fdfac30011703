#include "tokenizer/patterns/regex_reader.h"

#include <charconv>
#include <utility>

#include "base/printable.h"
#include "base/utf8.h"
#include "tokenizer/refusal.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

using Set = RegexReader::Set;

Set any_of(std::u32string_view chars) {
  Set set;
  for (const char32_t c : chars) set = set | Set(c, c);
  return set;
}

Set hex_digits() { return Set('0', '9') | Set('A', 'F') | Set('a', 'f'); }

bool is_alphanumeric(char32_t c) {
  return (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

}  // namespace

void RegexReader::fail(const std::string& construct) const {
  refuse(construct + " in the regex " + quote(regex_, 200));
}

bool RegexReader::take(std::string_view text) {
  if (!rest_.starts_with(text)) return false;
  rest_.remove_prefix(text.size());
  return true;
}

std::string_view RegexReader::take_until(char end) {
  const std::size_t size = rest_.find(end);
  if (size == std::string_view::npos) fail(std::string("a missing ") + end);
  const std::string_view text = rest_.substr(0, size);
  rest_.remove_prefix(size + 1);
  return text;
}

char32_t RegexReader::hexadecimal(std::string_view digits) const {
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, 16);
  if (error != std::errc() || end != digits.data() + digits.size() || value >= unicode::kCodePointLimit) {
    fail("the character code " + quote(digits));
  }
  return value;
}

char32_t RegexReader::character() {
  const bool escaped = take("\\");
  if (rest_.empty()) fail("an unfinished escape or class");
  const utf8::Char c = utf8::decode(rest_.data());
  rest_.remove_prefix(c.size);
  if (!escaped || !is_alphanumeric(c.value)) return c.value;
  if (const std::size_t at = std::u32string_view(U"tnrfvae").find(c.value); at != std::string_view::npos) {
    return U"\t\n\r\f\v\a\x1B"[at];
  }
  if (c.value == 'x' && take("{")) return hexadecimal(take_until('}'));
  const std::size_t digits = c.value == 'x' ? 2 : 4;
  if ((c.value != 'x' && c.value != 'u') || rest_.size() < digits) {
    fail(std::string("the escape \\") + static_cast<char>(c.value));
  }
  const char32_t value = hexadecimal(rest_.substr(0, digits));
  if (digits == 2 && value >= 0x80 && is_oniguruma()) fail("a raw byte above \\x7F");
  rest_.remove_prefix(digits);
  return value;
}

Set RegexReader::named(std::string_view name) const {
  const std::optional<Set> set = Set::named(name);
  if (!set) fail("the property " + quote(name));
  return *set;
}

// Outside brackets, Oniguruma judges Latin-1 by a table of its own, in which these numbers are word
// characters.
Set RegexReader::word(bool in_brackets) const {
  if (!is_oniguruma()) return named("word") | Set(0x200C, 0x200D);
  return in_brackets ? named("word") : named("word") | any_of(U"\u00B2\u00B3\u00B9\u00BC\u00BD\u00BE");
}

std::optional<Set> RegexReader::class_escape(bool in_brackets) {
  if (rest_.size() < 2 || rest_[0] != '\\' || std::string_view("dDsSwWhHpP").find(rest_[1]) == rest_.npos) {
    return std::nullopt;
  }
  const char letter = static_cast<char>(rest_[1] | 0x20);
  bool negated = letter != rest_[1];
  rest_.remove_prefix(2);
  Set set;
  if (letter == 'p') {
    if (!take("{")) fail("\\p without braces");
    negated ^= take("^");
    const std::string_view name = take_until('}');
    set = name == "Word" ? word(in_brackets) : named(name);
  } else if (letter == 'w') {
    set = word(in_brackets);
  } else {
    set = letter == 'h' ? hex_digits() : named(letter == 'd' ? "nd" : "space");
  }
  return negated ? ~set : set;
}

Set RegexReader::with_other_cases(const Set& set) const {
  static const Set non_ascii_cased = *Set::named("cased") & ~Set(0, 0x7F);
  if (!(set & non_ascii_cased).empty()) fail("ignoring the case of letters outside ASCII");
  Set all = set;
  for (char32_t lower = 'a'; lower <= 'z'; ++lower) {
    if (!set.contains(lower) && !set.contains(lower - 32)) continue;
    all = all | Set(lower, lower) | Set(lower - 32, lower - 32);
    if (lower == 'k') all = all | any_of(U"\u212A");
    if (lower == 's') all = all | any_of(U"\u017F");
  }
  return all;
}

Set RegexReader::bracket_item(bool ignore_case, int depth) {
  if (take("[:")) {
    const bool negated = take("^");
    const std::string_view name = take_until(':');
    if (!take("]")) fail("a malformed [:class:]");
    Set set;
    if (name == "xdigit") {
      set = hex_digits();
    } else if (name == "blank") {
      set = named("zs") | any_of(U"\t");
    } else {
      set = name == "punct" ? named("p") | named("s") : named(name);
    }
    if (!is_oniguruma()) set = set & Set(0, 0x7F);
    return negated ? ~set : set;
  }
  if (take("[")) {
    if (ignore_case) fail("ignoring case in nested brackets");
    return brackets(false, depth + 1);
  }
  if (!is_oniguruma() && (rest_.starts_with("--") || rest_.starts_with("~~")))
    fail("a difference of classes");
  if (std::optional<Set> set = class_escape(true)) return *set;
  const char32_t first = character();
  if (rest_.starts_with("-]") || rest_.starts_with("-&&") || !take("-")) return {first, first};
  const char32_t last = character();
  if (last < first) fail("a range that runs backwards");
  return {first, last};
}

Set RegexReader::brackets(bool ignore_case, int depth) {
  if (depth > 32) fail("nesting deeper than 32 brackets");
  const bool negated = take("^");
  Set common = ~Set();
  Set members = take("]") ? any_of(U"]") : Set();
  while (!take("]")) {
    if (take("&&")) {
      common = common & std::exchange(members, Set());
    } else {
      members = members | bracket_item(ignore_case, depth);
    }
  }
  members = ignore_case ? with_other_cases(common & members) : common & members;
  return negated ? ~members : members;
}

}  // namespace tokenmill
