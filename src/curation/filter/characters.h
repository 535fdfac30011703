#pragma once
// What the rules need to know about characters. All texts are valid UTF-8.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tokenmill::filter {

enum class Script : std::uint8_t {
  latin,
  /// Any other with spaces between words.
  spaced,
  /// Chinese and Japanese: no spaces between words.
  han,
  /// Thai, Lao, Khmer, Burmese and Tibetan: no spaces between words, and no mark that a sentence must end in.
  thai,
};

constexpr bool has_spaces(Script script) { return script == Script::latin || script == Script::spaced; }

/// Of a letter or a mark.
Script script_of(char32_t c);

/// Latin, unless a third of the letters' bytes are of other scripts; then the commonest of those.
Script main_script(std::string_view text);

/// Whether it ends sentences, in any living script.
bool is_terminator(char32_t c);

std::size_t count_characters(std::string_view text);

// These strip what Python's str.strip() does.
std::string_view strip_front(std::string_view text);
std::string_view strip_back(std::string_view text);
inline std::string_view strip(std::string_view text) { return strip_front(strip_back(text)); }

}  // namespace tokenmill::filter
