#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "base/buffer.h"

namespace tokenmill::vocabulary {

using Symbol = std::uint32_t;

/// BPE's loop over counted words: finds the most frequent pair of neighbours, and merges it.
///
/// The words lie end to end, a cell for each first symbol, and a pair has the list of its places. So a merge
/// takes time in proportion to those, however long the words are. All places of a pair arise in one merge,
/// after which its count can only fall. So no count is kept up to date: a pair is counted again when it
/// reaches the top of the heap. The heap and the lists have a fixed room, and hold only the best pairs; they
/// are made anew from the cells when they run out.
class PairMerger {
 public:
  struct Pair {
    std::uint64_t count;
    Symbol left;
    Symbol right;
  };

  /// A word takes a cell for each symbol, and one more. Each distinct count takes up to kBlockCells more.
  static constexpr std::size_t kBlockCells = 32;
  static constexpr std::uint64_t kMaxCells = UINT32_MAX - (1U << 26);
  /// The cell, two places in the lists, and its share of its block's count.
  static constexpr std::uint64_t memory_for(std::uint64_t cells) { return 12 * cells + cells / 4; }

  /// The symbols below `symbols` are there from the start. `poll` may throw to stop a long step.
  PairMerger(std::size_t symbols, std::size_t max_merges, std::function<void()> poll);

  /// Words of equal count must come one after another, and all before best() is called.
  void add_word(std::span<const Symbol> word, std::uint64_t count);

  /// Of equally frequent pairs, the one with the lowest symbols. Overlapping places count.
  std::optional<Pair> best();
  /// Each of these follows a call of best(), and is about its pair. A merge makes the next symbol.
  void merge();
  void forbid();

 private:
  /// A merged symbol stands in its first cell. Its last has it too, with this bit, for its right neighbour.
  static constexpr Symbol kInside = 1U << 31;

  struct Candidate : Pair {
    /// In places_. Some of them may have gone into other merges.
    std::size_t first;
    std::size_t size;
  };
  struct Tally {
    std::uint64_t count = 0;
    std::uint32_t places = 0;
  };
  enum class Side : std::uint8_t { left, right };

  void index();
  /// Lists the pairs that the symbol at these places forms with its neighbours on one side.
  template <Side kSide>
  void list_pairs(Symbol symbol, std::span<const std::uint32_t> places);
  void recount(Candidate& candidate);
  bool is_wanted(const Pair& pair) const;
  void push(const Candidate& candidate);
  std::uint64_t count_at(std::uint32_t place) const { return counts_[place / kBlockCells]; }

  std::function<void()> poll_;
  /// Stands between words. It is above all symbols.
  Symbol gap_;
  Buffer<Symbol> cells_;
  /// For each block of cells, the count of its words.
  Buffer<std::uint64_t> counts_;
  /// In cells, by symbol.
  std::vector<std::uint32_t> lengths_;
  Symbol next_symbol_;

  Buffer<std::uint32_t> places_;
  std::size_t places_used_ = 0;
  std::vector<Candidate> heap_;
  std::size_t heap_room_;
  /// All pairs in the heap are better than this one, and no other is. A count of 0 means that there is none.
  Pair best_unlisted_;
  Candidate chosen_{};
  std::set<std::pair<Symbol, Symbol>> forbidden_;

  /// By neighbour, for list_pairs().
  std::vector<Tally> tallies_;
  std::vector<Symbol> neighbours_;
};

}  // namespace tokenmill::vocabulary
