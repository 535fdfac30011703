#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace tokenmill {

/// Deals an endless sequence of draws to the datasets of a mix, evenly and by weight. Any draw is found
/// without going through those before it.
class Turns {
 public:
  explicit Turns(std::span<const double> weights);

  struct Turn {
    std::size_t source;
    /// How many draws that dataset had before.
    std::uint64_t number;
  };
  Turn at(std::uint64_t draw) const;

  /// How many of the first `draws` go to a dataset.
  std::uint64_t taken_by(std::size_t source, std::uint64_t draws) const;

 private:
  /// The datasets [first, last) deal their turns to their two halves, as a sequence is drawn on a grid.
  void divide(std::span<const double> weights, std::size_t first, std::size_t last);
  /// How many of a range's first `turns` go to the half before `middle`.
  std::uint64_t turns_before(std::size_t middle, std::uint64_t turns) const;

  /// By a range's middle: its first half's share, in 2^-63.
  std::vector<std::uint64_t> shares_;
};

}  // namespace tokenmill
