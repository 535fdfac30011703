#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "sampling/loader/fetched_steps.h"

namespace tokenmill {

/// A loader's sequences in any order, for a trainer that shards and shuffles by its own means. Threads may
/// share one.
class Sequences {
 public:
  /// Ignores the options for batches and ranks. Throws as Loader does, and refuses long rows at once.
  Sequences(const std::vector<WeightedDataset>& mix, LoaderOptions options);

  /// Of each epoch.
  std::uint64_t size() const noexcept { return size_; }
  /// The batch that a loader of one sequence and one rank has at that place. `index` must be below size().
  Batch get(std::uint64_t epoch, std::uint64_t index) const {
    return batcher_.batch_at({index, epoch, index, 1}, 1);
  }
  /// Starts to fetch what those sequences read of remote datasets, which stays in memory as long as the
  /// result. Their numbers run on through the epochs. `are_in_order` says that all later ones will be read
  /// too.
  std::shared_ptr<FetchedSteps> fetch(std::span<const std::uint64_t> numbers, bool are_in_order,
                                      const FetchedSteps* earlier) const;
  EpochReport report(std::uint64_t epoch) const;

  const LoaderSettings& settings() const noexcept { return batcher_.settings(); }
  /// The served columns that have one number for each id.
  std::vector<std::string> token_columns() const;
  /// Those of text or JSON.
  std::vector<std::string> text_columns() const;

 private:
  Batcher batcher_;
  std::uint64_t size_;
};

}  // namespace tokenmill
