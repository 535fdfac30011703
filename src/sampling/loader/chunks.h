#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "sampling/loader/length_groups.h"
#include "sampling/loader/order.h"
#include "sampling/loader/sampler.h"

namespace tokenmill {

/// Cuts each epoch's order of rows into chunks, and makes samples of one chunk without looking at any other.
/// That is why packing can start, and resume, at once. In block order, a chunk has one block of each lane.
/// Threads may share one.
class Chunks {
 public:
  /// The arguments must outlive this.
  Chunks(const Sources& sources, SourceRange range, const LoaderSettings& settings);

  /// Which chunk an epoch serves in that slot.
  std::uint64_t chunk_in(std::uint64_t epoch, std::uint64_t slot) const;

  Samples plan(std::uint64_t epoch, std::uint64_t chunk) const;
  /// The size of plan(), for less work.
  std::uint64_t count_samples(std::uint64_t epoch, std::uint64_t chunk) const;
  /// Adds the losses of the chunk's rows [first, stop), to one report or to one for each dataset.
  void add_losses(std::uint64_t epoch, std::uint64_t chunk, std::uint64_t first, std::uint64_t stop,
                  std::span<DatasetReport> reports) const;

  std::uint64_t count() const noexcept { return count_; }
  /// Of every chunk but the last.
  std::uint64_t rows_each() const noexcept { return rows_each_; }
  std::uint64_t rows_in(std::uint64_t chunk) const {
    return std::min(rows_each_, order_.size() - chunk * rows_each_);
  }
  /// The epoch whose order of rows this one uses. One dataset's rows keep their groups, so that all its
  /// epochs have the same number of samples.
  std::uint64_t rows_epoch(std::uint64_t epoch) const noexcept { return keeps_groups_ ? 0 : epoch; }
  const Order& order() const noexcept { return order_; }

 private:
  std::vector<RowSpan> draw_rows(std::uint64_t epoch, std::uint64_t first, std::uint64_t stop) const;
  std::vector<RowSpan> row_spans_of(std::uint64_t epoch, std::uint64_t chunk, DatasetReport& losses) const;
  Samples group(std::span<const RowSpan> row_spans) const;
  /// As they are, or in block order cut into lanes.
  std::vector<std::span<const RowSpan>> lanes_of(std::span<const RowSpan> row_spans) const;
  Samples plan_lanes(std::span<const RowSpan> row_spans, std::uint64_t chunk, std::uint64_t key) const;

  const Sources& sources_;
  const LoaderSettings& settings_;
  Order order_;
  std::optional<LengthGroups> length_groups_;
  bool keeps_groups_;
  /// Shuffles the chunks, and the samples in each.
  std::uint64_t seed_;
  std::uint64_t rows_each_;
  std::uint64_t count_;
};

}  // namespace tokenmill
