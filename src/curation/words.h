#pragma once
// The words by which texts are matched. A word is a run of letters, marks and digits, compared in lower case
// and in its compatibility decomposition. In scripts without spaces, each character stands for a part of one.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/buffer.h"

namespace tokenmill {

/// Raise it with any change to the words of a text or to their hashes. It belongs in an operation's options.
inline constexpr int kWordsRevision = 1;

/// The weight of a whole word. Han and kana have half of it, and Thai, Lao, Khmer and Burmese a quarter.
inline constexpr unsigned kWordWeight = 4;

/// A word's hash holds its weight in its two lowest bits.
constexpr unsigned weight_of(std::uint64_t word) { return kWordWeight >> (word & 3); }

/// Bytes of the text.
struct WordSpan {
  std::size_t begin;
  std::size_t end;
};

/// The words of one text at a time. Keep one for each thread, since it reuses its memory.
class Words {
 public:
  enum class Spans : bool { no, yes };

  /// Replaces the words. Bytes that are not UTF-8 part words, as punctuation does.
  void split(std::string_view text, Spans spans = Spans::no);
  /// Takes each byte for a whole word, as for the residues of a protein. It gives no spans.
  void split_bytes(std::string_view text);

  std::span<const std::uint64_t> hashes() const noexcept { return hashes_.span(); }
  /// One for each word, if they were asked for.
  std::span<const WordSpan> spans() const noexcept { return spans_.span(); }
  /// The sum of the words' weights.
  std::uint64_t weight() const noexcept { return hashes_.size() * kWordWeight - missing_weight_; }

  /// Replaces `out` with the hashes of the n-grams. Number i is of the shortest run that starts at word i and
  /// weighs `n` whole words, so a lighter text has none. Their high bits are the best mixed.
  void ngrams(std::size_t n, Buffer<std::uint64_t>& out) const;
  /// The end of that run, for an n-gram that exists.
  std::size_t ngram_end(std::size_t first, std::size_t n) const;

 private:
  void split_run(std::string_view text, std::size_t begin, std::size_t end);
  void add_folded(std::size_t begin, std::size_t end, unsigned weight_bits);

  Buffer<std::uint64_t> hashes_;
  Buffer<WordSpan> spans_;
  Buffer<char> folded_;
  std::uint64_t missing_weight_ = 0;
  bool keeps_spans_ = false;
};

/// The hash of a run of words, as Words::ngrams() gives it.
std::uint64_t hash_of_words(std::span<const std::uint64_t> words);

}  // namespace tokenmill
