#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/json.h"
#include "sampling/loader/sampler.h"

namespace tokenmill {

/// A loader's position: the step, its epoch and its first sample.
struct StepPosition {
  std::uint64_t step = 0;
  std::uint64_t epoch = 0;
  /// Its first sample's number in the epoch.
  std::uint64_t sample = 0;
  /// The samples that all ranks together take in a whole step.
  std::uint64_t stride = 1;

  /// Within the same epoch.
  StepPosition after(std::uint64_t steps) const;
};

/// A run's steps: where it stands, how it got there, and which it leaves out.
class StepSchedule {
 public:
  StepSchedule(std::uint64_t stride, bool drop_last);

  const StepPosition& now() const noexcept { return now_; }
  /// Where the current mix took over. Nothing before it can be reached.
  const StepPosition& start() const noexcept { return start_; }
  /// Starts the current epoch anew, from the current step.
  void restart();
  void move_to(const StepPosition& position) { now_ = position; }
  void begin_next_epoch(const Sampler& sampler);
  void set_epoch(std::uint64_t epoch, const Sampler& sampler);
  void seek(std::uint64_t step, const Sampler& sampler);

  /// The samples of the step at a position: 0 past the epoch's end.
  std::uint64_t samples_at(const StepPosition& position, const Sampler& sampler) const;
  std::uint64_t steps_for(std::uint64_t samples, std::uint64_t stride) const;
  /// Throws DatasetError if there is none.
  std::uint64_t steps_in(std::uint64_t epoch, std::uint64_t stride, const Sampler& sampler) const;
  StepPosition locate(std::uint64_t step, const Sampler& sampler) const;

  void skip(std::uint64_t start, std::uint64_t stop);
  /// From now, past `count` steps that are served and all skipped ones up to the next.
  StepPosition upcoming(std::uint64_t count) const;

  Json save() const;
  /// Keeps this one's stride and skipped steps. Throws JsonError or std::invalid_argument.
  StepSchedule restored(const Json& saved, bool drop_last) const;

 private:
  void branch(StepPosition position);
  [[noreturn]] void refuse_past(const char* unit, std::uint64_t number) const;

  StepPosition now_;
  StepPosition start_;
  bool drop_last_;
  /// The start, and each place where the stride changed or the run jumped, by rising step.
  std::vector<StepPosition> branches_;
  /// Starts and stops, of ranges that do not touch.
  std::map<std::uint64_t, std::uint64_t> skipped_;
};

}  // namespace tokenmill
