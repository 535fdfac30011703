#pragma once

#include <array>

#include "simd/byte_classes.h"
#include "tokenizer/scanner/scanner.h"

namespace tokenmill {

/// Where text may be cut without changing its ids, judged by the two bytes around the cut.
struct WordCuts {
  /// A cut goes before each separator, unless it follows a byte of `glue`.
  simd::ByteSet separators;
  simd::ByteSet glue;
  /// A cut also goes between an ASCII letter and any of these, on either side. It keeps the variants of a
  /// word with a comma or a bracket from flooding the cache.
  simd::ByteSet loners;
};

/// Cuts text into words for tokenizers without a known pattern: SentencePiece's, BERT's and the like.
class WordScanner final : public Scanner {
 public:
  explicit WordScanner(const WordCuts& cuts, simd::Isa isa = simd::active_isa());

  void scan(Window& window, bool holds_end) const override;
  std::size_t piece_end(std::string_view text, std::size_t at) const override;

 private:
  enum Set { kSeparators, kGlue, kLoners, kLetters, kSetCount };

  std::array<simd::ByteSet, kSetCount> sets_;
  const simd::ByteClassKernels* kernels_;
};

}  // namespace tokenmill
