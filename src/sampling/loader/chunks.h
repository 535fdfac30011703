#pragma once

#include <cstdint>
#include <optional>

#include "sampling/loader/length_groups.h"
#include "sampling/loader/order.h"
#include "sampling/loader/sampler.h"

namespace tokenmill {

/// Cuts each epoch's order of rows into chunks, and makes samples of one chunk without looking at any other.
/// That is why packing can start, and resume, at once. Threads may share one.
class Chunks {
 public:
  /// The arguments must outlive this.
  Chunks(const Sources& sources, const LoaderOptions& options);

  struct Chunk {
    Samples samples;
    /// Only its counts of split, cut and dropped rows and tokens are set.
    EpochReport losses;
  };
  Chunk plan(std::uint64_t epoch, std::uint64_t chunk) const;

  std::uint64_t count() const noexcept { return count_; }
  /// Of every chunk but one.
  std::uint64_t rows_each() const noexcept { return rows_each_; }
  const Order& order() const noexcept { return order_; }
  /// Whether each row is one sample, whatever its length.
  bool is_one_to_one() const noexcept { return is_one_to_one_; }

 private:
  void fit(Piece row, std::uint64_t epoch, std::vector<Piece>& pieces, EpochReport& losses) const;

  const Sources& sources_;
  const LoaderOptions& options_;
  Order order_;
  std::optional<LengthGroups> length_groups_;
  /// Whether a sample holds several rows.
  bool groups_;
  bool is_one_to_one_;
  std::uint64_t rows_each_;
  std::uint64_t count_;
};

}  // namespace tokenmill
