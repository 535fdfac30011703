#pragma once

#include <cstdint>
#include <vector>

#include "sampling/loader/sampler.h"
#include "sampling/loader/step_schedule.h"

namespace tokenmill {

/// Which rank serves which of a step's samples. Their shares differ by one at most. Each takes consecutive
/// samples or, in block order, those of its own lanes.
class Deal {
 public:
  /// `samples` is how many the step has on all ranks together. `sampler` must outlive this.
  Deal(const Sampler& sampler, const LoaderSettings& settings, const StepPosition& position,
       std::uint64_t samples);

  const StepPosition& position() const noexcept { return position_; }
  std::uint64_t samples() const noexcept { return samples_; }

  /// Their numbers in the epoch.
  std::vector<std::uint64_t> samples_of(std::uint64_t rank) const;
  /// The blocks of its own lanes that a rank draws on. Only block order has any.
  std::vector<Block> blocks_of(std::uint64_t rank) const;

 private:
  /// How many samples the first `ranks` take.
  std::uint64_t taken_by(std::uint64_t ranks) const;
  void deal_by_lane(std::uint64_t datasets);

  const Sampler& sampler_;
  StepPosition position_;
  std::uint64_t samples_;
  std::uint64_t ranks_;
  /// In block order: the samples, rank after rank, and how many at the front of each share are of the rank's
  /// own lanes.
  std::vector<std::uint64_t> dealt_;
  std::vector<std::uint64_t> own_;
};

}  // namespace tokenmill
