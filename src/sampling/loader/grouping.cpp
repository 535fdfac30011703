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

/// The row spans' positions, in a stable order by size. Sizes are small, so a radix sort takes one pass or
/// two.
std::vector<std::uint32_t> by_size(std::span<const RowSpan> row_spans, First first) {
  constexpr unsigned kDigitBits = 11;
  constexpr std::uint32_t kDigits = 1U << kDigitBits;
  std::uint32_t longest = 0;
  for (const RowSpan& row_span : row_spans) longest = std::max(longest, row_span.size);
  std::vector<std::uint32_t> order(row_spans.size());
  std::vector<std::uint32_t> sorted(row_spans.size());
  std::iota(order.begin(), order.end(), 0);
  for (unsigned shift = 0; shift < std::bit_width(longest); shift += kDigitBits) {
    const auto digit_of = [&](std::uint32_t i) {
      return ((first == First::longest ? longest - row_spans[i].size : row_spans[i].size) >> shift) % kDigits;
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
  /// For each row span.
  std::vector<std::uint32_t> of;
  std::uint32_t count = 0;
};

/// Among bins of equal room, the one that came to have it first is taken.
Bins best_fit_bins(std::span<const RowSpan> row_spans, std::uint64_t length) {
  // A bin is its room in the high half, and in the low half the place in `order` of its last row span. As
  // sizes only fall, a bin that comes to fit is fuller than all that fitted before, so those form a stack.
  std::priority_queue<std::uint64_t> too_full;
  std::vector<std::uint64_t> fitting;
  const std::vector<std::uint32_t> order = by_size(row_spans, First::longest);
  Bins bins{std::vector<std::uint32_t>(row_spans.size())};
  for (std::uint32_t place = 0; place < order.size(); ++place) {
    const std::uint64_t size = row_spans[order[place]].size;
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

/// `bins` has a number below `bin_count` for each row span.
Samples gather_bins(std::span<const RowSpan> row_spans, std::span<const std::uint32_t> bins,
                    std::size_t bin_count) {
  std::vector<std::size_t> sizes(bin_count);
  for (const std::size_t bin : bins) ++sizes[bin];
  Samples samples;
  samples.row_spans.resize(row_spans.size());
  std::vector<std::size_t> places(bin_count);
  for (std::size_t i = 0; i < row_spans.size(); ++i) {
    if (const std::size_t size = std::exchange(sizes[bins[i]], 0); size != 0) {
      places[bins[i]] = samples.starts.back();
      samples.starts.push_back(samples.starts.back() + size);
    }
    samples.row_spans[places[bins[i]]++] = row_spans[i];
  }
  return samples;
}

}  // namespace

Samples one_each(std::span<const RowSpan> row_spans) {
  Samples samples;
  for (const RowSpan& row_span : row_spans) samples.add({&row_span, 1});
  return samples;
}

Samples pack_best_fit(std::span<const RowSpan> row_spans, std::uint64_t length) {
  const Bins bins = best_fit_bins(row_spans, length);
  return gather_bins(row_spans, bins.of, bins.count);
}

std::uint64_t count_best_fit(std::span<const RowSpan> row_spans, std::uint64_t length) {
  return best_fit_bins(row_spans, length).count;
}

Samples group_by_budget(std::span<const RowSpan> row_spans, std::uint64_t max_tokens,
                        std::uint64_t max_spans) {
  Samples samples;
  std::uint64_t held = 0;
  for (const std::size_t i : by_size(row_spans, First::shortest)) {
    if (held == max_spans || (held + 1) * std::max(row_spans[i].size, 1U) > max_tokens) {
      samples.end_sample();
      held = 0;
    }
    samples.row_spans.push_back(row_spans[i]);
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
  result.row_spans.reserve(samples.row_spans.size());
  for (const std::uint64_t i : order) result.add(samples[i]);
  return result;
}

}  // namespace tokenmill
