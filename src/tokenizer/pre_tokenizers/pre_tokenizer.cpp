#include "tokenizer/pre_tokenizers/pre_tokenizer.h"

#include "base/printable.h"
#include "tokenizer/normalizers/edits.h"
#include "tokenizer/refusal.h"
#include "tokenizer/scanner/split_rules.h"
#include "unicode/whitespace.h"

namespace tokenmill {
namespace {

using Behavior = PatternSplitter::Behavior;
using Trait = Splitter::Trait;
using unicode::Flag;

Behavior parse_behavior(const Json& json) {
  const std::string name = json["behavior"].string_or("Isolated");
  if (name == "Removed") return Behavior::removed;
  if (name == "Isolated") return Behavior::isolated;
  if (name == "MergedWithPrevious") return Behavior::merged_with_previous;
  if (name == "MergedWithNext") return Behavior::merged_with_next;
  if (name == "Contiguous") return Behavior::contiguous;
  refuse("the split behavior " + quote(name));
}

Step split(PatternPtr pattern, Behavior behavior, bool invert = false, Trait trait = Trait::none) {
  return std::make_shared<PatternSplitter>(std::move(pattern), behavior, invert, trait);
}

Step drop_whitespace() {
  return split(character_pattern(unicode::is_whitespace), Behavior::removed, false, Trait::drops_whitespace);
}

Step words_and_symbols() {
  const auto kind_of = [](char32_t c) {
    return unicode::is_whitespace(c) ? 0 : unicode::has(c, Flag::word) ? 1 : 2;
  };
  return split(run_pattern(kind_of), Behavior::removed, true, Trait::drops_whitespace);
}

Step punctuation(Behavior behavior) {
  return split(character_pattern([](char32_t c) { return unicode::has(c, Flag::bert_punctuation); }),
               behavior, false, behavior == Behavior::isolated ? Trait::isolates_punctuation : Trait::none);
}

Step digits(bool individual) {
  return split(character_pattern([](char32_t c) { return unicode::has(c, Flag::numeric); }),
               individual ? Behavior::isolated : Behavior::contiguous, false,
               individual ? Trait::isolates_numerals : Trait::none);
}

std::string one_character(const Json& json, std::string_view field) {
  const std::string& text = json.at(field).as_string();
  if (!utf8::is_one_character(text)) throw JsonError(quote(field) + " must be one character");
  return text;
}

Steps byte_level(const Json& json) {
  Steps steps;
  if (json.at("add_prefix_space").as_bool()) {
    steps.emplace_back(std::make_shared<Prepend>(" ", Prepend::Conditions{.unless = {" "}}));
  }
  if (json["use_regex"].bool_or(true))
    steps.push_back(split(regex_pattern(patterns::kGpt2), Behavior::isolated));
  steps.emplace_back(std::make_shared<SpellBytes>());
  return steps;
}

Steps metaspace(const Json& json) {
  const std::string marker = one_character(json, "replacement");
  const std::string scheme = metaspace_scheme(json);
  Steps steps{std::make_shared<Replace>(literal_pattern(" "), marker)};
  if (scheme != "never") {
    steps.emplace_back(std::make_shared<Prepend>(marker, Prepend::Conditions{{marker}, scheme == "first"}));
  }
  if (json["split"].bool_or(true))
    steps.push_back(split(literal_pattern(marker), Behavior::merged_with_next));
  return steps;
}

}  // namespace

std::string metaspace_scheme(const Json& json) {
  const bool adds_space = json["add_prefix_space"].bool_or(true);
  std::string scheme = json["prepend_scheme"].string_or(adds_space ? "always" : "never");
  if (scheme != "always" && scheme != "first" && scheme != "never")
    refuse("the prepend scheme " + quote(scheme));
  if (!adds_space && scheme != "never") throw JsonError("add_prefix_space contradicts prepend_scheme");
  return scheme;
}

Steps parse_pre_tokenizer(const Json& json) {
  if (json.is_null()) return {};
  const std::string& type = json.at("type").as_string();
  if (type == "Sequence") {
    Steps steps;
    for (const Json& item : json.at("pretokenizers").as_array()) {
      for (Step& step : parse_pre_tokenizer(item)) steps.push_back(std::move(step));
    }
    return steps;
  }
  if (type == "ByteLevel") return byte_level(json);
  if (type == "Metaspace") return metaspace(json);
  if (type == "BertPreTokenizer") return {drop_whitespace(), punctuation(Behavior::isolated)};
  if (type == "WhitespaceSplit") return {drop_whitespace()};
  if (type == "Whitespace") return {words_and_symbols()};
  if (type == "Punctuation") return {punctuation(parse_behavior(json))};
  if (type == "Digits") return {digits(json.at("individual_digits").as_bool())};
  if (type == "UnicodeScripts") return {std::make_shared<ScriptSplitter>()};
  if (type == "CharDelimiterSplit") {
    return {split(literal_pattern(one_character(json, "delimiter")), Behavior::removed)};
  }
  if (type == "Split") {
    return {split(parse_pattern(json.at("pattern")), parse_behavior(json), json["invert"].bool_or(false))};
  }
  if (type == "FixedLength") {
    const std::size_t length = json.contains("length") ? json["length"].as_count() : 5;
    if (length == 0) refuse("a FixedLength pre-tokenizer of length 0");
    return {std::make_shared<FixedLengthSplitter>(length)};
  }
  refuse("the pre-tokenizer " + quote(type));
}

}  // namespace tokenmill
