#include "exec/ordered_chunks.h"

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>

#include "base/stop_scope.h"
#include "base/threads.h"

namespace tokenmill {

void run_in_order(unsigned threads, const std::function<std::unique_ptr<ChunkWorker>()>& make_worker,
                  const std::function<void()>& poll) {
  const std::thread::id caller = std::this_thread::get_id();
  std::mutex mutex;
  std::condition_variable turn;
  std::uint64_t claimed = 0;
  std::uint64_t committed = 0;
  bool failed = false;

  const auto work = [&](ChunkWorker& worker) {
    for (std::unique_lock lock(mutex); !failed && worker.claim();) {
      const std::uint64_t ticket = claimed++;
      lock.unlock();
      std::exception_ptr error;
      try {
        worker.process();
      } catch (...) {
        error = std::current_exception();
      }
      lock.lock();
      wait_for_others(turn, lock, [&] { return committed == ticket || failed; });
      if (failed) return;
      lock.unlock();
      if (error) std::rethrow_exception(error);
      worker.commit();
      if (std::this_thread::get_id() == caller) poll();
      lock.lock();
      ++committed;
      turn.notify_all();
    }
  };
  poll();
  parallel_for(threads, threads, [&](std::size_t) {
    try {
      work(*make_worker());
    } catch (...) {
      const std::lock_guard lock(mutex);
      failed = true;
      turn.notify_all();
      throw;
    }
  });
}

}  // namespace tokenmill
