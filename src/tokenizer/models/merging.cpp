#include "tokenizer/models/merging.h"

#include <algorithm>
#include <bit>

#include "base/scratch.h"
#include "simd/lowest.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxScanned = 64;
constexpr unsigned kPlaceBits = 6;
constexpr std::uint32_t kPlaceMask = kMaxScanned - 1;

/// A rank over a place, so that one minimum finds the pair and settles ties.
constexpr std::uint32_t pair_key(std::uint32_t rank, std::uint32_t place) {
  return simd::kMinComparable | rank << kPlaceBits | place;
}
constexpr std::uint32_t kDone = pair_key(kNoRank, 0);

/// A run of at most `kWidth` symbols. Its steps have no branch, so that those of several runs overlap.
template <std::size_t kWidth>
class ShortRun {
 public:
  void start(TokenId* ids, const std::uint32_t* ranks, std::size_t count) {
    static constexpr std::uint64_t kEmptySlot = ~std::uint64_t{0};
    const auto pairs = static_cast<std::int32_t>(count - 1);
    for (std::int32_t i = 0; i < static_cast<std::int32_t>(kWidth); ++i)
      keys_[i] = pair_key((ranks[i] | -static_cast<std::uint32_t>(i >= pairs)) & kNoRank, i);
    ids_ = ids;
    alive_ = ~std::uint64_t{0} >> (64 - count);
    before_ = after_ = {&kEmptySlot, 0};
    before_place_ = place_ = pairs;
  }

  /// Takes the answers to the last merge's look-ups, and finds the next pair. False if there is none.
  bool choose(const MergeTable::View& table) {
    // Before the two stores, for which a vector load would have to wait.
    const std::uint32_t others = simd::lowest<kWidth>(keys_);
    const std::uint32_t before = keys_[before_place_] = pair_key(before_.rank(), before_place_);
    const std::uint32_t after = keys_[place_] = pair_key(after_.rank(), place_);
    best_ = std::min(others, std::min(before, after));
    if (table.results != nullptr) __builtin_prefetch(table.results + (best_ < kDone ? best_rank() : 0));
    return best_ < kDone;
  }

  void merge(const MergeTable::View& table) {
    const std::uint32_t place = best_ & kPlaceMask;
    const TokenId merged = table.result(best_rank());
    std::uint64_t later = alive_ & (~std::uint64_t{1} << place);
    const unsigned taken = __builtin_ctzll(later);
    alive_ ^= later & -later;
    later &= later - 1;
    // Where there is no neighbour, the key is spoilt.
    const std::uint64_t no_after = -static_cast<std::uint64_t>(later == 0);
    const unsigned next = __builtin_ctzll(later | (no_after & std::uint64_t{1} << place));
    const unsigned previous = 63 - __builtin_clzll((alive_ & ~(~std::uint64_t{0} << place)) | 1);
    TokenId* const ids = ids_;
    ids[place] = merged;
    ids[taken] = kNoToken;
    before_.key = MergeTable::key_of(ids[previous], merged) | -static_cast<std::uint64_t>(place == 0);
    after_.key = MergeTable::key_of(merged, ids[next]) | no_after;
    hashes_[0] = table.hash_of(before_.key);
    hashes_[1] = table.hash_of(after_.key);
    for (const std::uint64_t hash : hashes_) __builtin_prefetch(table.shifts + table.bucket_of(hash));
    keys_[previous] = keys_[place] = keys_[taken] = kDone;
    before_place_ = previous;
    place_ = place;
  }

  /// A step of its own, since each slot is found through a byte that has to be fetched first.
  void ask(const MergeTable::View& table) {
    __builtin_prefetch(before_.slot = table.slot_of(hashes_[0]));
    __builtin_prefetch(after_.slot = table.slot_of(hashes_[1]));
  }

 private:
  std::uint32_t best_rank() const { return best_ >> kPlaceBits & kNoRank; }

  alignas(16) std::uint32_t keys_[kWidth];
  TokenId* ids_;
  /// Which symbols are left.
  std::uint64_t alive_;
  MergeTable::Question before_;
  MergeTable::Question after_;
  std::uint64_t hashes_[2];
  std::uint32_t before_place_;
  std::uint32_t place_;
  std::uint32_t best_;
};

/// Merges the runs of more than `kNarrower` and at most `kWidth` symbols, taking turns.
template <std::size_t kNarrower, std::size_t kWidth>
void merge_by_scanning(const MergeTable::View table, TokenId* ids, const std::uint32_t* ranks,
                       std::span<const SymbolRun> runs) {
  constexpr std::size_t kLanes = 32;
  ShortRun<kWidth> lanes[kLanes];
  // The busy lanes come first.
  ShortRun<kWidth>* order[kLanes];
  std::size_t used = 0;
  std::size_t busy = 0;
  for (auto run = runs.begin(); busy != 0 || run != runs.end();) {
    for (; busy < kLanes && run != runs.end(); ++run) {
      if (run->count <= kNarrower || run->count > kWidth) continue;
      if (busy == used) order[busy] = &lanes[used++];
      order[busy++]->start(ids + run->first, ranks + run->first, run->count);
    }
    std::size_t kept = 0;
    for (std::size_t i = 0; i < busy; ++i) {
      ShortRun<kWidth>* const lane = order[i];
      order[i] = order[kept];
      order[kept] = lane;
      kept += static_cast<std::size_t>(lane->choose(table));
    }
    busy = kept;
    for (std::size_t i = 0; i < busy; ++i) order[i]->merge(table);
    for (std::size_t i = 0; i < busy; ++i) order[i]->ask(table);
  }
}

/// A binary tree whose leaves are the ranks and whose other nodes hold the lowest rank below them.
class RankTree {
 public:
  RankTree(const std::uint32_t* ranks, std::size_t count)
      : leaves_(std::bit_ceil(count)), nodes_(storage_->prepare(2 * leaves_)) {
    *std::copy_n(ranks, count - 1, nodes_ + leaves_) = kNoRank;
    // Nodes with no symbol below them are never read, so their pages are never touched.
    for (std::size_t level = leaves_; level > 1; level /= 2, count = (count + 1) / 2) {
      if (count % 2 != 0) nodes_[level + count] = kNoRank;
      for (std::size_t node = level; node < level + count; node += 2) {
        nodes_[node / 2] = std::min(nodes_[node], nodes_[node + 1]);
      }
    }
  }

  std::uint32_t lowest() const { return nodes_[1]; }

  std::size_t first_lowest() const { return descend(1); }

  /// For when no position up to `at` has the lowest rank. It makes a long run of one rank linear.
  std::size_t first_lowest_after(std::size_t at) const {
    std::size_t node = leaves_ + at;
    while (nodes_[node] != lowest()) node /= 2;
    return descend(node);
  }

  void set(std::size_t at, std::uint32_t rank) {
    for (std::size_t node = leaves_ + at; nodes_[node] != rank; node /= 2) {
      nodes_[node] = rank;
      if (node == 1) break;
      rank = std::min(rank, nodes_[node ^ 1]);
    }
  }

 private:
  std::size_t descend(std::size_t node) const {
    while (node < leaves_) node = 2 * node + static_cast<std::size_t>(nodes_[2 * node] != lowest());
    return node - leaves_;
  }

  Scratch<std::uint32_t> storage_;
  std::size_t leaves_;
  std::uint32_t* nodes_;
};

void merge_by_tree(const MergeTable::View& table, TokenId* ids, std::uint32_t* ranks, std::size_t count) {
  if (count > 0xFFFFFFFF) throw TokenizerError("a single word of more than 4 GiB cannot be encoded");
  RankTree tree(ranks, count);
  // A token's length in symbols stands at its first and its last symbol.
  std::uint32_t* lengths = ranks;
  std::fill_n(lengths, count, 1);
  std::uint32_t last_rank = kNoRank;
  for (std::size_t at = 0; tree.lowest() != kNoRank;) {
    at = tree.lowest() == last_rank ? tree.first_lowest_after(at) : tree.first_lowest();
    last_rank = tree.lowest();
    const std::size_t right = at + lengths[at];
    const std::size_t end = right + lengths[right];
    ids[at] = table.result(last_rank);
    ids[right] = kNoToken;
    lengths[at] = lengths[end - 1] = static_cast<std::uint32_t>(end - at);
    const std::size_t before = at == 0 ? 0 : at - lengths[at - 1];
    const std::uint32_t rank_before = at == 0 ? kNoRank : table.rank(ids[before], ids[at]);
    const std::uint32_t rank_after = end == count ? kNoRank : table.rank(ids[at], ids[end]);
    tree.set(before, rank_before);
    tree.set(at, rank_after);
    tree.set(right, kNoRank);
    if (std::min(rank_before, rank_after) <= last_rank) last_rank = kNoRank;
  }
}

}  // namespace

void merge_runs(const MergeTable& table, TokenId* ids, std::uint32_t* ranks,
                std::span<const SymbolRun> runs) {
  const MergeTable::View view = table.view();
  merge_by_scanning<0, 16>(view, ids, ranks, runs);
  if (std::ranges::all_of(runs, [](const SymbolRun& run) { return run.count <= 16; })) return;
  merge_by_scanning<16, 32>(view, ids, ranks, runs);
  merge_by_scanning<32, kMaxScanned>(view, ids, ranks, runs);
  for (const auto [first, count] : runs) {
    if (count > kMaxScanned) merge_by_tree(view, ids + first, ranks + first, count);
  }
}

}  // namespace tokenmill
