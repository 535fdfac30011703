#pragma once
// Each rule measures a score of a document, and holds it against thresholds.

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json.h"

namespace tokenmill::filter {

enum class RuleSet : std::uint8_t { gopher_repetition, gopher_quality, c4, fineweb };
inline constexpr std::array<std::string_view, 4> kRuleSetNames{"gopher-repetition", "gopher-quality", "c4",
                                                               "fineweb"};

// clang-format off
/// In the order of kRules.
enum class Score : std::uint8_t {
  dup_para_frac, dup_para_char_frac, dup_line_frac, dup_line_char_frac,
  top_2_gram, top_3_gram, top_4_gram, dup_5_grams, dup_6_grams, dup_7_grams, dup_8_grams, dup_9_grams, dup_10_grams,
  doc_words, avg_word_length, hash_word_ratio, ellipsis_word_ratio, bullet_lines_ratio, ellipsis_lines_ratio,
  alpha_words_ratio, stop_words,
  lorem_ipsum_lines, curly_bracket_lines, num_sentences,
  line_punct_ratio, short_line_ratio, char_dup_ratio, new_line_ratio,
};
// clang-format on
inline constexpr std::size_t kScoreCount = static_cast<std::size_t>(Score::new_line_ratio) + 1;

inline constexpr double kUnlimited = std::numeric_limits<double>::infinity();

struct Bound {
  double threshold = 0;
  /// As datatrove names it. Empty if the score has no such bound.
  std::string_view reason{};
};

struct Rule {
  RuleSet set;
  /// The score's column. Its thresholds are this with "min_" or "max_" in front.
  std::string_view name;
  Bound min;
  Bound max;
};

extern const std::array<Rule, kScoreCount> kRules;

/// Thresholds by name, as users give them. A value is a number, "on" or "off".
using Thresholds = std::vector<std::pair<std::string, std::string>>;

/// The chosen rule sets with all their settings.
struct Settings {
  /// Throws std::invalid_argument for an unknown name or value, or a threshold of a set that was not chosen.
  Settings(std::span<const std::string> set_names, const Thresholds& thresholds);

  bool has(RuleSet set) const;
  /// The sets, and each threshold that differs from its default.
  Json to_json() const;

  std::vector<RuleSet> sets;
  std::array<double, kScoreCount> min{};
  std::array<double, kScoreCount> max{};

  // These decide about lines. A switch is 0 or 1.
  double max_word_length = 1000;
  double min_words_per_line = 3;
  double remove_citations = 1;
  double filter_no_terminal_punct = 1;
  double filter_javascript = 1;
  double filter_policy = 1;
  double short_line_length = 30;

 private:
  Json changes_ = Json::object();
};

}  // namespace tokenmill::filter
