#include "tokenizer/scanner/split_rules.h"

namespace tokenmill {
namespace {

using Contractions = SplitRules::Contractions;
using Word = SplitRules::Word;

constexpr SplitRules kGpt2Rules{.contractions = Contractions::lower_case,
                                .lead = SplitRules::Lead::space,
                                .max_digits = 0,
                                .line_ends = false};

}  // namespace

std::optional<SplitRules> rules_for_pattern(std::string_view pattern) {
  if (pattern == patterns::kGpt2) return kGpt2Rules;
  if (pattern == patterns::kLlama3) return SplitRules{};
  if (pattern == patterns::kCl100k) return SplitRules{.keeps_final_whitespace = true};
  if (pattern == patterns::kQwen2) return SplitRules{.max_digits = 1};
  if (pattern == patterns::kQwen35) return SplitRules{.word = Word::letters_and_marks, .max_digits = 1};
  if (pattern == patterns::kO200k) {
    return SplitRules{.contractions = Contractions::word_suffix,
                      .word = Word::upper_then_lower,
                      .slashes_as_line_ends = true};
  }
  if (pattern == patterns::kTekken) {
    return SplitRules{.contractions = Contractions::none,
                      .word = Word::upper_then_lower,
                      .max_digits = 1,
                      .slashes_as_line_ends = true};
  }
  if (pattern == patterns::kKimi)
    return SplitRules{
        .contractions = Contractions::word_suffix, .word = Word::upper_then_lower, .han_runs = true};
  return std::nullopt;
}

SplitRules smollm_rules() {
  SplitRules rules = kGpt2Rules;
  rules.max_digits = 1;
  rules.fence = SplitRules::Fence::numerals;
  return rules;
}

SplitRules deepseek_v3_rules() {
  return {.contractions = Contractions::none,
          .lead = SplitRules::Lead::ascii_punctuation,
          .word = Word::letters_and_marks,
          .fence = SplitRules::Fence::numbers_and_cjk};
}

}  // namespace tokenmill
