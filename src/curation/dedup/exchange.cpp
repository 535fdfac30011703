#include "curation/dedup/exchange.h"

#include <algorithm>

#include "base/scratch.h"

namespace tokenmill::curation {
namespace {

/// Four new words in a row make five new pairs. Edits here and there make two each.
constexpr std::size_t kMinNewQuestion = 5;
/// In an answer of at most so many different words, each one counts.
constexpr std::size_t kMaxShortAnswer = 30;

void make_set(std::vector<std::uint64_t>& hashes) {
  std::ranges::sort(hashes);
  hashes.erase(std::ranges::unique(hashes).begin(), hashes.end());
}

std::size_t count_shared(const std::vector<std::uint64_t>& one, const std::vector<std::uint64_t>& other) {
  return std::ranges::count_if(one,
                               [&](std::uint64_t word) { return std::ranges::binary_search(other, word); });
}

}  // namespace

Exchange::Exchange(std::string_view text, std::span<const std::string> answers, Words& words) {
  if (answers.empty()) return;
  Scratch<std::uint64_t> pairs;
  for (const std::string& answer : answers) {
    words.split(answer);
    make_set(answers_.emplace_back(words.hashes().begin(), words.hashes().end()));
    words.ngrams(2, *pairs);
    answer_pairs_.insert(answer_pairs_.end(), pairs->begin(), pairs->end());
  }
  make_set(answer_pairs_);
  words.split(text);
  words.ngrams(2, *pairs);
  pairs_.assign(pairs->begin(), pairs->end());
  make_set(all_pairs_ = pairs_);
}

std::size_t Exchange::longest_new_run(const Exchange& other) const {
  std::size_t longest = 0;
  std::size_t run = 0;
  for (const std::uint64_t pair : pairs_) {
    const bool is_known =
        std::ranges::binary_search(other.all_pairs_, pair) || std::ranges::binary_search(answer_pairs_, pair);
    run = is_known ? 0 : run + 1;
    longest = std::max(longest, run);
  }
  return longest;
}

bool Exchange::differs_from(const Exchange& other) const {
  if (!exists() || !other.exists()) return false;
  const std::size_t new_run = std::max(longest_new_run(other), other.longest_new_run(*this));
  if (new_run >= kMinNewQuestion) return true;
  for (std::size_t i = 0; i < std::min(answers_.size(), other.answers_.size()); ++i) {
    const Hashes& own = answers_[i];
    const Hashes& theirs = other.answers_[i];
    if (3 * count_shared(own, theirs) < own.size() + theirs.size()) return true;
    if (new_run != 0 && own.size() <= kMaxShortAnswer && own != theirs) return true;
  }
  // The same two answers, with the other one preferred.
  return answers_.size() == 2 && other.answers_.size() == 2 &&
         count_shared(answers_[0], other.answers_[1]) + count_shared(answers_[1], other.answers_[0]) >
             count_shared(answers_[0], other.answers_[0]) + count_shared(answers_[1], other.answers_[1]);
}

}  // namespace tokenmill::curation
