#include "tokenizer/models/merging.h"

#include <algorithm>
#include <bit>

#include "base/scratch.h"
#include "tokenmill/error.h"

namespace tokenmill {
namespace {

constexpr std::size_t kMaxScanned = 64;

/// Each key is a rank over a position, so that one minimum finds the pair and settles ties. Which symbols are
/// left is a mask, which spares the linked list.
std::size_t merge_by_scanning(const MergeTable& table, TokenId* ids, std::uint32_t* ranks,
                              std::size_t count) {
  constexpr std::uint32_t kDone = kNoRank << 8;
  std::uint32_t keys[kMaxScanned + 4];
  for (std::uint32_t i = 0; i + 1 < count; ++i) keys[i] = ranks[i] << 8 | i;
  std::fill_n(keys + count - 1, 4, kDone);
  std::uint64_t alive = ~std::uint64_t{0} >> (64 - count);
  while (true) {
    std::uint32_t even = kDone;
    std::uint32_t odd = kDone;
    for (std::size_t i = 0; i + 1 < count; i += 4) {
      even = std::min(even, std::min(keys[i], keys[i + 2]));
      odd = std::min(odd, std::min(keys[i + 1], keys[i + 3]));
    }
    const std::uint32_t best = std::min(even, odd);
    if (best >= kDone) break;
    const unsigned at = best & 0xFF;
    const TokenId merged = ids[at] = table.result(best >> 8);
    std::uint64_t later = alive & (~std::uint64_t{1} << at);
    keys[std::countr_zero(later)] = kDone;
    alive ^= later & -later;
    later &= later - 1;
    keys[at] = later == 0 ? kDone : table.rank(merged, ids[std::countr_zero(later)]) << 8 | at;
    if (at != 0) {
      const unsigned before = std::bit_width(alive & ~(~std::uint64_t{0} << at)) - 1;
      keys[before] = table.rank(ids[before], merged) << 8 | before;
    }
  }
  std::size_t kept = 0;
  for (; alive != 0; alive &= alive - 1, ++kept) {
    ranks[kept] = std::countr_zero(alive);
    ids[kept] = ids[ranks[kept]];
  }
  return kept;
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

std::size_t merge_by_tree(const MergeTable& table, TokenId* ids, std::uint32_t* ranks, std::size_t count) {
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
    lengths[at] = lengths[end - 1] = static_cast<std::uint32_t>(end - at);
    const std::size_t before = at == 0 ? 0 : at - lengths[at - 1];
    const std::uint32_t rank_before = at == 0 ? kNoRank : table.rank(ids[before], ids[at]);
    const std::uint32_t rank_after = end == count ? kNoRank : table.rank(ids[at], ids[end]);
    tree.set(before, rank_before);
    tree.set(at, rank_after);
    tree.set(right, kNoRank);
    if (std::min(rank_before, rank_after) <= last_rank) last_rank = kNoRank;
  }
  std::size_t kept = 0;
  for (std::size_t at = 0; at < count; ++kept) {
    const std::size_t length = lengths[at];
    ids[kept] = ids[at];
    ranks[kept] = static_cast<std::uint32_t>(at);
    at += length;
  }
  return kept;
}

}  // namespace

std::size_t merge_symbols(const MergeTable& table, TokenId* ids, std::uint32_t* ranks, std::size_t count) {
  if (count == 0) return 0;
  return (count <= kMaxScanned ? merge_by_scanning : merge_by_tree)(table, ids, ranks, count);
}

}  // namespace tokenmill
