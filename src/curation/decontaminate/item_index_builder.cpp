#include <algorithm>
#include <bit>
#include <cctype>
#include <numeric>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "base/require.h"
#include "base/text.h"
#include "curation/decontaminate/item_index.h"

namespace tokenmill::curation {
namespace {

/// A phrase of so many items is a stock phrase. One of more than kMaxItems, or of most items of its file, is
/// the set's own template and counts for nothing.
constexpr std::size_t kManyItems = 4;
constexpr std::size_t kMaxItems = 100;

/// As an address or an id, which other documents cite.
bool is_one_ascii_word(std::string_view text) {
  return std::ranges::all_of(trim(text), [](unsigned char c) { return c > ' ' && c < 0x80; });
}

bool asks(std::string_view field, std::string_view text) {
  return trim(text).ends_with('?') || trim(text).ends_with("？") || ascii_lower(field) == "question";
}

/// "Janet's e-mail" as "Janets email", which is what deleting punctuation makes of it.
std::string without_inner_punctuation(std::string_view text) {
  std::string joined;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("’")) {
      at += 2;
    } else if (std::ispunct(static_cast<unsigned char>(text[at])) == 0) {
      joined += text[at];
    }
  }
  return joined;
}

}  // namespace

class ItemIndex::Builder {
 public:
  Builder(ItemIndex& index, const Items& items)
      : index_(index), items_(items), file_items_(items.files.size()) {}

  void build(const std::function<void()>& poll) {
    std::unordered_map<std::uint64_t, std::uint32_t> first_with;
    for (std::uint32_t item = 0; item < items_.all.size(); ++item, poll()) {
      const auto [first, is_new] = first_with.try_emplace(add_item(item), item);
      originals_.push_back(first->second);
      file_items_[items_.all[item].file] += is_new ? 1 : 0;
    }
    keep_phrases([&](std::span<const Place> places, std::uint8_t flags) {
      for (const Place& place : places) index_.flag(place, flags);
      return (flags & kInMostItems) == 0;
    });
    poll();
    std::vector<Place> ngrams = std::exchange(index_.places_, {});
    for (std::size_t first = 0, end = 0; first < index_.texts_.size(); first = end) {
      while (end < index_.texts_.size() && index_.texts_[end].item == index_.texts_[first].item) ++end;
      add_short_phrases(std::span(index_.texts_).subspan(first, end - first));
    }
    keep_phrases([&](std::span<const Place> places, std::uint8_t flags) {
      const auto is_main = [&](const Place& place) { return index_.text_at(place.begin).is_main; };
      return flags == 0 || (flags == kInManyItems && std::ranges::all_of(places, is_main));
    });
    const auto middle = index_.places_.insert(index_.places_.end(), ngrams.begin(), ngrams.end());
    std::ranges::inplace_merge(index_.places_, middle, {}, &Place::hash);
    list_phrases();
  }

 private:
  /// Returns a hash of what there is to look for, so that copies of an item count once.
  std::uint64_t add_item(std::uint32_t item) {
    const std::size_t first = words_.size();
    for (const Item::Text& given : items_.all[item].texts) {
      if (!index_.by_letter_ && is_one_ascii_word(given.text)) continue;
      add_text(item, given, given.text);
      const std::uint64_t as_given = hash_of_words(split_.hashes());
      if (!index_.by_letter_) add_text(item, given, without_inner_punctuation(given.text), as_given);
    }
    return hash_of_words(std::span(words_).subspan(first));
  }

  void add_text(std::uint32_t item, const Item::Text& given, std::string_view text,
                std::uint64_t unless = 0) {
    index_.split(text, Words::Spans::no, split_);
    const std::span<const std::uint64_t> words = split_.hashes();
    if (split_.weight() < std::min(index_.ngram_, kMinMainWords) * kWordWeight ||
        hash_of_words(words) == unless)
      return;
    require(words_.size() + words.size() < UINT32_MAX / kWordWeight,
            "the evaluation set has over a billion words");
    const auto begin = static_cast<std::uint32_t>(words_.size());
    words_.insert(words_.end(), words.begin(), words.end());
    for (const std::uint64_t word : words)
      index_.word_flags_.push_back(static_cast<std::uint8_t>(weight_of(word)));
    index_.texts_.push_back({.item = item,
                             .field = given.field,
                             .begin = begin,
                             .end = static_cast<std::uint32_t>(words_.size()),
                             .is_question = asks(items_.fields[given.field], given.text),
                             .is_choice = given.is_choice});
    is_variant_.push_back(unless != 0);
    split_.ngrams(index_.ngram_, ngrams_);
    for (std::uint32_t i = 0; i < ngrams_.size(); ++i) {
      index_.places_.push_back(
          {ngrams_[i], begin + i, static_cast<std::uint16_t>(split_.ngram_end(i, index_.ngram_) - i), false});
    }
  }

  /// Sorts the places, and keeps those of each phrase for which `keep(places, flags)` holds.
  void keep_phrases(auto keep) {
    std::vector<Place>& places = index_.places_;
    std::ranges::sort(places, {}, [](const Place& place) { return std::pair(place.hash, place.begin); });
    auto kept = places.begin();
    for (auto first = places.begin(), end = first; first != places.end(); first = end) {
      end = std::find_if(first, places.end(), [&](const Place& place) { return place.hash != first->hash; });
      if (keep({first, end}, flags_for({first, end}))) kept = std::move(first, end, kept);
    }
    places.erase(kept, places.end());
  }

  std::uint8_t flags_for(std::span<const Place> places) const {
    if (places.size() < kManyItems) return 0;
    std::vector<std::uint32_t> items;
    for (const Place& place : places) items.push_back(originals_[index_.text_at(place.begin).item]);
    std::ranges::sort(items);
    items.erase(std::ranges::unique(items).begin(), items.end());
    if (items.size() < kManyItems) return 0;
    const auto file_of = [&](std::uint32_t item) { return items_.all[item].file; };
    const auto in_first_file =
        static_cast<std::size_t>(std::ranges::count(items, file_of(items[0]), file_of));
    const bool is_in_most = in_first_file >= kManyItems && 2 * in_first_file > file_items_[file_of(items[0])];
    return items.size() > kMaxItems || is_in_most ? kInManyItems | kInMostItems : kInManyItems;
  }

  std::uint32_t weight_without(std::uint32_t begin, std::uint32_t end, std::uint8_t flags) const {
    std::uint32_t weight = 0;
    for (const std::uint8_t word : std::span(index_.word_flags_).subspan(begin, end - begin))
      weight += (word & flags) == 0 ? word & kWeightBits : 0;
    return weight;
  }

  /// A text that is shorter than an n-gram, or such a run between its stock phrases, is looked for whole.
  void add_short_phrases(std::span<Text> of_item) {
    for (Text& text : of_item) {
      text.own_weight = weight_without(text.begin, text.end, kInManyItems);
      text.counted_weight = weight_without(text.begin, text.end, kInMostItems);
    }
    const std::uint32_t most = std::ranges::max(of_item, {}, &Text::own_weight).own_weight;
    for (Text& text : of_item) {
      const std::size_t number = &text - index_.texts_.data();
      text.is_main = text.own_weight == most || (is_variant_[number] && index_.texts_[number - 1].is_main);
      if (index_.by_letter_) continue;
      for (std::uint32_t begin = text.begin, end = begin; begin < text.end; begin = ++end) {
        while (end < text.end && (index_.word_flags_[end] & kInManyItems) == 0) ++end;
        const std::size_t words = weight_without(begin, end, 0) / kWordWeight;
        if (words <
                ((text.is_main && !text.is_choice) || text.is_question ? kMinMainWords : kMinOtherWords) ||
            words >= index_.ngram_)
          continue;
        index_.places_.push_back({hash_of_words(std::span(words_).subspan(begin, end - begin)), begin,
                                  static_cast<std::uint16_t>(end - begin), true});
      }
    }
  }

  void list_phrases() {
    const std::vector<Place>& places = index_.places_;
    const auto short_ones = static_cast<std::size_t>(std::ranges::count(places, true, &Place::is_short));
    index_.has_short_ = short_ones != 0;
    index_.ngram_filter_.reset(places.size() - short_ones);
    index_.start_filter_.reset(short_ones);
    for (std::uint32_t i = 0; i < places.size(); ++i) {
      const Place& place = places[i];
      if (i == 0 || place.hash != places[i - 1].hash) {
        index_.hashes_.push_back(place.hash);
        index_.first_places_.push_back(i);
      }
      if (!place.is_short) {
        index_.ngram_filter_.add(place.hash);
        continue;
      }
      std::uint32_t end = place.begin;
      while (weight_without(place.begin, end, 0) < kMinMainWords * kWordWeight) ++end;
      index_.start_filter_.add(hash_of_words(std::span(words_).subspan(place.begin, end - place.begin)));
      index_.is_looked_for_[index_.text_at(place.begin).item] = true;
    }
    index_.first_places_.push_back(static_cast<std::uint32_t>(places.size()));
    index_.is_frequent_.resize(index_.hashes_.size());
    // What overlaps() asks of a row that has the whole text.
    for (const Text& text : index_.texts_) {
      const std::size_t whole = index_.ngram_ * kWordWeight;
      if (weight_without(text.begin, text.end, 0) >= whole &&
          (2 * text.own_weight >= whole || text.counted_weight >= kWordsOfNoPhrase * kWordWeight))
        index_.is_looked_for_[text.item] = true;
    }
  }

  ItemIndex& index_;
  const Items& items_;
  /// For each item, the first that has the same words; for each file, its count of such items.
  std::vector<std::uint32_t> originals_;
  std::vector<std::size_t> file_items_;
  /// For each text, whether it is the one before it without punctuation.
  std::vector<bool> is_variant_;
  std::vector<std::uint64_t> words_;
  Words split_;
  Buffer<std::uint64_t> ngrams_;
};

ItemIndex::ItemIndex(const Items& items, std::size_t ngram, bool by_letter, const std::function<void()>& poll)
    : ngram_(ngram), by_letter_(by_letter), is_looked_for_(items.all.size()) {
  Builder(*this, items).build(poll);
}

void ItemIndex::Filter::reset(std::size_t keys) {
  // With 16 to 32 bits for a key, under 0.5% of other hashes pass. Small sets get more, which costs nothing.
  words_.assign(std::bit_ceil(std::max<std::size_t>(2048, keys / 4)), 0);
  shift_ = 64 - std::countr_zero(words_.size());
}

}  // namespace tokenmill::curation
