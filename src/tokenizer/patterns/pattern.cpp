#include "tokenizer/patterns/pattern.h"

#include "base/printable.h"
#include "base/utf8.h"
#include "simd/byte_classes.h"
#include "tokenizer/patterns/regex.h"
#include "tokenizer/refusal.h"
#include "tokenizer/scanner/piece_matcher.h"

namespace tokenmill {
namespace {

class Literal final : public Pattern {
 public:
  explicit Literal(std::string text) : text_(std::move(text)) {}

  void find_all(std::string_view text, OnRange on_match) const override {
    if (text_.empty()) {
      for (std::size_t at = 0; at < text.size(); at += utf8::decode(&text[at]).size) on_match(at, at);
      on_match(text.size(), text.size());
      return;
    }
    for (std::size_t at = text.find(text_); at != std::string_view::npos; at = text.find(text_, at)) {
      on_match(at, at + text_.size());
      at += text_.size();
    }
  }
  std::string_view literal() const override { return text_; }
  bool matches_single_characters() const override { return utf8::is_one_character(text_); }

 private:
  std::string text_;
};

class Characters final : public Pattern {
 public:
  explicit Characters(bool (*test)(char32_t)) : test_(test) {}

  void find_all(std::string_view text, OnRange on_match) const override {
    for (std::size_t at = 0; at < text.size();) {
      const utf8::Char c = utf8::decode(&text[at]);
      if (test_(c.value)) on_match(at, at + c.size);
      at += c.size;
    }
  }
  bool matches_single_characters() const override { return true; }

 private:
  bool (*test_)(char32_t);
};

class Runs final : public Pattern {
 public:
  explicit Runs(int (*kind_of)(char32_t)) : kind_of_(kind_of) {}

  void find_all(std::string_view text, OnRange on_match) const override {
    std::size_t begin = 0;
    int run_kind = 0;
    for (std::size_t at = 0; at < text.size();) {
      const utf8::Char c = utf8::decode(&text[at]);
      if (const int kind = kind_of_(c.value); kind != run_kind) {
        if (run_kind != 0) on_match(begin, at);
        begin = at;
        run_kind = kind;
      }
      at += c.size;
    }
    if (run_kind != 0) on_match(begin, text.size());
  }
  bool goes_by_character() const override { return true; }

 private:
  int (*kind_of_)(char32_t);
};

/// Nearly every converted SentencePiece model runs this regex over all of its input.
class RepeatedSpaces final : public Pattern {
 public:
  static constexpr std::string_view kRegex = " {2,}";

  std::string_view regex() const override { return kRegex; }

  void find_all(std::string_view text, OnRange on_match) const override {
    static constexpr auto kSpace = simd::ByteSet::of(" ");
    for (std::size_t at = 0; (at = simd::find_pair(text, at, kSpace, kSpace)) + 1 < text.size();) {
      const std::size_t end = std::min(text.find_first_not_of(' ', at), text.size());
      on_match(at, end);
      at = end;
    }
  }
};

class KnownSplit final : public Pattern {
 public:
  KnownSplit(std::string_view regex, const SplitRules& rules) : regex_(regex), matcher_(rules) {}

  void find_all(std::string_view text, OnRange on_match) const override {
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t end = matcher_.piece_end(text, at);
      on_match(at, end);
      at = end;
    }
  }
  std::string_view regex() const override { return regex_; }

 private:
  std::string regex_;
  PieceMatcher matcher_;
};

}  // namespace

PatternPtr literal_pattern(std::string text) { return std::make_shared<Literal>(std::move(text)); }
PatternPtr character_pattern(bool (*test)(char32_t)) { return std::make_shared<Characters>(test); }
PatternPtr run_pattern(int (*kind_of)(char32_t)) { return std::make_shared<Runs>(kind_of); }

PatternPtr regex_pattern(std::string_view regex) {
  if (const auto rules = rules_for_pattern(regex)) return std::make_shared<KnownSplit>(regex, *rules);
  if (regex == RepeatedSpaces::kRegex) return std::make_shared<RepeatedSpaces>();
  return compile_regex(regex, RegexSyntax::oniguruma);
}

PatternPtr parse_pattern(const Json& json) {
  if (json.contains("String")) return literal_pattern(json["String"].as_string());
  const Json& regex = json.at("Regex");
  if (regex.is_string()) return regex_pattern(regex.as_string());
  const std::string& source = regex.at("pattern").as_string();
  const std::string& syntax = regex.at("syntax").as_string();
  if (syntax != "oniguruma" && syntax != "fancy_regex") refuse("the regex syntax " + quote(syntax));
  // The known patterns use nothing that the two syntaxes disagree on.
  if (syntax == "oniguruma" || rules_for_pattern(source)) return regex_pattern(source);
  return compile_regex(source, RegexSyntax::fancy_regex);
}

}  // namespace tokenmill
