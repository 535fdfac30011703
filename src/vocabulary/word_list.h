#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "vocabulary/piece_counts.h"
#include "vocabulary/text_sample.h"
#include "vocabulary/word_splitter.h"

namespace tokenmill::vocabulary {

struct Word {
  std::string_view text;
  std::uint64_t count;
};

/// The words to learn from, with those of equal count together. One may be listed twice, and then has the
/// sum.
struct WordList {
  /// Takes all words if learning from them fits in `budget` bytes. Otherwise it takes the most frequent ones
  /// that do if `may_drop`, or else throws Error.
  WordList(PieceCounts& counts, const WordSplitter& splitter, std::uint64_t budget, bool may_drop,
           const std::function<void()>& poll);

  /// As they would be if the text lacked the sample. The texts are still this list's.
  std::vector<Word> without(const TextSample& sample, const WordSplitter& splitter) const;

  std::vector<Word> words;
  Buffer<char> texts;
  /// What this list and the learning take together.
  std::uint64_t memory = 0;
  std::uint64_t distinct = 0;
  /// How many of those are left out, since their count is below `min_count`.
  std::uint64_t dropped = 0;
  std::uint64_t min_count = 1;
};

}  // namespace tokenmill::vocabulary
