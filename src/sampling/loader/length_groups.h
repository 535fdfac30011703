#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "sampling/loader/order.h"
#include "sampling/loader/sources.h"

namespace tokenmill {

/// The order of transformers' LengthGroupedSampler, for a global batch and torch's seed `seed + epoch`.
/// Threads may share one.
class LengthGroups {
 public:
  using Positions = std::vector<std::uint32_t>;

  /// The arguments must outlive this. Throws std::invalid_argument for 2^32 rows or more.
  LengthGroups(const Sources& sources, const Order& order, const LoaderOptions& options);

  /// A permutation of the positions in `order`. Making it reads all rows' lengths.
  std::shared_ptr<const Positions> of(std::uint64_t epoch) const;

 private:
  Positions make(std::uint64_t epoch) const;

  const Sources& sources_;
  const Order& order_;
  const LoaderOptions& options_;
  mutable std::mutex mutex_;
  mutable std::uint64_t epoch_ = 0;
  mutable std::shared_ptr<const Positions> positions_;
};

}  // namespace tokenmill
