#pragma once
// Block order. Saved loader positions depend on every constant of it.

#include <cstdint>

namespace tokenmill {

/// Consecutive tokens of a dataset if windows are served, and otherwise consecutive rows, that one lane
/// serves. They are worth fetching in one request.
struct Block {
  std::uint32_t source = 0;
  std::uint64_t first = 0;
  std::uint64_t stop = 0;
  /// Whether it is served from front to back. Then `first` is as far as the lane has come.
  bool is_in_order = true;
  /// How many lanes of this dataset the rank owns, each with a block open.
  std::uint32_t own_lanes = 1;

  bool operator==(const Block&) const = default;
};

/// One of the `count` lanes that take turns to give a dataset's samples.
struct Lane {
  std::uint32_t source = 0;
  std::uint32_t number = 0;
  std::uint32_t count = 1;
};

/// A shuffle of a dataset's units, windows or rows, that keeps neighbours in one lane. Each lane has an equal
/// stretch of the dataset, so that a round of all lanes samples it evenly. It takes the blocks of its stretch
/// in a random order, and each from front to back, so that a reader can fetch as little of one as it has room
/// for.
class BlockOrder {
 public:
  static BlockOrder of_windows(std::uint64_t windows, std::uint64_t length);
  static BlockOrder of_rows(std::uint64_t rows, std::uint64_t tokens);

  /// A unit, and the end of its block. The units between them come at every lanes()-th position.
  struct Run {
    std::uint64_t unit;
    std::uint64_t stop;
  };
  /// Position p is in lane p mod lanes(). Each key gives another shuffle.
  Run at(std::uint64_t key, std::uint64_t position) const;

  std::uint32_t lanes() const noexcept { return lanes_; }
  std::uint64_t units_in_block() const noexcept { return units_in_block_; }

 private:
  BlockOrder(std::uint64_t units, std::uint64_t units_in_block, std::uint64_t max_lanes);
  std::uint64_t stretch_start(std::uint64_t stretch) const;

  std::uint64_t units_;
  std::uint64_t units_in_block_;
  std::uint32_t lanes_;
};

}  // namespace tokenmill
