#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "tokenizer/scanner/split_rules.h"

namespace tokenmill {

/// What a character is to a set of SplitRules. `unmatched` fits no branch of the pattern.
enum class CharKind : std::uint8_t {
  upper,
  lower,
  caseless,
  mark,
  other,
  number,
  space,
  line_end,
  unmatched,
  end
};

/// Applies SplitRules one character at a time. It decides what the scanner's bit algebra cannot, and is the
/// oracle for that algebra in the tests.
class PieceMatcher {
 public:
  explicit PieceMatcher(const SplitRules& rules);

  /// The end of the piece that starts at `at`.
  std::size_t piece_end(std::string_view text, std::size_t at) const;

  /// The size in bytes of the contraction at `at`, or 0.
  std::size_t contraction_size(std::string_view text, std::size_t at) const;

  CharKind kind(char32_t c) const { return c < kinds_.size() ? kinds_[c] : classify(c); }

  bool is_fenced_cjk(char32_t c) const {
    return rules_.fence == SplitRules::Fence::numbers_and_cjk &&
           ((c >= 0x4E00 && c <= 0x9FA5) || (c >= 0x3040 && c <= 0x30FF));
  }

  /// Whether it starts a run of Han characters, if it starts a piece. There is none before U+2E80.
  bool is_han(char32_t c) const { return rules_.han_runs && c >= 0x2E80 && is_in_han_script(c); }

  const SplitRules& rules() const { return rules_; }

 private:
  class Match;

  static bool is_in_han_script(char32_t c);
  CharKind classify(char32_t c) const;

  SplitRules rules_;
  std::vector<CharKind> kinds_;
};

}  // namespace tokenmill
