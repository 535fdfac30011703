#pragma once

#include <cstdint>
#include <string_view>

namespace tokenmill::unicode {

inline constexpr char32_t kCodePointLimit = 0x110000;

// clang-format off
/// General categories as the reference's regexes see them (Unicode 16.0).
enum class Category : std::uint8_t {
  Cn, Lu, Ll, Lt, Lm, Lo, Mn, Mc, Me, Nd, Nl, No, Pc, Pd, Ps, Pe, Pi, Pf, Po, Sm, Sc, Sk, So, Zs, Zl, Zp, Cc, Cf, Co
};
inline constexpr std::string_view kCategoryNames[] = {
    "cn", "lu", "ll", "lt", "lm", "lo", "mn", "mc", "me", "nd", "nl", "no", "pc", "pd", "ps",
    "pe", "pi", "pf", "po", "sm", "sc", "sk", "so", "zs", "zl", "zp", "cc", "cf", "co"};

enum class GraphemeClass : std::uint8_t {
  other, cr, lf, control, extend, conjunct_extend, linker, zwj, regional_indicator, prepend, spacing_mark,
  l, v, t, lv, lvt, pictographic, consonant
};
// clang-format on

/// Each follows the Unicode version of the reference's own test, so they don't always agree with Category.
enum class Flag : std::uint8_t {
  whitespace,
  numeric,
  word,
  bert_control,
  bert_punctuation,
  bert_mark,
  combining_mark,
  has_lowercase,
  changes_in_nfd,
  changes_in_nfkd,
  changes_in_nfc,
  changes_in_nfkc,
  composes_backward,
};

struct Properties {
  std::uint32_t bits;

  Category category() const { return static_cast<Category>(bits & 31); }
  bool has(Flag flag) const { return (bits >> (5 + static_cast<int>(flag)) & 1) != 0; }
  GraphemeClass grapheme_class() const { return static_cast<GraphemeClass>(bits >> 19 & 31); }
  unsigned combining_class() const { return bits >> 24; }
};

Properties properties(char32_t c);

inline bool has(char32_t c, Flag flag) { return properties(c).has(flag); }

/// The first code point after `c` whose properties may differ from those of `c`.
char32_t end_of_run(char32_t c);

/// Equal for characters that the UnicodeScripts pre-tokenizer keeps together; 0 for those that join any.
unsigned script_group(char32_t c);

}  // namespace tokenmill::unicode
