#pragma once
// A long instruction or passage outweighs the question that follows it, and the answer. So two training
// examples can be alike as texts, and still teach different things.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "curation/words.h"

namespace tokenmill::curation {

/// What a row asks, and what it trains as the answer.
class Exchange {
 public:
  /// `text` has the answers in it. A preference pair has two, and a document none. `words` is scratch space.
  Exchange(std::string_view text, std::span<const std::string> answers, Words& words);

  bool exists() const noexcept { return !answers_.empty(); }
  bool differs_from(const Exchange& other) const;

 private:
  /// Sorted, and each once.
  using Hashes = std::vector<std::uint64_t>;

  /// The most pairs of words in a row that this one's question has, and the other's text lacks.
  std::size_t longest_new_run(const Exchange& other) const;

  std::vector<Hashes> answers_;
  /// Of neighbouring words: all in their order, the same as a set, and those of the answers.
  std::vector<std::uint64_t> pairs_;
  Hashes all_pairs_;
  Hashes answer_pairs_;
};

}  // namespace tokenmill::curation
