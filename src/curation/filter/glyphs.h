#pragma once
// Where a chunk of text without white space is cut into words.

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/buffer.h"
#include "curation/filter/characters.h"

namespace tokenmill::filter {

/// A character with its classes.
struct Glyph {
  enum Kind : std::uint8_t {
    space = 1,
    lower = 2,
    upper = 4,
    /// Letters without case, and marks, are both lower and upper.
    letter = lower | upper,
    digit = 8,
    punctuation = 16,
    /// It comes off either end of a chunk.
    loose = 32,
    currency = 64,
    /// It stands alone wherever it is.
    picture = 128,
  };

  char32_t value : 24;
  unsigned kinds : 8;
  /// Its first byte in the text.
  std::uint32_t at;

  bool is(unsigned any) const { return (kinds & any) != 0; }
};

unsigned kinds_of(char32_t c);

/// Makes glyphs, from a table where it can.
class GlyphReader {
 public:
  GlyphReader();
  Glyph operator()(char32_t c, std::size_t at) const {
    return {c, c < kTabled ? kinds_[c] : kinds_of(c), static_cast<std::uint32_t>(at)};
  }

 private:
  static constexpr char32_t kTabled = 0x10000;
  const std::uint8_t* kinds_;
};

/// Whether a word of this length can be among those that keep their period.
constexpr bool may_be_abbreviated(std::size_t length, bool is_capitalized) {
  return length <= (is_capitalized ? 5 : 2);
}

/// Appends the end of each word. A space must follow the chunk in memory.
void cut_chunk(std::span<const Glyph> chunk, Script script, Buffer<const Glyph*>& ends);

}  // namespace tokenmill::filter
