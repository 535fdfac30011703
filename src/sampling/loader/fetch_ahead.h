#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "sampling/loader/fetched_steps.h"

namespace tokenmill {

/// Makes the batches of a mix with remote datasets. The order is a function of the position, so it knows what
/// later steps will read, and keeps their requests under way. It has no thread: those that make batches plan
/// on the side. They may share one, but not across a fork.
class FetchAhead {
 public:
  FetchAhead(std::shared_ptr<const Batcher> batcher, StepSchedule start);

  /// As Prefetcher::Make. Each number is asked for once, and about in order.
  std::optional<Batch> make(std::uint64_t number);

 private:
  struct Planned {
    /// Null if planning met damage, which must be reported by the step that it belongs to.
    std::shared_ptr<FetchedSteps> steps;
    std::size_t index;
  };

  FetchedSteps::Step step_at(std::uint64_t number) const;
  std::optional<Planned> take(std::uint64_t number);
  /// Needs `planning_`.
  void plan_from(std::uint64_t number);

  std::shared_ptr<const Batcher> batcher_;
  StepSchedule start_;

  std::timed_mutex planning_;
  std::uint64_t next_unplanned_ = 0;
  bool is_all_planned_ = false;
  std::uint64_t bytes_per_step_ = 0;
  std::shared_ptr<const FetchedSteps> latest_;

  std::mutex mutex_;
  std::map<std::uint64_t, Planned> planned_;
};

}  // namespace tokenmill
