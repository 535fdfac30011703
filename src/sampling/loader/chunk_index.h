#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "sampling/loader/chunks.h"

namespace tokenmill {

/// Numbers an epoch's samples across its chunks. It learns where each chunk starts as it goes through them;
/// for a sample that is far from any known start, it counts all chunks. Threads may share one.
class ChunkIndex {
 public:
  /// The arguments must outlive this.
  ChunkIndex(const Chunks& chunks, const Sources& sources, SourceRange range, const LoaderSettings& settings);

  /// The slot of the chunk that has the sample, and that chunk's first sample. Past the end, they are the
  /// counts of chunks and of samples.
  Bookmark find(std::uint64_t epoch, std::uint64_t sample) const;
  /// Takes what find() gave.
  void remember(std::uint64_t epoch, const Bookmark& bookmark) const;

  std::shared_ptr<const Samples> plan(std::uint64_t epoch, std::uint64_t slot) const;

  /// The first sample in each slot, and the count of all.
  std::shared_ptr<const std::vector<std::uint64_t>> all_starts(std::uint64_t epoch) const;
  /// If that is known without any work.
  std::optional<std::uint64_t> known_count(std::uint64_t epoch) const;

 private:
  struct Epoch {
    /// By its first sample: the slot of each chunk that has been met.
    std::map<std::uint64_t, std::uint64_t> slots{{0, 0}};
    std::shared_ptr<const std::vector<std::uint64_t>> starts;
  };
  struct Plan {
    std::uint64_t epoch = 0;
    std::uint64_t slot = 0;
    std::mutex mutex;
    std::optional<Samples> samples;
  };
  struct Nearest {
    Bookmark bookmark;
    bool has_sample;
  };

  Nearest nearest(std::uint64_t epoch, std::uint64_t sample) const;
  std::string counts_key(std::uint64_t epoch) const;
  /// Needs the lock.
  Epoch& epoch_at(std::uint64_t epoch) const;

  const Chunks& chunks_;
  const Sources& sources_;
  SourceRange range_;
  const LoaderSettings& settings_;

  mutable std::mutex mutex_;
  mutable std::map<std::uint64_t, Epoch> epochs_;
  mutable std::deque<std::shared_ptr<Plan>> plans_;
  /// Of the largest plan so far.
  mutable std::uint64_t plan_spans_ = 1;
  /// By epoch; or for one dataset, whose epochs are all equally long, under 0.
  mutable std::map<std::uint64_t, std::uint64_t> counts_;
  /// The samples of each chunk, and the order of rows that they hold for.
  mutable std::shared_ptr<const std::vector<std::uint64_t>> sizes_;
  mutable std::uint64_t sizes_epoch_ = 0;
};

}  // namespace tokenmill
