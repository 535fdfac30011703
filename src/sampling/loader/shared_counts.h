#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace tokenmill {

/// A list of counts that is costly to make, and the same for all who ask with one key.
struct CountingJob {
  /// Names everything that the counts depend on.
  std::string key;
  std::uint64_t size = 0;
  /// How many a process takes on at a time.
  std::uint64_t slice_size = 1;
  /// From 0 to 1: where this process starts, so that the ranks seldom reach for the same slice.
  double start = 0;
  /// Called on several threads.
  std::function<std::uint64_t(std::uint64_t)> count;
};

/// Processes that share the cache folder divide the work between them, and later ones find it done. Where the
/// cache cannot be written, or the job is one slice, this process does it all. `poll` may throw to stop it.
std::vector<std::uint64_t> shared_counts(const CountingJob& job, const std::function<void()>& poll);

/// For counts that turned out wrong.
void forget_counts(const std::string& key);

}  // namespace tokenmill
