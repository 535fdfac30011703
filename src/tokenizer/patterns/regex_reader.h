#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "tokenizer/patterns/regex_syntax.h"

namespace tokenmill {

/// A cursor over a regex that reads its characters, escapes and bracketed classes.
class RegexReader {
 public:
  using Set = unicode::CodePointSet;

  RegexReader(std::string_view regex, RegexSyntax syntax) : regex_(regex), rest_(regex), syntax_(syntax) {}

  std::string_view rest() const { return rest_; }
  bool is_oniguruma() const { return syntax_ == RegexSyntax::oniguruma; }
  bool take(std::string_view text);
  /// The text up to `end`, which is consumed too.
  std::string_view take_until(char end);

  /// A character that stands for itself, or an escape that stands for one.
  char32_t character();
  /// An escape such as \d or \p{L}, if one is next.
  std::optional<Set> class_escape(bool in_brackets);
  /// What follows an opening bracket, up to the closing one.
  Set brackets(bool ignore_case, int depth = 0);

  Set word(bool in_brackets) const;
  Set with_other_cases(const Set& set) const;

  [[noreturn]] void fail(const std::string& construct) const;

 private:
  Set named(std::string_view name) const;
  char32_t hexadecimal(std::string_view digits) const;
  Set bracket_item(bool ignore_case, int depth);

  std::string_view regex_;
  std::string_view rest_;
  RegexSyntax syntax_;
};

}  // namespace tokenmill
