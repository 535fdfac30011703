#include "curation/decontaminate/item_index.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace tokenmill::curation {

template <typename Visit>
void ItemIndex::Filter::for_each_candidate(std::span<const std::uint64_t> hashes, Visit visit) const {
  // A large set's filter is not in the processor's cache.
  constexpr std::size_t kAhead = 16;
  const std::uint64_t* const words = words_.data();
  const unsigned shift = shift_;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    __builtin_prefetch(words + (hashes[std::min(i + kAhead, hashes.size() - 1)] >> shift));
    if ((bits_of(hashes[i]) & ~words[hashes[i] >> shift]) == 0) [[unlikely]]
      visit(i);
  }
}

const ItemIndex::Text& ItemIndex::text_at(std::uint32_t word) const {
  return *std::ranges::upper_bound(texts_, word, {}, &Text::end);
}

std::span<const ItemIndex::Place> ItemIndex::places_of(std::uint32_t phrase) const {
  return {places_.data() + first_places_[phrase], places_.data() + first_places_[phrase + 1]};
}

void ItemIndex::flag(const Place& place, std::uint8_t flags) {
  if (flags == 0) return;
  for (std::uint8_t& word : std::span(word_flags_).subspan(place.begin, place.words)) word |= flags;
}

void ItemIndex::split(std::string_view text, Words::Spans spans, Words& words) const {
  by_letter_ ? words.split_bytes(ascii_lower(text)) : words.split(text, spans);
}

void ItemIndex::look_up(std::uint64_t hash, std::size_t first, std::size_t end, RowPhrases& row) const {
  const auto found = std::ranges::lower_bound(hashes_, hash);
  if (found != hashes_.end() && *found == hash)
    row.hits.push_back({static_cast<std::uint32_t>(found - hashes_.begin()), first, end});
}

void ItemIndex::find(std::string_view text, Words::Spans spans, RowPhrases& row) const {
  row.hits.clear();
  split(text, spans, row.words);
  row.words.ngrams(ngram_, row.ngrams);
  ngram_filter_.for_each_candidate(row.ngrams.span(), [&](std::size_t first) {
    look_up(row.ngrams[first], first, row.words.ngram_end(first, ngram_), row);
  });
  if (has_short_) {
    const std::span<const std::uint64_t> words = row.words.hashes();
    row.words.ngrams(kMinMainWords, row.ngrams);
    start_filter_.for_each_candidate(row.ngrams.span(), [&](std::size_t first) {
      std::size_t weight = 0;
      for (std::size_t end = first + 1; end <= words.size(); ++end) {
        weight += weight_of(words[end - 1]);
        if (weight >= ngram_ * kWordWeight) break;
        if (weight >= kMinMainWords * kWordWeight)
          look_up(hash_of_words(words.subspan(first, end - first)), first, end, row);
      }
    });
  }
  std::ranges::sort(row.hits, {}, [](const auto& hit) { return std::pair(hit.phrase, hit.first); });
  row.hits.erase(std::ranges::unique(row.hits, {}, &RowPhrases::Hit::phrase).begin(), row.hits.end());
}

void ItemIndex::mark_frequent(std::uint32_t phrase) {
  is_frequent_.at(phrase) = true;
  for (const Place& place : places_of(phrase)) flag(place, kInManyRows);
}

std::vector<bool> ItemIndex::find_common_items() const {
  std::vector<bool> is_common(is_looked_for_.size());
  for (const Text& text : texts_) {
    const auto flags = std::span(word_flags_).subspan(text.begin, text.end - text.begin);
    const auto common = static_cast<std::size_t>(std::ranges::count_if(
        flags, [](std::uint8_t word) { return (word & (kInManyRows | kInManyItems)) == kInManyRows; }));
    if (5 * common >= 4 * flags.size()) is_common[text.item] = true;
  }
  return is_common;
}

std::vector<Overlap> ItemIndex::overlaps(const RowPhrases& row, double min_share) const {
  struct Shared {
    const Place* place;
    const RowPhrases::Hit* hit;
  };
  std::vector<Shared> shared;
  for (const RowPhrases::Hit& hit : row.hits) {
    for (const Place& place : places_of(hit.phrase)) shared.push_back({&place, &hit});
  }
  std::ranges::sort(shared, {},
                    [](const Shared& one) { return std::pair(one.place->begin, one.place->words); });

  std::vector<Overlap> found;
  for (auto next = shared.begin(); next != shared.end();) {
    const Text& text = text_at(next->place->begin);
    Overlap overlap{text.item, text.field, 0, next->hit->first, next->hit->end};
    // The weight of the shared words: all, those that not most items have, those of few items, and the rare.
    std::size_t all = 0;
    std::size_t counted = 0;
    std::size_t own = 0;
    std::size_t rare = 0;
    bool has_short_text = false;
    for (std::uint32_t word = text.begin; next != shared.end() && next->place->begin < text.end; ++next) {
      const auto& [place, hit] = *next;
      for (word = std::max(word, place->begin); word < place->begin + place->words; ++word) {
        const std::uint8_t flags = word_flags_[word];
        const unsigned weight = flags & kWeightBits;
        all += weight;
        counted += (flags & kInMostItems) == 0 ? weight : 0;
        own += (flags & kInManyItems) == 0 ? weight : 0;
        rare += (flags & (kInManyItems | kInManyRows)) == 0 ? weight : 0;
      }
      has_short_text |=
          place->is_short &&
          (!is_frequent_[hit->phrase] ||
           ((text.is_question || (text.is_main && text.own_weight >= kMinOtherWords * kWordWeight)) &&
            5 * own >= 4 * std::size_t{text.own_weight}));
      if (hit->first <= overlap.end && hit->end > overlap.end) overlap.end = hit->end;
    }
    // An n-gram that is mostly a stock phrase would be found wherever its last word happens to follow that.
    const std::size_t whole = ngram_ * kWordWeight;
    const bool has_rare_phrase = all >= whole && 2 * rare >= whole;
    const bool has_most_of_text = all >= whole && (text.is_main ? 2 * own >= whole : own >= 2 * whole) &&
                                  5 * own >= 4 * std::size_t{text.own_weight};
    if (!has_short_text && !has_rare_phrase && !has_most_of_text && counted < kWordsOfNoPhrase * kWordWeight)
      continue;
    if (static_cast<double>(counted) < min_share * text.counted_weight) continue;
    overlap.words = all / kWordWeight;
    if (found.empty() || found.back().item != text.item) {
      found.push_back(overlap);
    } else if (overlap.words > found.back().words) {
      found.back() = overlap;
    }
  }
  return found;
}

}  // namespace tokenmill::curation
