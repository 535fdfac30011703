#include "vocabulary/text_sample.h"

#include <algorithm>
#include <iterator>

#include "base/hash.h"
#include "base/utf8.h"
#include "tokenizer/engine.h"

namespace tokenmill::vocabulary {
namespace {

/// A node of the map, beside its text.
constexpr std::size_t kPassageOverhead = 96;

}  // namespace

void TextSample::offer(std::string_view document) {
  const bool is_cut = document.size() > passage_bytes_;
  while (document.size() > passage_bytes_) {
    std::size_t end = document.rfind(' ', passage_bytes_);
    if (end == std::string_view::npos || end < passage_bytes_ / 2)
      end = utf8::previous(document, passage_bytes_);
    offer_passage(document.substr(0, end), true);
    document.remove_prefix(end);
  }
  offer_passage(document, is_cut);
}

void TextSample::offer_passage(std::string_view text, bool is_part) {
  const std::uint64_t hash = hash64(text);
  if (hash >= too_high_.load(std::memory_order_relaxed)) return;
  const std::lock_guard lock(mutex_);
  if (hash >= too_high_) return;
  Passage& passage = passages_[hash];
  passage.is_part |= is_part;
  if (passage.copies++ != 0) return;
  passage.text = text;
  memory_ += text.size() + kPassageOverhead;
  while (memory_ > max_bytes_) {
    const auto last = std::prev(passages_.end());
    too_high_ = last->first;
    memory_ -= last->second.text.size() + kPassageOverhead;
    passages_.erase(last);
  }
}

void TextSample::drop_cut_words(const WordSplitter& splitter) {
  std::erase_if(passages_, [&](const auto& entry) {
    const Passage& passage = entry.second;
    if (!passage.is_part) return false;
    std::size_t longest = 0;
    splitter.split(passage.text, [&](std::string_view word) { longest = std::max(longest, word.size()); });
    return longest > passage.text.size() / 10;
  });
}

void TextSample::keep_small_share(std::uint64_t offered_bytes) {
  std::uint64_t kept = 0;
  std::erase_if(passages_, [&](const auto& entry) {
    const std::uint64_t size = entry.second.text.size() * entry.second.copies;
    const bool fits = kept + size <= offered_bytes / (kept == 0 ? 2 : 20);
    kept += fits ? size : 0;
    return !fits;
  });
}

std::uint64_t TextSample::bytes() const {
  std::uint64_t total = 0;
  for (const auto& [hash, passage] : passages_) total += passage.text.size();
  return total;
}

std::uint64_t TextSample::tokens(const Tokenizer& tokenizer) const {
  std::uint64_t total = 0;
  Buffer<TokenId> ids;
  for (const auto& [hash, passage] : passages_) {
    ids.clear();
    tokenizer.engine().encode(passage.text, ids, {.split_special_tokens = tokenizer.splits_special_tokens()});
    total += ids.size();
  }
  return total;
}

}  // namespace tokenmill::vocabulary
