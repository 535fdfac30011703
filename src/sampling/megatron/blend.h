#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>

#include "sampling/megatron/index_cache.h"

namespace tokenmill {

/// Megatron's blend: each item comes from the dataset that is furthest behind its share.
class Blend {
 public:
  /// `sizes` are the datasets'. With a `size`, a dataset that runs out is a DatasetError. Without one, it
  /// drops out, and the blend has every item once. The shares must add up to 1.
  Blend(std::span<const double> shares, std::span<const std::uint64_t> sizes,
        std::optional<std::uint64_t> size, const std::filesystem::path& cache);

  std::uint64_t size() const noexcept { return size_; }

  struct Item {
    std::size_t dataset;
    std::uint64_t sample;
  };
  /// Throws std::out_of_range.
  Item at(std::uint64_t item) const;

  std::span<const std::uint32_t> dataset_index() const { return index_.numbers().first(size_); }
  std::span<const std::uint32_t> sample_index() const { return index_.numbers().subspan(size_, size_); }
  /// How many items each dataset gives.
  std::span<const std::uint32_t> counts() const { return index_.numbers().subspan(2 * size_); }

 private:
  std::uint64_t size_;
  CachedIndex index_;
};

}  // namespace tokenmill
