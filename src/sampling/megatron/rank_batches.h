#pragma once

#include <cstdint>
#include <vector>

namespace tokenmill {

/// The items of one rank's micro batches, as Megatron's two data-parallel samplers deal them.
class RankBatches {
 public:
  struct Place {
    std::uint64_t total = 0;
    std::uint64_t consumed = 0;
    std::uint64_t micro_batch = 1;
    std::uint64_t rank = 0;
    std::uint64_t ranks = 1;
  };

  // Both throw std::invalid_argument.
  /// In order, to the end of the data.
  static RankBatches single(const Place& place, bool drop_last);
  /// Shuffled, to the end of the current epoch.
  static RankBatches cyclic(const Place& place, bool sharded);

  std::uint64_t size() const noexcept { return size_; }
  std::uint64_t micro_batch() const noexcept { return place_.micro_batch; }
  /// Throws std::out_of_range.
  std::vector<std::uint64_t> at(std::uint64_t step) const;

 private:
  explicit RankBatches(const Place& place);

  Place place_;
  std::uint64_t size_ = 0;
  /// All this rank's items; empty for the single sampler.
  std::vector<std::uint32_t> items_;
};

}  // namespace tokenmill
