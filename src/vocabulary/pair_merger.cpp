#include "vocabulary/pair_merger.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace tokenmill::vocabulary {
namespace {

constexpr PairMerger::Pair kNothingListed{UINT64_MAX, 0, 0};
/// How many places before its own a cell is prefetched.
constexpr std::size_t kPlacesAhead = 16;

constexpr auto is_worse = [](const PairMerger::Pair& one, const PairMerger::Pair& other) {
  return std::tie(one.count, other.left, other.right) < std::tie(other.count, one.left, one.right);
};

}  // namespace

PairMerger::PairMerger(std::size_t symbols, std::size_t max_merges, std::function<void()> poll)
    : poll_(std::move(poll)),
      gap_(static_cast<Symbol>(symbols + max_merges)),
      lengths_(gap_ + 1, 1),
      next_symbol_(static_cast<Symbol>(symbols)),
      heap_room_(3 * max_merges + 16),
      best_unlisted_(kNothingListed),
      tallies_(gap_ + 1),
      neighbours_(gap_ + 2) {
  cells_.push_back(gap_);
  counts_.push_back(0);
  heap_.reserve(heap_room_);
}

void PairMerger::add_word(std::span<const Symbol> word, std::uint64_t count) {
  if (word.size() < 2) return;
  while (count != counts_[counts_.size() - 1] && cells_.size() % kBlockCells != 0) cells_.push_back(gap_);
  cells_.append(word);
  cells_.push_back(gap_);
  while (counts_.size() * kBlockCells < cells_.size()) counts_.push_back(count);
}

// Sorts the places by their symbol into the upper half of places_, and lists the pairs from there.
void PairMerger::index() {
  const auto for_each_pair = [&](const auto& take) {
    constexpr std::size_t kCellsBetweenPolls = std::size_t{1} << 22;
    const Symbol* const cells = cells_.data();
    for (std::size_t at = 0; at < cells_.size();) {
      poll_();
      for (const std::size_t end = std::min(cells_.size(), at + kCellsBetweenPolls); at < end; ++at) {
        const Symbol symbol = cells[at];
        if (symbol < gap_ && cells[at + lengths_[symbol]] != gap_) take(symbol, at);
      }
    }
  };
  std::vector<std::size_t> starts(next_symbol_ + 1);
  for_each_pair([&](Symbol symbol, std::size_t /*at*/) { ++starts[symbol]; });
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
  // The first place takes what list_pairs() throws away.
  if (places_.empty()) places_.resize(1 + 2 * starts.back());
  std::uint32_t* const sorted = places_.data() + 1 + starts.back();
  std::vector<std::size_t> ends = starts;
  for_each_pair(
      [&](Symbol symbol, std::size_t at) { sorted[ends[symbol]++] = static_cast<std::uint32_t>(at); });

  heap_.clear();
  best_unlisted_ = {};
  places_used_ = 1;
  for (Symbol symbol = 0; symbol < next_symbol_; ++symbol) {
    if (starts[symbol] == ends[symbol]) continue;
    poll_();
    list_pairs<Side::right>(symbol, {sorted + starts[symbol], sorted + ends[symbol]});
  }
}

template <PairMerger::Side kSide>
void PairMerger::list_pairs(Symbol symbol, std::span<const std::uint32_t> places) {
  const Symbol* const beside = cells_.data() + (kSide == Side::right ? lengths_[symbol] : 0);
  const auto neighbour_of = [&](std::size_t i) {
    __builtin_prefetch(beside + places[std::min(i + kPlacesAhead, places.size() - 1)]);
    return kSide == Side::right ? beside[places[i]] : beside[places[i] - 1] & ~kInside;
  };
  std::size_t distinct = 0;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Symbol neighbour = neighbour_of(i);
    Tally& tally = tallies_[neighbour];
    tally.count += count_at(places[i]);
    neighbours_[distinct] = neighbour;
    distinct += tally.places++ == 0 ? 1 : 0;
  }

  // Each tally turns into the place to write to and the step from there, so that filling has no branch.
  const std::size_t used_before = places_used_;
  const std::span neighbours(neighbours_.data(), distinct);
  for (const Symbol neighbour : neighbours) {
    const Tally tally = std::exchange(tallies_[neighbour], {});
    const Pair pair =
        kSide == Side::right ? Pair{tally.count, symbol, neighbour} : Pair{tally.count, neighbour, symbol};
    // The symbol's pair with itself is listed from the other side.
    if (neighbour == gap_ || (kSide == Side::left && neighbour == symbol) || !is_wanted(pair)) continue;
    push({pair, places_used_, tally.places});
    tallies_[neighbour] = {places_used_, 1};
    places_used_ += tally.places;
  }
  if (places_used_ == used_before) return;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Symbol neighbour = neighbour_of(i);
    Tally& cursor = tallies_[neighbour];
    places_[cursor.count] = places[i] - (kSide == Side::left ? lengths_[neighbour] : 0);
    cursor.count += cursor.places;
  }
  for (const Symbol neighbour : neighbours) tallies_[neighbour] = {};
}

bool PairMerger::is_wanted(const Pair& pair) const {
  return pair.count != 0 && is_worse(best_unlisted_, pair) && !forbidden_.contains({pair.left, pair.right});
}

void PairMerger::push(const Candidate& candidate) {
  heap_.push_back(candidate);
  std::ranges::push_heap(heap_, is_worse);
  if (heap_.size() < heap_room_) return;
  const auto middle = heap_.begin() + static_cast<std::ptrdiff_t>(heap_room_ / 2);
  std::ranges::nth_element(heap_, middle,
                           [](const Pair& one, const Pair& other) { return is_worse(other, one); });
  best_unlisted_ = static_cast<const Pair&>(*middle);
  heap_.erase(middle, heap_.end());
  std::ranges::make_heap(heap_, is_worse);
}

void PairMerger::recount(Candidate& candidate) {
  std::uint32_t* const places = places_.data() + candidate.first;
  const Symbol* const lefts = cells_.data();
  const Symbol* const rights = lefts + lengths_[candidate.left];
  const std::size_t size = candidate.size;
  for (std::size_t i = 0; i < std::min(kPlacesAhead, size); ++i) __builtin_prefetch(lefts + places[i]);
  std::uint64_t count = 0;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < size; ++i) {
    __builtin_prefetch(lefts + places[std::min(i + kPlacesAhead, size - 1)]);
    const std::uint32_t place = places[kept] = places[i];
    const std::uint64_t is_there = ((lefts[place] ^ candidate.left) | (rights[place] ^ candidate.right)) == 0;
    count += is_there * count_at(place);
    kept += is_there;
  }
  candidate.count = count;
  candidate.size = kept;
}

std::optional<PairMerger::Pair> PairMerger::best() {
  while (true) {
    while (heap_.empty() && best_unlisted_.count != 0) index();
    if (heap_.empty()) return std::nullopt;
    std::ranges::pop_heap(heap_, is_worse);
    chosen_ = heap_.back();
    heap_.pop_back();
    recount(chosen_);
    if (!is_wanted(chosen_)) continue;
    if (heap_.empty() || is_worse(heap_.front(), chosen_)) return static_cast<const Pair&>(chosen_);
    push(chosen_);
  }
}

void PairMerger::merge() {
  const Symbol merged = next_symbol_++;
  const std::uint32_t left_length = lengths_[chosen_.left];
  const std::uint32_t length = lengths_[merged] = left_length + lengths_[chosen_.right];
  std::uint32_t* const places = places_.data() + chosen_.first;
  std::size_t done = 0;
  for (const std::uint32_t place : std::span(places, chosen_.size)) {
    Symbol* const cell = &cells_[place];
    // In a run of one symbol, the merge before may have taken it.
    if (*cell != chosen_.left) continue;
    *cell = merged;
    cell[left_length] = cell[length - 1] = merged | kInside;
    places[done++] = place;
  }
  if (places_used_ + 2 * done > places_.size()) {
    heap_.clear();
    best_unlisted_ = kNothingListed;
    return;
  }
  list_pairs<Side::left>(merged, {places, done});
  list_pairs<Side::right>(merged, {places, done});
}

void PairMerger::forbid() { forbidden_.emplace(chosen_.left, chosen_.right); }

}  // namespace tokenmill::vocabulary
