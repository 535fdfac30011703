#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "tokenmill/tokenizer.h"
#include "vocabulary/word_splitter.h"

namespace tokenmill::vocabulary {

/// The passages of a text with the lowest hashes, up to a size. So it is the same in whatever order they
/// come, and has either all copies of a passage or none.
class TextSample {
 public:
  struct Passage {
    std::string text;
    std::uint64_t copies = 0;
    /// Whether it was cut out of a longer document.
    bool is_part = false;
  };

  /// A document is one passage, unless it is longer than `passage_bytes`.
  TextSample(std::uint64_t max_bytes, std::size_t passage_bytes)
      : max_bytes_(max_bytes), passage_bytes_(passage_bytes) {}

  /// Threads may call it at once.
  void offer(std::string_view document);

  /// Gives up the parts of documents that are largely one word. Such a word may go on beyond the cut, and a
  /// training cannot do without just a part of it.
  void drop_cut_words(const WordSplitter& splitter);

  /// Leaves a twentieth of the text that was offered, or else one passage that is at most half of it.
  void keep_small_share(std::uint64_t offered_bytes);

  const std::map<std::uint64_t, Passage>& passages() const { return passages_; }
  /// These count each passage once.
  std::uint64_t bytes() const;
  std::uint64_t tokens(const Tokenizer& tokenizer) const;

 private:
  void offer_passage(std::string_view text, bool is_part);

  std::uint64_t max_bytes_;
  std::size_t passage_bytes_;
  std::mutex mutex_;
  std::map<std::uint64_t, Passage> passages_;
  std::uint64_t memory_ = 0;
  /// The lowest hash that has been given up.
  std::atomic<std::uint64_t> too_high_ = UINT64_MAX;
};

}  // namespace tokenmill::vocabulary
