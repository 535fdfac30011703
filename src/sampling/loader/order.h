#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "tokenmill/loader.h"

namespace tokenmill {

/// The order in which a mix's units, its rows or its windows, are drawn: a pure function of the position.
/// The datasets take even turns by weight, and each goes through all its units before it repeats one. An
/// epoch has as many draws as they have units together.
class Order {
 public:
  /// Throws DatasetError if a dataset has no unit.
  Order(std::span<const WeightedDataset> mix, std::vector<std::uint64_t> units, const LoaderOptions& options);

  struct Draw {
    std::size_t source;
    std::uint64_t unit;
  };
  Draw at(std::uint64_t epoch, std::uint64_t position) const;

  std::uint64_t size() const noexcept { return size_; }

  /// How often the epoch goes through each dataset.
  std::vector<double> repeats(std::uint64_t epoch) const;

 private:
  /// The datasets [first, last) deal their turns to their two halves, as a line is drawn on a grid.
  void divide(std::span<const WeightedDataset> mix, std::size_t first, std::size_t last);
  /// How many of a range's first `turns` go to the half before `middle`.
  std::uint64_t turns_before(std::size_t middle, std::uint64_t turns) const;
  std::uint64_t draws_from(std::size_t source, std::uint64_t draws) const;

  std::vector<std::uint64_t> units_;
  /// By a range's middle: its first half's share, in 2^-63.
  std::vector<std::uint64_t> shares_;
  std::uint64_t size_ = 0;
  bool shuffle_;
  std::uint64_t seed_;
};

}  // namespace tokenmill
