#include "sampling/loader/grouping.h"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <queue>

#include "base/permutation.h"

namespace tokenmill {
namespace {

enum class First : std::uint8_t { shortest, longest };

/// The pieces' positions, in a stable order by size. Sizes are small, so a radix sort takes one pass or two.
std::vector<std::uint32_t> by_size(std::span<const Piece> pieces, First first) {
  constexpr unsigned kDigitBits = 11;
  constexpr std::uint32_t kDigits = 1U << kDigitBits;
  std::uint32_t longest = 0;
  for (const Piece& piece : pieces) longest = std::max(longest, piece.size);
  std::vector<std::uint32_t> order(pieces.size());
  std::vector<std::uint32_t> sorted(pieces.size());
  std::iota(order.begin(), order.end(), 0);
  for (unsigned shift = 0; shift < std::bit_width(longest); shift += kDigitBits) {
    const auto digit_of = [&](std::uint32_t i) {
      return ((first == First::longest ? longest - pieces[i].size : pieces[i].size) >> shift) % kDigits;
    };
    std::array<std::uint32_t, kDigits> starts{};
    for (const std::uint32_t i : order) ++starts[digit_of(i)];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const std::uint32_t i : order) sorted[starts[digit_of(i)]++] = i;
    order.swap(sorted);
  }
  return order;
}

struct Bins {
  /// For each piece.
  std::vector<std::uint32_t> of;
  std::uint32_t count = 0;
};

/// Among bins of equal room, the one that came to have it first is taken.
Bins best_fit_bins(std::span<const Piece> pieces, std::uint64_t length) {
  // A bin is its room in the high half, and in the low half the place in `order` of its last piece. As sizes
  // only fall, a bin that comes to fit is fuller than all that fitted before, so those form a stack.
  std::priority_queue<std::uint64_t> too_full;
  std::vector<std::uint64_t> fitting;
  const std::vector<std::uint32_t> order = by_size(pieces, First::longest);
  Bins bins{std::vector<std::uint32_t>(pieces.size())};
  for (std::uint32_t place = 0; place < order.size(); ++place) {
    const std::uint64_t size = pieces[order[place]].size;
    for (; !too_full.empty() && too_full.top() >> 32 >= size; too_full.pop())
      fitting.push_back(too_full.top());
    std::uint64_t room = length;
    if (fitting.empty()) {
      bins.of[order[place]] = bins.count++;
    } else {
      room = fitting.back() >> 32;
      bins.of[order[place]] = bins.of[order[static_cast<std::uint32_t>(fitting.back())]];
      fitting.pop_back();
    }
    room -= size;
    if (room >= size) {
      fitting.push_back(room << 32 | place);
    } else if (room != 0) {
      too_full.push(room << 32 | place);
    }
  }
  return bins;
}

/// `bins` has a number below `bin_count` for each piece.
Samples gather_bins(std::span<const Piece> pieces, std::span<const std::uint32_t> bins,
                    std::size_t bin_count) {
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
  const Bins bins = best_fit_bins(pieces, length);
  return gather_bins(pieces, bins.of, bins.count);
}

std::uint64_t count_best_fit(std::span<const Piece> pieces, std::uint64_t length) {
  return best_fit_bins(pieces, length).count;
}

Samples group_by_budget(std::span<const Piece> pieces, std::uint64_t max_tokens, std::uint64_t max_pieces) {
  Samples samples;
  std::uint64_t held = 0;
  for (const std::size_t i : by_size(pieces, First::shortest)) {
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
  std::vector<std::uint64_t> order(samples.size());
  std::iota(order.begin(), order.end(), 0);
  Permutation(samples.size(), key).apply(order);
  Samples result;
  result.pieces.reserve(samples.pieces.size());
  for (const std::uint64_t i : order) result.add(samples[i]);
  return result;
}

}  // namespace tokenmill
