#include "io/io_lock.h"

#include <pthread.h>

#include <atomic>
#include <memory>

namespace tokenmill {
namespace {

struct SharedByThreads {
  std::mutex mutex;
  std::mutex memory_mutex;
  std::condition_variable request_ended;
  std::atomic<unsigned> forks = 0;
};

/// Never destroyed, since threads may still wait when the process exits.
SharedByThreads& shared_by_threads() {
  static SharedByThreads& shared = *[] {
    pthread_atfork(
        [] {
          shared.mutex.lock();
          shared.memory_mutex.lock();
        },
        [] {
          shared.memory_mutex.unlock();
          shared.mutex.unlock();
        },
        [] {
          // The parent's threads still count as waiting in the old one.
          std::construct_at(&shared.request_ended);
          ++shared.forks;
          shared.memory_mutex.unlock();
          shared.mutex.unlock();
        });
    return new SharedByThreads;
  }();
  return shared;
}

}  // namespace

std::unique_lock<std::mutex> lock_io() { return std::unique_lock(shared_by_threads().mutex); }

std::unique_lock<std::mutex> lock_request_memory() {
  return std::unique_lock(shared_by_threads().memory_mutex);
}

std::condition_variable& request_ended() { return shared_by_threads().request_ended; }

unsigned fork_depth() { return shared_by_threads().forks; }

}  // namespace tokenmill
