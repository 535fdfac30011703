#include "jinja/literal.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <vector>

#include "base/json_lexer.h"
#include "base/printable.h"
#include "base/text.h"
#include "base/utf8.h"

namespace tokenmill::jinja {
namespace {

char32_t take_digits(std::string_view& text, std::size_t least, std::size_t most, int base) {
  std::uint32_t code = 0;
  const std::string_view digits = text.substr(0, most);
  const auto size = static_cast<std::size_t>(std::from_chars(digits.begin(), digits.end(), code, base).ptr -
                                             digits.begin());
  if (size < least) throw Failure("a malformed escape in a string");
  text.remove_prefix(size);
  return code;
}

/// `text` starts after the backslash.
void take_escape(std::string_view& text, Notation notation, std::string& out) {
  const bool python = notation != Notation::json;
  const std::string_view letters = python ? "nt\"\\rbf'av" : "nt\"\\rbf/";
  const std::string_view meanings = python ? "\n\t\"\\\r\b\f'\a\v" : "\n\t\"\\\r\b\f/";
  const char letter = text[0];
  if (python && letter >= '0' && letter <= '7') return utf8::append(out, take_digits(text, 1, 3, 8));
  text.remove_prefix(1);
  if (const std::size_t known = letters.find(letter); known != letters.npos) {
    out += meanings[known];
  } else if (letter == 'u' || (python && (letter == 'x' || letter == 'U'))) {
    const std::size_t size = letter == 'x' ? 2 : letter == 'u' ? 4 : 8;
    char32_t code = take_digits(text, size, size, 16);
    if (!python && code >> 10 == 0xD800 >> 10 && text.starts_with("\\u")) {
      text.remove_prefix(2);
      const char32_t low = take_digits(text, 4, 4, 16);
      if (low >> 10 == 0xDC00 >> 10) code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
    }
    if (code >> 11 == 0xD800 >> 11 || code > 0x10FFFF) throw Failure("a string holds half a surrogate pair");
    utf8::append(out, code);
  } else if (!python || letter == 'N' || static_cast<unsigned char>(letter) >= 0x80) {
    throw Failure("a malformed escape in a string");
  } else if (letter != '\n') {
    out += {'\\', letter};
  }
}

class LiteralReader {
 public:
  LiteralReader(Arena& arena, std::string_view text, Notation notation)
      : arena_(arena), rest_(text), notation_(notation), python_(notation != Notation::json) {}

  Value read() {
    const Value result = value(0);
    skip_blanks();
    if (!rest_.empty()) fail("the end");
    return result;
  }

 private:
  Value value(unsigned depth) {
    if (depth > kMaxDepth) throw Failure("values are nested deeper than 200 levels");
    skip_blanks();
    if (rest_.starts_with('"') || (python_ && rest_.starts_with('\''))) return text();
    if (take("{")) return items("}", depth);
    if (take("[")) return items("]", depth);
    if (python_ && take("(")) return items(")", depth);
    if (take(python_ ? "None" : "null")) return none();
    if (take(python_ ? "True" : "true")) return boolean(true);
    if (take(python_ ? "False" : "false")) return boolean(false);
    if (notation_ == Notation::numpy && take("array([")) return array(depth);
    if (notation_ == Notation::numpy && take("nan")) return real(NAN);
    if (take("NaN")) return real(NAN);
    if (take("Infinity")) return real(INFINITY);
    if (take("-Infinity")) return real(-INFINITY);
    return number();
  }

  /// `datasets` writes a list's objects as JSON texts if their members differ.
  Value object_in(const Value& item) try {
    const bool is_object = item.is(Kind::string) && item.text().starts_with("{\"");
    return is_object ? parse_literal(arena_, item.text()) : item;
  } catch (const Failure&) {
    return item;
  }

  /// Reads the rest of NumPy's "array([1, 2], dtype=int64)", after its opening bracket.
  Value array(unsigned depth) {
    const Value result = items("]", depth);
    if (take(",") && take("dtype=")) rest_.remove_prefix(std::min(rest_.find(')'), rest_.size()));
    if (!take(")")) fail("the array's end");
    return result;
  }

  Value items(std::string_view close, unsigned depth) {
    const bool needs_commas = notation_ != Notation::numpy || depth != 0 || close != "]";
    const bool is_dict = close == "}";
    const std::size_t first = stack_.size();
    while (!take(close)) {
      if (stack_.size() != first && !take(",") && needs_commas) fail("a comma or " + quote(close));
      if (python_ && take(close)) break;
      stack_.push_back(value(depth + 1));
      if (!is_dict && notation_ == Notation::numpy) stack_.back() = object_in(stack_.back());
      if (!is_dict) continue;
      if (!stack_.back().is(Kind::string) || !take(":")) fail("a name in quotes and a colon");
      stack_.push_back(value(depth + 1));
    }
    const std::span<const Value> found = std::span(stack_).subspan(first);
    const Value result = is_dict ? dict(arena_, found) : list(arena_, found);
    stack_.resize(first);
    return result;
  }

  Value text() {
    std::size_t end = 1;
    if (!skip_to_string_end(rest_, end, rest_[0])) fail("a string that ends");
    const std::string_view inside = rest_.substr(1, end - 2);
    rest_.remove_prefix(end);
    if (inside.find('\\') == inside.npos) return string(inside);
    scratch_.clear();
    unescape(inside, notation_, scratch_);
    return string(arena_.copy(std::string_view(scratch_)));
  }

  Value number() {
    const std::string_view digits = rest_.substr(0, rest_.find_first_not_of("0123456789+-.eE"));
    std::int64_t whole = 0;
    double fraction = 0;
    const auto as_whole = std::from_chars(digits.begin(), digits.end(), whole);
    const auto as_fraction = std::from_chars(digits.begin(), digits.end(), fraction);
    if (digits.empty() || as_fraction.ptr != digits.end()) fail("a value");
    rest_.remove_prefix(digits.size());
    if (as_whole.ptr == digits.end())
      return as_whole.ec == std::errc() ? integer(whole) : string(digits, Kind::huge_integer);
    return real(as_fraction.ec == std::errc() ? fraction : std::strtod(std::string(digits).c_str(), nullptr));
  }

  void skip_blanks() {
    while (!rest_.empty() && rest_[0] <= ' ' && kBlanks.find(rest_[0]) != kBlanks.npos)
      rest_.remove_prefix(1);
  }

  bool take(std::string_view word) {
    skip_blanks();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  [[noreturn]] void fail(const std::string& expected) const {
    throw Failure("expected " + expected + ", found " + (rest_.empty() ? "the end" : quote(rest_, 20)));
  }

  Arena& arena_;
  std::string_view rest_;
  Notation notation_;
  bool python_;
  std::vector<Value> stack_;
  std::string scratch_;
};

}  // namespace

void unescape(std::string_view text, Notation notation, std::string& out) {
  for (std::size_t at = 0; (at = text.find('\\')) != text.npos;) {
    out += text.substr(0, at);
    text.remove_prefix(at + 1);
    take_escape(text, notation, out);
  }
  out += text;
}

Value parse_literal(Arena& arena, std::string_view text, Notation notation) {
  return LiteralReader(arena, text, notation).read();
}

}  // namespace tokenmill::jinja
