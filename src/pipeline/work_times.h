#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace tokenmill {

/// Where the workers' time goes, which tells how far more threads could help.
class WorkTimes {
 public:
  enum Part { reading_in_turn, writing_in_turn, in_parallel, kParts };

  template <typename Task>
  void count(Part part, const Task& task) {
    const auto start = std::chrono::steady_clock::now();
    task();
    nanoseconds_[part] += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  }

  /// Writes the seconds as JSON to the file that TOKENMILL_WORK_TIMES names, if it is set.
  void report() const;

 private:
  std::atomic<std::int64_t> nanoseconds_[kParts] = {};
};

}  // namespace tokenmill
