#include "tokenizer/patterns/regex_syntax.h"

#include <algorithm>
#include <utility>

#include "base/printable.h"
#include "tokenizer/patterns/regex_reader.h"

namespace tokenmill {
namespace {

using Set = unicode::CodePointSet;

constexpr std::size_t kMaxRegexBytes = 16 << 10;
constexpr int kMaxDepth = 64;

struct Options {
  bool ignore_case = false;
  bool dot_takes_newline = false;
  bool multiline = false;
};

/// A callout, by which the search counts its work wherever it may come back to.
constexpr std::string_view kCountStep = "(?C)";
constexpr int kFreeOptionals = 4;

class Translator {
 public:
  Translator(std::string_view regex, RegexSyntax syntax) : in_(regex, syntax) {}

  ParsedRegex translate() {
    if (in_.rest().size() > kMaxRegexBytes) in_.fail("a length above 16 KiB");
    alternatives({.multiline = in_.is_oniguruma()}, 0);
    if (!in_.rest().empty()) in_.fail("an unmatched )");
    return std::move(out_);
  }

 private:
  void emit(std::string syntax) { out_.parts.push_back({std::move(syntax)}); }

  void emit(const Set& set) {
    const std::size_t index = std::ranges::find(out_.sets, set) - out_.sets.begin();
    if (index == out_.sets.size()) out_.sets.push_back(set);
    out_.parts.push_back({"", index});
  }

  /// Emits `form` with the set in place of each @.
  void emit(std::string_view form, const Set& set) {
    for (const char c : form) c == '@' ? emit(set) : emit(std::string(1, c));
  }

  void alternatives(Options options, int depth) {
    if (depth > kMaxDepth) in_.fail("nesting deeper than 64 groups");
    while (!in_.rest().empty() && !in_.rest().starts_with(')')) {
      if (in_.take("|")) {
        emit("|");
        last_letter_ = 0;
        if (depth == 0) optionals_ = 0;
      } else if (in_.take("(?#")) {
        in_.take_until(')');
      } else {
        const std::size_t start = out_.parts.size();
        atom(options, depth);
        quantifiers(start, depth);
      }
    }
  }

  void atom(Options& options, int depth) {
    const Set newline('\n', '\n');
    if (in_.take("(")) return group(options, depth);
    const char32_t letter_before = std::exchange(last_letter_, 0);
    if (in_.take("[")) return emit(in_.brackets(options.ignore_case));
    if (in_.take(".")) return emit(options.dot_takes_newline ? ~Set() : ~newline);
    if (in_.take("^")) {
      if (!options.multiline) return emit("\\A");
      return emit(in_.is_oniguruma() ? R"((?:\A|(?<=@)(?!\z)))" : R"((?:\A|(?<=@)))", newline);
    }
    if (in_.take("$")) return options.multiline ? emit(R"((?=@|\z))", newline) : emit("\\z");
    if (in_.take("\\A")) return emit("\\A");
    if (in_.take("\\z")) return emit("\\z");
    if (in_.is_oniguruma() && in_.take("\\Z")) return emit(R"((?=@?\z))", newline);
    if (in_.take("\\b")) return emit("(?:(?<=@)(?!@)|(?<!@)(?=@))", in_.word(false));
    if (in_.take("\\B")) return emit("(?:(?<=@)(?=@)|(?<!@)(?!@))", in_.word(false));
    if (const std::optional<Set> set = in_.class_escape(false)) {
      return emit(options.ignore_case && !in_.is_oniguruma() ? in_.with_other_cases(*set) : *set);
    }
    if (in_.rest().find_first_of("*+?") == 0) in_.fail("a repeat of nothing");
    const char32_t c = in_.character();
    if (!options.ignore_case) return emit(Set(c, c));
    last_letter_ = c | 0x20;
    // Oniguruma lets ß and the ligatures match these pairs.
    const char32_t pair[] = {letter_before, last_letter_};
    for (const std::u32string_view folded : {U"ss", U"st", U"ff", U"fi", U"fl"}) {
      if (folded == std::u32string_view(pair, 2) && in_.is_oniguruma()) {
        in_.fail("ignoring the case of ss, st, ff, fi or fl");
      }
    }
    emit(in_.with_other_cases(Set(c, c)));
  }

  void group(Options& outer, int depth) {
    Options options = outer;
    std::string opening = "(?:";
    if (in_.take("?")) {
      const std::string_view kinds[] = {":", "=", "!", ">", "<=", "<!"};
      const auto* kind = std::ranges::find_if(kinds, [&](std::string_view text) { return in_.take(text); });
      if (kind != std::end(kinds)) {
        opening = "(?" + std::string(*kind);
      } else if (in_.take("<") || in_.take("P<")) {
        in_.take_until('>');
      } else if (read_options(options)) {
        return bare_options(outer, options, depth);
      }
    }
    emit(opening);
    alternatives(options, depth + 1);
    if (!in_.take(")")) in_.fail("an unclosed (");
    emit(std::string(kCountStep) + ")");
  }

  /// In Oniguruma, a(?i)b|c means a(?i:b|c).
  void bare_options(Options& outer, const Options& options, int depth) {
    emit("(?:");
    if (in_.is_oniguruma()) alternatives(options, depth + 1);
    emit(")");
    outer = options;
  }

  /// Returns whether the options stand alone, and not before a colon.
  bool read_options(Options& options) {
    for (bool on = true; !in_.take(":");) {
      if (in_.take(")")) return true;
      if (in_.take("-")) {
        on = false;
      } else if (in_.take("i")) {
        options.ignore_case = on;
      } else if (in_.take(in_.is_oniguruma() ? "m" : "s")) {
        options.dot_takes_newline = on;
      } else if (in_.take("m")) {
        options.multiline = on;
      } else {
        in_.fail("the group or option " + quote(in_.rest(), 4));
      }
    }
    return false;
  }

  /// Reads {n}, {n,}, {,m} or {n,m}. Any other brace is an ordinary character.
  std::string interval() {
    const std::string_view rest = in_.rest();
    const std::size_t end = rest.find_first_not_of("0123456789,", 1);
    if (!rest.starts_with('{') || end == std::string_view::npos || rest[end] != '}') return "";
    const std::string bounds(rest.substr(1, end - 1));
    if (bounds.empty() || bounds == "," || std::ranges::count(bounds, ',') > 1) return "";
    in_.take_until('}');
    return (bounds.starts_with(',') ? "{0" : "{") + bounds + "}";
  }

  /// A further quantifier repeats all that came before it.
  void quantifiers(std::size_t start, int depth) {
    for (int count = 0;; ++count) {
      std::string repeat = interval();
      const bool is_interval = !repeat.empty();
      for (const char* sign : {"*", "+", "?"}) {
        if (repeat.empty() && in_.take(sign)) repeat = sign;
      }
      if (repeat.empty()) return;
      const bool may_be_possessive = !is_interval || !in_.is_oniguruma();
      if ((may_be_possessive || repeat.find(',') != std::string::npos) && in_.take("?")) {
        repeat += '?';
      } else if (may_be_possessive && in_.take("+")) {
        repeat += '+';
      }
      if (count > 0) {
        out_.parts.insert(out_.parts.begin() + static_cast<std::ptrdiff_t>(start), {"(?:"});
        emit(")");
      }
      emit(repeat);
      // Nothing can fail after an alternative's last repeat, and a few optional parts give few ways to match.
      const bool is_last = depth == 0 && (in_.rest().empty() || in_.rest().starts_with('|'));
      if (repeat[0] == '?' ? ++optionals_ > kFreeOptionals : !is_last) emit(std::string(kCountStep));
    }
  }

  RegexReader in_;
  ParsedRegex out_;
  char32_t last_letter_ = 0;
  int optionals_ = 0;
};

}  // namespace

ParsedRegex parse_regex(std::string_view regex, RegexSyntax syntax) {
  return Translator(regex, syntax).translate();
}

}  // namespace tokenmill
