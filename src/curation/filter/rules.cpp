#include "curation/filter/rules.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/near_names.h"
#include "base/printable.h"
#include "base/require.h"
#include "base/text.h"

namespace tokenmill::filter {

constexpr std::array<Rule, kScoreCount> kRules = [] {
  using enum RuleSet;
  return std::to_array<Rule>({
      {gopher_repetition, "dup_para_frac", {}, {0.3, "dup_para_frac"}},
      {gopher_repetition, "dup_para_char_frac", {}, {0.2, "dup_para_char_frac"}},
      {gopher_repetition, "dup_line_frac", {}, {0.3, "dup_line_frac"}},
      {gopher_repetition, "dup_line_char_frac", {}, {0.2, "dup_line_char_frac"}},
      {gopher_repetition, "top_2_gram", {}, {0.2, "top_2_gram"}},
      {gopher_repetition, "top_3_gram", {}, {0.18, "top_3_gram"}},
      {gopher_repetition, "top_4_gram", {}, {0.16, "top_4_gram"}},
      {gopher_repetition, "dup_5_grams", {}, {0.15, "duplicated_5_n_grams"}},
      {gopher_repetition, "dup_6_grams", {}, {0.14, "duplicated_6_n_grams"}},
      {gopher_repetition, "dup_7_grams", {}, {0.13, "duplicated_7_n_grams"}},
      {gopher_repetition, "dup_8_grams", {}, {0.12, "duplicated_8_n_grams"}},
      {gopher_repetition, "dup_9_grams", {}, {0.11, "duplicated_9_n_grams"}},
      {gopher_repetition, "dup_10_grams", {}, {0.1, "duplicated_10_n_grams"}},
      {gopher_quality, "doc_words", {50, "gopher_short_doc"}, {100'000, "gopher_long_doc"}},
      {gopher_quality,
       "avg_word_length",
       {3, "gopher_below_avg_threshold"},
       {10, "gopher_above_avg_threshold"}},
      {gopher_quality, "hash_word_ratio", {}, {0.1, "gopher_too_many_hashes"}},
      {gopher_quality, "ellipsis_word_ratio", {}, {0.1, "gopher_too_many_ellipsis"}},
      {gopher_quality, "bullet_lines_ratio", {}, {0.9, "gopher_too_many_bullets"}},
      {gopher_quality, "ellipsis_lines_ratio", {}, {0.3, "gopher_too_many_end_ellipsis"}},
      {gopher_quality, "alpha_words_ratio", {0.8, "gopher_below_alpha_threshold"}, {}},
      {gopher_quality, "stop_words", {2, "gopher_enough_stop_words"}, {}},
      {c4, "lorem_ipsum_lines", {}, {0, "lorem_ipsum"}},
      {c4, "curly_bracket_lines", {}, {0, "curly_bracket"}},
      {c4, "num_sentences", {5, "too_few_sentences"}, {}},
      {fineweb, "line_punct_ratio", {0.12, "line_punct_ratio"}, {}},
      {fineweb, "short_line_ratio", {}, {0.67, "short_line_ratio"}},
      {fineweb, "char_dup_ratio", {}, {0.01, "char_dup_ratio"}},
      {fineweb, "new_line_ratio", {}, {0.3, "list_ratio"}},
  });
}();

namespace {

/// A value that users may set.
struct Knob {
  std::string name;
  RuleSet set;
  double* value;
  /// What "off" stands for.
  double off;
  bool is_switch = false;
};

std::vector<Knob> knobs_of(Settings& settings) {
  using enum RuleSet;
  std::vector<Knob> knobs{{"max_word_length", c4, &settings.max_word_length, kUnlimited},
                          {"min_words_per_line", c4, &settings.min_words_per_line, 0},
                          {"remove_citations", c4, &settings.remove_citations, 0, true},
                          {"filter_no_terminal_punct", c4, &settings.filter_no_terminal_punct, 0, true},
                          {"filter_javascript", c4, &settings.filter_javascript, 0, true},
                          {"filter_policy", c4, &settings.filter_policy, 0, true},
                          {"short_line_length", fineweb, &settings.short_line_length, 0}};
  for (std::size_t i = 0; i < kScoreCount; ++i) {
    const auto& [set, name, min, max] = kRules[i];
    if (!min.reason.empty()) knobs.push_back({"min_" + std::string(name), set, &settings.min[i], 0});
    if (!max.reason.empty()) knobs.push_back({"max_" + std::string(name), set, &settings.max[i], kUnlimited});
  }
  return knobs;
}

double parse_knob(const Knob& knob, const std::string& text) {
  const std::string word = ascii_lower(text);
  const std::string start = "‹--thresholds›: " + knob.name + " is ";
  if (word == "off" || word == "false") return knob.off;
  if (knob.is_switch) {
    require(word == "on" || word == "true", start + "on or off, not " + quote(text));
    return 1;
  }
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  require(error == std::errc() && end == text.data() + text.size() && std::isfinite(number) && number >= 0,
          start + "a number from 0 up, or off, not " + quote(text));
  return number;
}

}  // namespace

Settings::Settings(std::span<const std::string> set_names, const Thresholds& thresholds) {
  const std::vector<std::string> known(kRuleSetNames.begin(), kRuleSetNames.end());
  for (const std::string& name : set_names) {
    const auto found = std::ranges::find(known, name);
    require(found != known.end(), "‹--rules›: " + quote(name) + " is none of " + quote_list(known));
    const auto set = static_cast<RuleSet>(found - known.begin());
    require(!has(set), "‹--rules› names " + name + " twice");
    sets.push_back(set);
  }
  for (std::size_t i = 0; i < kScoreCount; ++i) {
    min[i] = kRules[i].min.threshold;
    max[i] = kRules[i].max.reason.empty() ? kUnlimited : kRules[i].max.threshold;
  }
  // FineWeb's recipe has its rule on the share of such lines in place of this one.
  if (has(RuleSet::fineweb)) filter_no_terminal_punct = 0;

  const std::vector<Knob> knobs = knobs_of(*this);
  std::vector<std::string> names;
  std::vector<double> defaults;
  for (const Knob& knob : knobs) {
    names.push_back(knob.name);
    defaults.push_back(*knob.value);
  }
  for (const auto& [name, text] : thresholds) {
    const auto knob = std::ranges::find(knobs, name, &Knob::name);
    require(knob != knobs.end(), "‹--thresholds›: there is no " + quote(name) + suggest(name, names));
    require(has(knob->set), "‹--thresholds›: " + name + " belongs to " +
                                known[static_cast<std::size_t>(knob->set)] +
                                ", which is not among ‹--rules›");
    *knob->value = parse_knob(*knob, text);
  }
  for (std::size_t i = 0; i < kScoreCount; ++i) {
    const std::string name(kRules[i].name);
    require(min[i] <= max[i], "‹--thresholds›: min_" + name + " is above max_" + name);
  }
  for (std::size_t i = 0; i < knobs.size(); ++i) {
    const double value = *knobs[i].value;
    if (value != defaults[i]) changes_.set(names[i], value == kUnlimited ? Json("off") : Json(value));
  }
}

bool Settings::has(RuleSet set) const { return std::ranges::find(sets, set) != sets.end(); }

Json Settings::to_json() const {
  Json names = Json::array();
  for (const RuleSet set : sets) names.push_back(kRuleSetNames[static_cast<std::size_t>(set)]);
  return Json::object({{"rules", names}, {"thresholds", changes_}});
}

}  // namespace tokenmill::filter
