#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "sampling/batch_memory.h"
#include "sampling/loader/deal.h"
#include "sampling/loader/noise.h"
#include "sampling/loader/sampler.h"
#include "sampling/loader/step_schedule.h"

namespace tokenmill {

/// Makes the batch of any step and rank. It has no position of its own. Threads may share the const calls.
class Batcher {
 public:
  /// Reads no row. Throws std::invalid_argument or DatasetError for data that does not fit the settings.
  Batcher(std::vector<WeightedDataset> mix, LoaderSettings settings);
  Batcher(const Batcher&) = delete;
  Batcher& operator=(const Batcher&) = delete;
  ~Batcher() = default;

  const LoaderSettings& settings() const noexcept { return settings_; }
  const Sources& sources() const noexcept { return sources_; }
  const Sampler& sampler() const noexcept { return *sampler_; }

  /// Throws as refuse_long_rows() and refuse_broken_pairs() do. Call it before anything is served or counted.
  void check_lengths();
  /// As Sampler::resume().
  void resume(const StepPosition& position, std::vector<DatasetPlace> places);
  /// For the child of a fork: a thread of the parent may have been in the middle of changing the sampler.
  void abandon_sampler();

  /// One rank's share of a step.
  struct Share {
    Samples sequences;
    /// The row spans from here on are a repeat.
    std::size_t first_repeated;
    /// What the repeat took the place of, having nothing to train.
    std::vector<RowSpan> replaced;
    /// The samples' numbers in the epoch. A rank without one has the number after the step's last.
    std::vector<std::uint64_t> samples;
  };
  /// `samples` is how many the step has on all ranks together.
  Share share_of(const StepPosition& position, std::uint64_t samples, std::uint64_t rank) const {
    return share_of({*sampler_, settings_, position, samples}, rank);
  }
  Share share_of(const Deal& deal, std::uint64_t rank) const;
  /// What this rank draws on at that step, and no other rank is meant to. Only block order has any.
  std::vector<Block> blocks_of(const StepPosition& position, std::uint64_t samples) const {
    return Deal(*sampler_, settings_, position, samples).blocks_of(settings_.rank);
  }
  /// This rank's.
  Batch batch_at(StepPosition position, std::uint64_t samples) const;

  /// The same in two halves, between which remote data is fetched. The first gives only a share's own
  /// samples, and reads none of their numbers. `by_token` is as in Samples.
  Share draw(const Deal& deal, std::uint64_t rank, bool by_token) const;
  Batch batch_of(const StepPosition& position, std::uint64_t samples, Share share) const;

  /// Of the epoch that `schedule` is in.
  EpochReport report(const StepSchedule& schedule) const;

 private:
  std::unique_ptr<Sampler> make_sampler() const;
  void complete(StepPosition first, std::uint64_t samples, std::uint64_t rank, Share& share) const;
  bool trains(std::span<const RowSpan> sequence) const;
  void replace_if_untrained(const StepPosition& first, Share& share) const;

  LoaderSettings settings_;
  Sources sources_;
  std::unique_ptr<Sampler> sampler_;
  std::optional<Noiser> noiser_;
  BatchMemory memory_;
  /// Whether the labels come from the data, and a sequence is long enough to train one.
  bool has_targets_;
  bool are_lengths_checked_ = false;
  StepPosition resumed_at_;
  std::vector<DatasetPlace> resumed_places_;
};

/// Whether several datasets go into one order of rows. Otherwise each makes its own samples, and has a place.
inline bool draws_rows_together(const LoaderSettings& settings) {
  return settings.version == 1 || settings.group_by_length;
}

}  // namespace tokenmill
