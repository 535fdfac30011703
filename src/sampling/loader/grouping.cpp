#include "sampling/loader/grouping.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/permutation.h"

namespace tokenmill {
namespace {

template <typename Compare>
std::vector<std::size_t> by_size(std::span<const Piece> pieces, Compare compare) {
  std::vector<std::size_t> order(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, compare, [pieces](std::size_t i) { return pieces[i].size; });
  return order;
}

/// `bins` has a number below `bin_count` for each piece.
Samples gather_bins(std::span<const Piece> pieces, std::span<const std::size_t> bins, std::size_t bin_count) {
  std::vector<std::size_t> sizes(bin_count);
  for (const std::size_t bin : bins) ++sizes[bin];
  Samples samples;
  samples.pieces.resize(pieces.size());
  std::vector<std::size_t> places(bin_count);
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (const std::size_t size = std::exchange(sizes[bins[i]], 0); size != 0) {
      places[bins[i]] = samples.starts.back();
      samples.starts.push_back(samples.starts.back() + size);
    }
    samples.pieces[places[bins[i]]++] = pieces[i];
  }
  return samples;
}

}  // namespace

Samples one_each(std::span<const Piece> pieces) {
  Samples samples;
  for (const Piece& piece : pieces) samples.add({&piece, 1});
  return samples;
}

Samples pack_best_fit(std::span<const Piece> pieces, std::uint64_t length) {
  std::multimap<std::uint64_t, std::size_t> bins_by_room;
  std::vector<std::size_t> bins(pieces.size());
  std::size_t bin_count = 0;
  for (const std::size_t i : by_size(pieces, std::greater())) {
    auto fitting = bins_by_room.lower_bound(pieces[i].size);
    if (fitting == bins_by_room.end()) fitting = bins_by_room.emplace_hint(fitting, length, bin_count++);
    auto bin = bins_by_room.extract(fitting);
    bins[i] = bin.mapped();
    bin.key() -= pieces[i].size;
    if (bin.key() != 0) bins_by_room.insert(std::move(bin));
  }
  return gather_bins(pieces, bins, bin_count);
}

Samples group_by_budget(std::span<const Piece> pieces, std::uint64_t max_tokens, std::uint64_t max_pieces) {
  Samples samples;
  std::uint64_t held = 0;
  for (const std::size_t i : by_size(pieces, std::less())) {
    if (held == max_pieces || (held + 1) * std::max(pieces[i].size, 1U) > max_tokens) {
      samples.end_sample();
      held = 0;
    }
    samples.pieces.push_back(pieces[i]);
    ++held;
  }
  if (held != 0) samples.end_sample();
  return samples;
}

Samples shuffled(const Samples& samples, std::uint64_t key) {
  const Permutation permutation(samples.size(), key);
  Samples result;
  result.pieces.reserve(samples.pieces.size());
  for (std::size_t i = 0; i < samples.size(); ++i) result.add(samples[permutation(i)]);
  return result;
}

}  // namespace tokenmill
