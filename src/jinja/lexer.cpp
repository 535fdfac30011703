#include "jinja/lexer.h"

#include <algorithm>
#include <string>

#include "base/printable.h"
#include "jinja/literal.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {
namespace {

constexpr std::string_view kDigits = "0123456789";
constexpr std::string_view kNameCharacters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
constexpr std::string_view kSymbols[] = {"//", "**", "==", "!=", "<=", ">=", "+", "-", "*",
                                         "/",  "%",  "~",  "[",  "]",  "(",  ")", "{", "}",
                                         "<",  ">",  "=",  ".",  ":",  "|",  ","};

std::string with_plain_newlines(std::string_view source) {
  std::string text;
  for (std::size_t i = 0; i < source.size(); ++i) {
    if (source.substr(i).starts_with("\r\n")) continue;
    text += source[i] == '\r' ? '\n' : source[i];
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

class Lexer {
 public:
  Lexer(Arena& arena, std::string_view source) : arena_(arena), source_(source), rest_(source) {}

  std::vector<Token> run() {
    for (std::size_t at = 0; (at = find_tag()) != rest_.npos;) {
      const char kind = rest_[at + 1];
      const bool starts_line = rest_.size() == source_.size() || *(rest_.data() - 1) == '\n';
      std::string_view data = rest_.substr(0, at);
      rest_.remove_prefix(at + 2);
      if (take("-")) {
        data = strip_spaces(data, kRight);
      } else if (!take("+") && kind != '{') {
        const std::size_t line = data.rfind('\n') + 1;
        if ((line != 0 || starts_line) && strip_spaces(data.substr(line)).empty())
          data = data.substr(0, line);
      }
      if (!data.empty()) tokens_.push_back({Token::data, data});
      kind == '#' ? skip_comment() : read_tag(kind == '%');
    }
    if (!rest_.empty()) tokens_.push_back({Token::data, rest_});
    tokens_.push_back({Token::end});
    return std::move(tokens_);
  }

 private:
  std::size_t find_tag() const {
    std::size_t at = rest_.find('{');
    while (at != rest_.npos && rest_.substr(at + 1, 1).find_first_of("{%#") != 0)
      at = rest_.find('{', at + 1);
    return at;
  }

  void skip_comment() {
    const std::size_t end = rest_.find("#}");
    if (end == rest_.npos) throw Unsupported("a comment that does not end");
    rest_.remove_prefix(end != 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+') ? end - 1 : end);
    take_close("#}");
  }

  bool take_close(const std::string& close) {
    const bool is_print = close == "}}";
    if (take("-" + close)) {
      rest_ = strip_spaces(rest_, kLeft);
      return true;
    }
    if (!take(close)) return !is_print && take("+" + close);
    if (!is_print) take("\n");
    return true;
  }

  void read_tag(bool is_block) {
    tokens_.push_back({is_block ? Token::open_block : Token::open_print});
    for (int open_brackets = 0;;) {
      rest_ = strip_spaces(rest_, kLeft);
      if (open_brackets == 0 && take_close(is_block ? "%}" : "}}")) break;
      if (rest_.empty()) throw Unsupported("a tag that does not end");
      const char first = rest_[0];
      read_token();
      if (first == '(' || first == '[' || first == '{') ++open_brackets;
      if (first == ')' || first == ']' || first == '}') --open_brackets;
    }
    tokens_.push_back({is_block ? Token::close_block : Token::close_print});
  }

  void read_token() {
    if (rest_[0] == '"' || rest_[0] == '\'') return read_string();
    if (kDigits.find(rest_[0]) != kDigits.npos) return read_number();
    if (const std::size_t size = end_of(kNameCharacters, 0); size != 0) return add(Token::name, size);
    const auto* symbol =
        std::ranges::find_if(kSymbols, [&](std::string_view one) { return rest_.starts_with(one); });
    if (symbol == std::end(kSymbols)) throw Unsupported("the syntax at " + quote(rest_, 20));
    add(Token::symbol, symbol->size());
  }

  void read_number() {
    std::size_t size = end_of(kDigits, 0);
    const bool is_padded = size > 1 && rest_[0] == '0';
    const bool is_index = tokens_.back().type == Token::symbol && tokens_.back().spelling == ".";
    if (!is_index && rest_.substr(size).starts_with('.') && end_of(kDigits, size + 1) > size + 1)
      size = end_of(kDigits, size + 1);
    if (is_padded || end_of(kNameCharacters, size) != size)
      throw Unsupported("the number at " + quote(rest_, 20));
    add(Token::number, size);
  }

  void read_string() {
    std::size_t end = 1;
    while (end < rest_.size() && rest_[end] != rest_[0]) end += rest_[end] == '\\' ? 2 : 1;
    if (end >= rest_.size()) throw Unsupported("a string that does not end");
    std::string value;
    try {
      unescape(rest_.substr(1, end - 1), Notation::python, value);
    } catch (const Failure& failure) {
      throw Unsupported(failure.what());
    }
    tokens_.push_back({Token::text, arena_.copy(std::string_view(value))});
    rest_.remove_prefix(end + 1);
  }

  std::size_t end_of(std::string_view characters, std::size_t from) const {
    return std::min(rest_.find_first_not_of(characters, from), rest_.size());
  }

  void add(Token::Type type, std::size_t size) {
    tokens_.push_back({type, rest_.substr(0, size)});
    rest_.remove_prefix(size);
  }

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  Arena& arena_;
  std::string_view source_;
  std::string_view rest_;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(Arena& arena, std::string_view source) {
  return Lexer(arena, arena.copy(std::string_view(with_plain_newlines(source)))).run();
}

}  // namespace tokenmill::jinja
