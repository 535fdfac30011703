#pragma once
// The n-grams of an evaluation set, and the rule for when a row that has some of them overlaps an item.
// docs/decontaminating.md gives the rule in words.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "curation/decontaminate/items.h"
#include "curation/words.h"

namespace tokenmill::curation {

/// An n-gram that more rows have is a stock phrase, as in GPT-3's method.
inline constexpr unsigned kMaxRowsOfRarePhrase = 10;

/// A row's words and n-grams. Keep one for each thread, since it reuses its memory.
struct RowPhrases {
  /// The row's words from `first` up to `end` are the index's phrase of that number.
  struct Hit {
    std::uint32_t phrase;
    std::size_t first;
    std::size_t end;
  };

  Words words;
  Buffer<std::uint64_t> ngrams;
  /// The first of each phrase, in the order of their numbers.
  std::vector<Hit> hits;
};

struct Overlap {
  std::uint32_t item;
  std::uint32_t field;
  /// How many of the item's words the row has, and the first run of them in the row's words.
  std::uint64_t words;
  std::size_t first;
  std::size_t end;
};

/// A phrase is an n-gram of an item, or a whole text that is shorter. Threads may share the const methods.
class ItemIndex {
 public:
  /// With `by_letter`, each letter is a word, as in a protein.
  ItemIndex(const Items& items, std::size_t ngram, bool by_letter, const std::function<void()>& poll);

  std::size_t phrases() const noexcept { return hashes_.size(); }
  /// Whether the item has any phrase.
  bool is_looked_for(std::size_t item) const { return is_looked_for_[item]; }

  void find(std::string_view text, Words::Spans spans, RowPhrases& row) const;

  /// Call it, before overlaps(), for each phrase that too many rows have.
  void mark_frequent(std::uint32_t phrase);
  /// For each item, whether too many rows have one of its texts nearly whole.
  std::vector<bool> find_common_items() const;
  /// One for each item, in their order. A row must have `min_share` of the words of one of the item's texts.
  std::vector<Overlap> overlaps(const RowPhrases& row, double min_share) const;

 private:
  /// One text of an item, whose words are those of `word_flags_` from `begin` up to `end`.
  struct Text {
    std::uint32_t item;
    std::uint32_t field;
    std::uint32_t begin;
    std::uint32_t end;
    /// Whether it is the item's longest, apart from stock phrases.
    bool is_main = false;
    bool is_question = false;
    bool is_choice = false;
    /// The weight of its words, without those that many items have, and without those that most have.
    std::uint32_t own_weight = 0;
    std::uint32_t counted_weight = 0;
  };
  /// Where an item has a phrase.
  struct Place {
    std::uint64_t hash;
    std::uint32_t begin;
    std::uint16_t words;
    bool is_short;
  };
  class Builder;

  const Text& text_at(std::uint32_t word) const;
  std::span<const Place> places_of(std::uint32_t phrase) const;
  void flag(const Place& place, std::uint8_t flags);
  void split(std::string_view text, Words::Spans spans, Words& words) const;
  void look_up(std::uint64_t hash, std::size_t first, std::size_t end, RowPhrases& row) const;

  /// A Bloom filter that reads one word for each key.
  class Filter {
   public:
    void reset(std::size_t keys);
    void add(std::uint64_t hash) { words_[hash >> shift_] |= bits_of(hash); }
    /// Calls `visit` with the position of each hash that it may have.
    template <typename Visit>
    void for_each_candidate(std::span<const std::uint64_t> hashes, Visit visit) const;

   private:
    static std::uint64_t bits_of(std::uint64_t hash) {
      return std::uint64_t{1} << (hash >> 8 & 63) | std::uint64_t{1} << (hash >> 14 & 63) |
             std::uint64_t{1} << (hash >> 20 & 63) | std::uint64_t{1} << (hash >> 26 & 63);
    }

    std::vector<std::uint64_t> words_;
    unsigned shift_ = 0;
  };

  static constexpr std::uint8_t kWeightBits = 7;
  static constexpr std::uint8_t kInManyItems = 8;
  static constexpr std::uint8_t kInMostItems = 16;
  static constexpr std::uint8_t kInManyRows = 32;
  /// The fewest words of an item's main text that are looked for, and of any other.
  static constexpr std::size_t kMinMainWords = 5;
  static constexpr std::size_t kMinOtherWords = 8;
  /// So many shared words are an overlap, however common they are.
  static constexpr std::size_t kWordsOfNoPhrase = 50;

  std::size_t ngram_;
  bool by_letter_;
  std::vector<Text> texts_;
  std::vector<std::uint8_t> word_flags_;
  std::vector<bool> is_looked_for_;
  /// By hash. Those of a phrase start at its entry of `first_places_`.
  std::vector<Place> places_;
  std::vector<std::uint64_t> hashes_;
  std::vector<std::uint32_t> first_places_;
  std::vector<bool> is_frequent_;
  /// The n-grams, and the first words of the short phrases.
  Filter ngram_filter_;
  Filter start_filter_;
  bool has_short_ = false;
};

}  // namespace tokenmill::curation
