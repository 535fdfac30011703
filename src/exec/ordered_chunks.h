#pragma once

#include <functional>
#include <memory>

namespace tokenmill {

/// One thread's share of a job whose output must not depend on the count of threads. It holds one chunk at a
/// time, which bounds the job's memory.
class ChunkWorker {
 public:
  virtual ~ChunkWorker() = default;

  /// Takes the job's next chunk, or returns false if none is left. One worker at a time is in here.
  virtual bool claim() = 0;
  /// Runs in parallel with other workers.
  virtual void process() = 0;
  /// One worker at a time is in here, in the order of the claims.
  virtual void commit() = 0;
};

/// Runs a worker on the calling thread and on `threads` - 1 others, until no chunk is left. Of the errors in
/// process(), that of the earliest chunk is thrown. `poll` is called on the calling thread, never during a
/// commit(), and may throw to stop the job. No thread outlives the call.
void run_in_order(unsigned threads, const std::function<std::unique_ptr<ChunkWorker>()>& make_worker,
                  const std::function<void()>& poll);

}  // namespace tokenmill
