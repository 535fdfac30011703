#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "base/function_ref.h"
#include "tokenizer/models/unigram.h"
#include "tokenizer/scanner/word_scanner.h"

namespace tokenmill {

class PieceStream;

/// Cuts the words of a Unigram model at punctuation that no token joins to a letter, so that "end," and
/// "(end" need no entries of their own in the cache. A word's rounded sums run on across such a cut, and can
/// decide between paths that all but tie. A part with such paths is cached as doubtful, and the text around
/// it is encoded again in whole words.
class WordParts {
 public:
  using EncodeWord = FunctionRef<void(std::string_view word, Buffer<TokenId>& ids)>;

  /// `marker_size` is that of what the steps put before any piece that starts without a separator.
  WordParts(const Unigram& model, const WordCuts& cuts, std::size_t marker_size);

  /// `uncached` gets the words that are too long, or that the cache would take for a later part.
  void add(std::string_view text, PieceStream& stream, EncodeWord uncached) const;

  /// Appends the ids of pieces from add(). `ends` say where each piece ends in `words`, which the steps made
  /// of them, and afterwards where it ends in the ids.
  void encode_all(std::span<const std::string_view> pieces, std::span<const std::string_view> words,
                  Buffer<TokenId>& ids, std::size_t* ends) const;

 private:
  bool is_later_part(std::string_view piece) const { return !separators_.contains(piece[0]); }

  const Unigram& model_;
  simd::ByteSet separators_;
  WordScanner words_;
  WordScanner parts_;
  std::size_t marker_size_;
};

}  // namespace tokenmill
