#pragma once
// Work that needs all rows is done in stages of independent tasks. One machine does them in order. Shards
// share them out: each takes its own, and then any that nobody is working on. So shards need not run at the
// same time, and none waits for one that has died.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <string>

#include "curation/work_folder.h"
#include "store/rewrite/operation.h"
#include "tokenmill/build_options.h"

namespace tokenmill::curation {

/// What a task may use.
struct Work {
  WorkFolder files;
  /// A local folder of this process alone, on the disk of `files` if that is local.
  std::filesystem::path scratch;
  unsigned threads = 1;
  /// In bytes, for all threads together.
  std::uint64_t memory = 0;
  /// Call one of them at least every second, on the calling thread. They throw to stop the work. The second
  /// takes the share of the task that is done, from 0 to 1.
  std::function<void()> poll;
  std::function<void(double)> progress;
};

struct Stage {
  /// A plain word.
  std::string name;
  /// It may depend on the inputs and the count of shards, but not on threads or memory, which differ between
  /// shards and restarts. The same goes for what a task puts into the folder.
  std::size_t tasks = 1;
  /// Reads the files of earlier stages, and puts its own. Two shards may happen to run the same task.
  std::function<void(std::size_t task, const Work&)> run;
  /// Its share of the time, in any unit.
  double weight = 1;
};

/// Returns once every task has been done: now, by an earlier run, or by another shard.
void run_stages(std::span<const Stage> stages, Shard shard, const Work& work, const Preparation& preparation);

/// Notes that a shard is written. The last one removes the folder.
void leave_work_folder(const WorkFolder& files, Shard shard, const std::filesystem::path& scratch);

}  // namespace tokenmill::curation
