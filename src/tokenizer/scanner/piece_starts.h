#pragma once

#include <span>

#include "tokenizer/scanner/bit_stream.h"
#include "tokenizer/scanner/piece_matcher.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// The ASCII classes, in the order of their masks. The last two exist only for cased words.
enum AsciiClass { kLetter, kDigit, kWhitespace, kLineEnd, kSpace, kSpecial, kUpper, kSlash, kClassCount };

struct Findings {
  Mask starts[Window::kBlocks + 1];
  /// Apostrophes that start a piece.
  Mask apostrophes[Window::kBlocks + 1];
  /// Spots around which `starts` may be wrong.
  Mask undecided[Window::kBlocks + 1];
  /// Which blocks hold any of those two.
  Mask blocks_with_apostrophes = 0;
  Mask undecided_blocks = 0;
};

/// Finds where a window's pieces start by bit algebra on its classes, of which `sets` has the ASCII members.
void find_starts(const Window& window, const PieceMatcher& matcher, std::span<const simd::ByteSet> sets,
                 simd::Isa isa, Findings& findings);

}  // namespace tokenmill
