#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "base/function_ref.h"
#include "base/json.h"

namespace tokenmill {

using OnRange = FunctionRef<void(std::size_t begin, std::size_t end)>;

/// Something to search text for.
class Pattern {
 public:
  Pattern() = default;
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  virtual ~Pattern() = default;

  /// Reports the matches in non-empty text from left to right. They may be empty, and never overlap.
  virtual void find_all(std::string_view text, OnRange on_match) const = 0;

  /// The regex, if this is one and means the same in Oniguruma's syntax.
  virtual std::string_view regex() const { return {}; }
  /// The one string that this matches, if there is just one.
  virtual std::string_view literal() const { return {}; }
  /// Whether each match is one character, whatever stands around it.
  virtual bool matches_single_characters() const { return false; }
  /// The same, or runs of characters of one kind.
  virtual bool goes_by_character() const { return matches_single_characters(); }
};

using PatternPtr = std::shared_ptr<const Pattern>;

/// The empty string matches before and after every character.
PatternPtr literal_pattern(std::string text);

/// Matches single characters.
PatternPtr character_pattern(bool (*test)(char32_t));

/// Matches runs of characters of one kind, for any kind but 0.
PatternPtr run_pattern(int (*kind_of)(char32_t));

/// In Oniguruma's syntax.
PatternPtr regex_pattern(std::string_view regex);

/// From {"String": text}, {"Regex": regex} or {"Regex": {"pattern": regex, "syntax": name}}.
PatternPtr parse_pattern(const Json& json);

}  // namespace tokenmill
