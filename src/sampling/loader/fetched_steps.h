#pragma once

#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include "base/function_ref.h"
#include "sampling/loader/batcher.h"
#include "store/read_plan.h"

namespace tokenmill {

/// Some of a rank's steps, with the requests for all that they read from remote datasets under way.
class FetchedSteps {
 public:
  struct Step {
    StepPosition position;
    /// On all ranks together. 0 past the epoch's end.
    std::uint64_t samples = 0;
    /// As Batcher::draw() gives it.
    Batcher::Share drawn{};
  };

  struct Options {
    /// Whether the bytes stay in memory as long as this does, and may be dropped then.
    bool holds = true;
    /// Whether the steps that follow will be served too, so that blocks are worth fetching as a whole.
    bool follows_blocks = true;
    /// The steps before these, if known.
    const FetchedSteps* earlier = nullptr;
  };

  /// Takes up to `count` steps, and ends after one without samples. It waits for indexes, but not for data.
  FetchedSteps(const Batcher& batcher, std::uint64_t count, FunctionRef<Step(std::uint64_t)> step_at,
               const Options& options);

  std::vector<Step>& steps() noexcept { return steps_; }
  /// About how much memory the steps' own ranges take.
  std::uint64_t bytes() const noexcept { return bytes_; }

 private:
  /// Notes what a row span reads, and the block that it lies in, if any.
  struct Read {
    RowSpan span;
    const Block* block;
  };

  void add_reads(const Samples& samples, const std::vector<Block>& blocks, std::vector<Read>& reads) const;
  void add_entries(const Read& read, ReadPlan& plan) const;
  void add_data(const Read& read, const FetchedSteps* earlier, ReadPlan& plan);
  void find_rows(ReadPlan& plan);

  const Batcher& batcher_;
  std::vector<Step> steps_;
  Holds holds_;
  std::uint64_t bytes_ = 0;
  /// Those that are served in any order, by dataset and end.
  std::set<std::pair<std::uint32_t, std::uint64_t>> whole_blocks_;
};

}  // namespace tokenmill
