#pragma once

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <utility>

#include "store/pair_index.h"

namespace tokenmill {

/// Finds the row that holds a token in a remote index, where each look costs a request. It interpolates,
/// which takes three or four looks among a billion rows, and halves in turns if the rows' lengths are too
/// uneven.
class RowSearch {
 public:
  /// As for PairIndex::find().
  RowSearch(const PairIndex& index, std::uint64_t position, std::uint64_t limit)
      : index_(&index), position_(position), stop_(index.sequences()), stop_start_(limit) {}

  const PairIndex& index() const noexcept { return *index_; }
  bool is_done() const noexcept { return stop_ - first_ <= 1; }
  std::uint64_t row() const noexcept { return first_; }

  /// The rows whose starts narrow() will look at.
  std::pair<std::uint64_t, std::uint64_t> next_rows() const noexcept {
    constexpr std::uint64_t kRowsAround = 256;
    const bool halves = looks_ >= 4 && looks_ % 2 == 0;
    const auto ahead =
        __uint128_t{position_ - first_start_} * (stop_ - first_) / (stop_start_ - first_start_);
    const std::uint64_t guess = first_ + (halves ? (stop_ - first_) / 2 : static_cast<std::uint64_t>(ahead));
    return {guess - std::min(guess - first_, kRowsAround), std::min(stop_, guess + kRowsAround)};
  }

  void narrow() {
    if (is_done()) return;
    const auto [first, stop] = next_rows();
    const auto rows = std::views::iota(std::max(first, first_ + 1), stop);
    const auto after = std::ranges::partition_point(
        rows, [&](std::uint64_t row) { return index_->start(row) <= position_; });
    if (after != rows.end()) stop_start_ = index_->start(stop_ = *after);
    if (after != rows.begin()) first_start_ = index_->start(first_ = *std::ranges::prev(after));
    ++looks_;
  }

 private:
  const PairIndex* index_;
  std::uint64_t position_;
  /// The row is one of [first_, stop_). The position lies between their starts.
  std::uint64_t first_ = 0;
  std::uint64_t stop_;
  std::uint64_t first_start_ = 0;
  std::uint64_t stop_start_;
  unsigned looks_ = 0;
};

}  // namespace tokenmill
