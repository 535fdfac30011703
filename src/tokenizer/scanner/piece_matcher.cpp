#include "tokenizer/scanner/piece_matcher.h"

#include <algorithm>

#include "base/ascii.h"
#include "base/utf8.h"
#include "unicode/code_point_set.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

using enum CharKind;

constexpr unsigned bit(CharKind kind) { return 1U << static_cast<unsigned>(kind); }

constexpr unsigned kEitherCase = bit(caseless) | bit(mark);
constexpr unsigned kWord = bit(upper) | bit(lower) | kEitherCase;
constexpr unsigned kBlank = bit(space) | bit(line_end);

}  // namespace

/// One attempt to match, which tries the pattern's branches in their order. Each returns 0 if it fails.
class PieceMatcher::Match {
 public:
  Match(const PieceMatcher& matcher, std::string_view text, std::size_t start)
      : matcher_(matcher),
        rules_(matcher.rules_),
        text_(text),
        start_(start),
        first_(utf8::decode(&text[start])),
        first_kind_(matcher.kind(first_.value)),
        in_cjk_(matcher.is_fenced_cjk(first_.value)) {}

  std::size_t piece_end() const {
    if (matcher_.is_han(first_.value)) return han_run();
    if (first_kind_ == number) return digits(start_);
    if (rules_.contractions != SplitRules::Contractions::word_suffix) {
      if (const std::size_t size = matcher_.contraction_size(text_, start_)) return start_ + size;
    }
    if (const std::size_t stop = rules_.word == SplitRules::Word::upper_then_lower ? cased_word() : word()) {
      return stop;
    }
    const std::size_t body = start_ + (first_.value == ' ' ? 1 : 0);
    if (rules_.max_digits == 0 && peek(body).kind == number) return digits(body);
    if (const std::size_t stop = others(body)) return stop;
    return first_kind_ == unmatched ? gap() : whitespace();
  }

 private:
  struct Next {
    CharKind kind;
    unsigned size;
  };

  Next peek(std::size_t at) const {
    if (at >= text_.size()) return {end, 0};
    const utf8::Char c = utf8::decode(&text_[at]);
    const CharKind kind = matcher_.kind(c.value);
    if (rules_.fence != SplitRules::Fence::none &&
        ((kind == number) != (first_kind_ == number) || matcher_.is_fenced_cjk(c.value) != in_cjk_)) {
      return {end, 0};
    }
    return {kind, c.size};
  }

  std::size_t skip(std::size_t at, unsigned kinds) const {
    for (Next next = peek(at); (bit(next.kind) & kinds) != 0; next = peek(at)) at += next.size;
    return at;
  }

  std::size_t digits(std::size_t at) const {
    if (rules_.max_digits == 0) return skip(at, bit(number));
    for (unsigned i = 0; i < rules_.max_digits && peek(at).kind == number; ++i) at += peek(at).size;
    return at;
  }

  std::size_t han_run() const {
    std::size_t at = start_;
    for (utf8::Char c{}; at < text_.size() && matcher_.is_han((c = utf8::decode(&text_[at])).value);)
      at += c.size;
    return at;
  }

  bool first_may_lead() const {
    if (rules_.lead == SplitRules::Lead::space) return first_.value == ' ';
    const unsigned leads = rules_.lead == SplitRules::Lead::any ? bit(other) | bit(mark) : bit(unmatched);
    return (bit(first_kind_) & (leads | bit(space))) != 0;
  }

  std::size_t word() const {
    const std::size_t body = start_ + (first_may_lead() ? first_.size : 0);
    std::size_t stop = body;
    if (rules_.lead == SplitRules::Lead::ascii_punctuation && first_kind_ == other && first_.size == 1) {
      for (++stop; stop < text_.size() && is_ascii_letter(text_[stop]);) ++stop;
      return stop > body + 1 ? stop : 0;
    }
    stop = skip(body, kWord);
    return stop > body ? stop : 0;
  }

  /// Upper part, then a lower part of at least one character. Backtracks as the regex does.
  std::size_t upper_then_lower(std::size_t at) const {
    std::size_t after_either_case = 0;
    Next next = peek(at);
    for (; (bit(next.kind) & (bit(upper) | kEitherCase)) != 0; next = peek(at)) {
      at += next.size;
      if (next.kind != upper) after_either_case = at;
    }
    return next.kind == lower ? skip(at, bit(lower) | kEitherCase) : after_either_case;
  }

  std::size_t cased_word() const {
    const std::size_t body = start_ + (first_may_lead() ? first_.size : 0);
    std::size_t stop = upper_then_lower(body);
    if (stop == 0 && first_kind_ == mark) stop = upper_then_lower(start_);
    if (stop == 0 && peek(body).kind == upper) stop = skip(body, bit(upper));
    return stop == 0 ? 0 : stop + matcher_.contraction_size(text_, stop);
  }

  std::size_t others(std::size_t at) const {
    if (peek(at).kind != other) return 0;
    at = skip(at, bit(other) | (rules_.word == SplitRules::Word::upper_then_lower ? bit(mark) : 0));
    while (rules_.line_ends && (peek(at).kind == line_end ||
                                (rules_.slashes_as_line_ends && text_.substr(at).starts_with('/')))) {
      ++at;
    }
    return at;
  }

  /// Unmatched characters stay together, but the last of them may lead a word.
  std::size_t gap() const {
    const std::size_t stop = skip(start_, bit(unmatched));
    return (bit(peek(stop).kind) & kWord) != 0 ? utf8::previous(text_, stop) : stop;
  }

  std::size_t whitespace() const {
    const std::size_t stop = skip(start_, kBlank);
    const bool at_end = peek(stop).kind == end;
    if (rules_.line_ends && !(at_end && rules_.keeps_final_whitespace)) {
      const std::size_t last = text_.substr(start_, stop - start_).find_last_of("\r\n");
      if (last != std::string_view::npos) return start_ + last + 1;
    }
    return at_end || stop == start_ + first_.size ? stop : utf8::previous(text_, stop);
  }

  const PieceMatcher& matcher_;
  const SplitRules& rules_;
  std::string_view text_;
  std::size_t start_;
  utf8::Char first_;
  CharKind first_kind_;
  bool in_cjk_;
};

PieceMatcher::PieceMatcher(const SplitRules& rules) : rules_(rules), kinds_(0x10000) {
  for (char32_t c = 0; c < kinds_.size();) {
    const auto stop = std::min<char32_t>(unicode::end_of_run(c), kinds_.size());
    std::fill(kinds_.begin() + c, kinds_.begin() + stop, classify(c));
    c = stop;
  }
  // A run of like properties may hold Han characters and others.
  for (char32_t c = 0; rules.han_runs && c < kinds_.size(); ++c) kinds_[c] = classify(c);
  kinds_['\n'] = kinds_['\r'] = line_end;
}

bool PieceMatcher::is_in_han_script(char32_t c) {
  static const unicode::CodePointSet han = unicode::CodePointSet::named("Han").value();
  return (c >= 0x4E00 && c <= 0x9FFF) || han.contains(c);
}

CharKind PieceMatcher::classify(char32_t c) const {
  using enum unicode::Category;
  const unicode::Properties properties = unicode::properties(c);
  const unicode::Category category = properties.category();
  if (properties.has(unicode::Flag::whitespace)) return space;
  if (rules_.fence == SplitRules::Fence::numerals && properties.has(unicode::Flag::numeric)) return number;
  if (category == Lu || category == Lt) return upper;
  if (category == Ll) return lower;
  if (category == Lm || category == Lo) return is_han(c) ? unmatched : caseless;
  if (category >= Mn && category <= Me) {
    if (is_han(c)) return other;
    if (rules_.word == SplitRules::Word::upper_then_lower) return mark;
    return rules_.word == SplitRules::Word::letters ? other : caseless;
  }
  if (category >= Nd && category <= No) return number;
  const bool punctuation_or_symbol = category >= Pc && category <= So;
  return punctuation_or_symbol || rules_.lead != SplitRules::Lead::ascii_punctuation ? other : unmatched;
}

std::size_t PieceMatcher::piece_end(std::string_view text, std::size_t at) const {
  return Match(*this, text, at).piece_end();
}

std::size_t PieceMatcher::contraction_size(std::string_view text, std::size_t at) const {
  if (at + 1 >= text.size() || text[at] != '\'' || rules_.contractions == SplitRules::Contractions::none) {
    return 0;
  }
  const bool any_case = rules_.contractions != SplitRules::Contractions::lower_case;
  const auto letter = [&](std::size_t i) { return i < text.size() ? text[i] | (any_case ? 0x20 : 0) : 0; };
  const int first = letter(at + 1);
  const int second = letter(at + 2);
  if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
  if (((first == 'r' || first == 'v') && second == 'e') || (first == 'l' && second == 'l')) return 3;
  // The long s, U+017F, folds to s.
  return any_case && text.substr(at + 1).starts_with("\xC5\xBF") ? 3 : 0;
}

}  // namespace tokenmill
