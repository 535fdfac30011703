#pragma once

#include <optional>
#include <string_view>

namespace tokenmill {

/// How one family of split patterns differs from the others. All of them cut text into runs of letters,
/// digits, "other" characters and whitespace, and leave the last whitespace character to the text after it.
struct SplitRules {
  enum class Contractions { none, lower_case, any_case, word_suffix };
  /// The one character that may stand before a word.
  enum class Lead { space, any, ascii_punctuation };
  enum class Word { letters, letters_and_marks, upper_then_lower };
  /// Characters that an earlier split isolates, so that their neighbours see the end of the text.
  enum class Fence { none, numerals, numbers_and_cjk };

  Contractions contractions = Contractions::any_case;
  Lead lead = Lead::any;
  Word word = Word::letters;
  /// 0 takes the whole run, and a space before it.
  unsigned max_digits = 3;
  Fence fence = Fence::none;
  /// An "other" run takes the line ends after it, and whitespace is cut after its last line end.
  bool line_ends = true;
  bool slashes_as_line_ends = false;
  bool keeps_final_whitespace = false;
  /// A piece that starts with a Han character takes the whole run of them, and no word has one.
  bool han_runs = false;
};

namespace patterns {

inline constexpr std::string_view kGpt2 =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kLlama3 =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
/// tiktoken's own pattern for cl100k_base, in Oniguruma's syntax.
inline constexpr std::string_view kCl100k =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s+\z|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kQwen2 =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kQwen35 =
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kO200k =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kTekken =
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|)"
    R"(\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
inline constexpr std::string_view kKimi =
    R"([\p{Han}]+|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"([^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]+[\p{Ll}\p{Lm}\p{Lo}\p{M}&&[^\p{Han}]]*)"
    R"((?i:'s|'t|'re|'ve|'m|'ll|'d)?|)"
    R"(\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
/// DeepSeek V3 splits three times, in this order.
inline constexpr std::string_view kDeepSeekV3[] = {R"(\p{N}{1,3})",
                                                   "[\u4E00-\u9FA5\u3040-\u309F\u30A0-\u30FF]+",
                                                   R"re([!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^)re"
                                                   "\r\n"
                                                   R"(\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+[)"
                                                   "\r\n]*|\\s*[\r\n]+|"
                                                   R"(\s+(?!\S)|\s+)"};

}  // namespace patterns

/// The rules of a pattern above, known by its exact text. A near miss is never taken for a family.
std::optional<SplitRules> rules_for_pattern(std::string_view pattern);

/// Single digits are isolated first, then GPT-2's pattern applies (SmolLM, StarCoder).
SplitRules smollm_rules();
SplitRules deepseek_v3_rules();

}  // namespace tokenmill
