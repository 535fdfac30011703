// The repetition rules of Gopher (Rae et al., 2021, table A1).

#include <algorithm>
#include <bit>
#include <utility>

#include "curation/filter/copies.h"
#include "curation/filter/verdict.h"

namespace tokenmill::filter {
namespace {

/// Splits at each run of newlines that starts with `separator`.
void split_at_newlines(std::string_view text, std::string_view separator, Buffer<std::string_view>& pieces) {
  pieces.clear();
  for (std::size_t end = text.find(separator); end != text.npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(std::min(text.find_first_not_of('\n', end), text.size()));
  }
  pieces.push_back(text);
}

/// The n-grams of a document, for n = 2, 3 and so on. One can repeat only if both of its shorter n-grams do,
/// so each step looks at a fraction of those before.
class Ngrams {
 public:
  explicit Ngrams(std::span<const Word> words) : words_(words) {
    const std::size_t count = words.empty() ? 0 : words.size() - 1;
    starts_->resize(count);
    keys_->resize(count);
    for (std::uint32_t i = 0; i < count; ++i) {
      (*starts_)[i] = i;
      (*keys_)[i] = std::rotl(words[i].key * 0xD6E8FEB86659FD93, 31) + words[i + 1].key;
    }
    count_copies();
  }

  void lengthen() {
    std::uint32_t* const starts = starts_->data();
    const std::uint32_t* const firsts = firsts_->data();
    const std::uint32_t* const counts = counts_->data();
    std::size_t kept = 0;
    for (std::size_t i = 1; i < starts_->size(); ++i) {
      const bool may_repeat =
          (std::min(counts[firsts[i - 1]], counts[firsts[i]]) > 1) & (starts[i] == starts[i - 1] + 1);
      (*keys_)[kept] = std::uint64_t{firsts[i - 1]} << 32 | firsts[i];
      starts[kept] = starts[i - 1];
      kept += may_repeat ? 1 : 0;
    }
    starts_->resize(kept);
    keys_->resize(kept);
    ++n_;
    count_copies();
  }

  /// The characters, with spaces, of all copies of the commonest one. Of equals, the first counts.
  std::size_t top_characters() {
    if (words_.size() < n_) return 0;
    std::uint32_t most = 1;
    for (const std::uint32_t count : *counts_) most = std::max(most, count);
    const std::size_t start =
        most == 1 ? 0 : (*starts_)[std::ranges::find(*counts_, most) - counts_->begin()];
    return (characters_at(start) + n_ - 1) * most;
  }

  /// The characters, without spaces, of those that repeat an earlier one. The words of a copy are skipped.
  std::size_t repeated_characters() {
    Scratch<bool> seen;
    seen->resize(starts_->size());
    std::ranges::fill(*seen, false);
    std::size_t characters = 0;
    for (std::size_t i = 0, next = 0; i < starts_->size(); ++i) {
      const std::size_t start = (*starts_)[i];
      if (start < next || !std::exchange((*seen)[(*firsts_)[i]], true)) continue;
      characters += characters_at(start);
      next = start + n_;
    }
    return characters;
  }

 private:
  void count_copies() {
    find_firsts(keys_->span(), *firsts_);
    counts_->resize(keys_->size());
    std::ranges::fill(*counts_, 0);
    for (const std::uint32_t first : *firsts_) ++(*counts_)[first];
  }

  std::size_t characters_at(std::size_t start) const {
    std::size_t characters = 0;
    for (const Word& word : words_.subspan(start, n_)) characters += word.length;
    return characters;
  }

  std::span<const Word> words_;
  std::size_t n_ = 2;
  // For each n-gram that may repeat: its first word, its key, its first copy, and there the count of copies.
  Scratch<std::uint32_t> starts_;
  Scratch<std::uint64_t> keys_;
  Scratch<std::uint32_t> firsts_;
  Scratch<std::uint32_t> counts_;
};

}  // namespace

void Verdict::gopher_repetition(Document& document) {
  const std::size_t length = count_characters(document.text());
  Scratch<std::string_view> pieces;
  const auto ends_with_copies = [&](Score by_count, Score by_length) {
    const Copies copies = later_copies(pieces->span());
    return ends_with(by_count, copies.count, pieces->size()) ||
           ends_with(by_length, copies.characters, length);
  };
  split_at_newlines(strip(document.text()), "\n\n", *pieces);
  if (ends_with_copies(Score::dup_para_frac, Score::dup_para_char_frac)) return;
  split_at_newlines(document.text(), "\n", *pieces);
  if (ends_with_copies(Score::dup_line_frac, Score::dup_line_char_frac)) return;

  Ngrams ngrams(document.words());
  for (int n = 2; n <= 10; ++n) {
    if (n > 2) ngrams.lengthen();
    const auto score = static_cast<Score>(static_cast<int>(Score::top_2_gram) + n - 2);
    if (ends_with(score, n <= 4 ? ngrams.top_characters() : ngrams.repeated_characters(), length)) return;
  }
}

}  // namespace tokenmill::filter
