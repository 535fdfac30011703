#include "base/threads.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/cgroup_limits.h"
#include "base/stop_scope.h"

namespace tokenmill {

unsigned default_threads() {
  unsigned cores = std::thread::hardware_concurrency();
#ifdef __linux__
  std::array<cpu_set_t, 8> allowed{};  // One set holds only 1,024 CPUs.
  if (sched_getaffinity(0, sizeof(allowed), allowed.data()) == 0) {
    cores = static_cast<unsigned>(CPU_COUNT_S(sizeof(allowed), allowed.data()));
  }
#endif
  static const std::optional<unsigned> quota = cgroup_cpu_limit();
  return std::max(1U, std::min(cores, quota.value_or(cores)));
}

void parallel_for(std::size_t count, unsigned threads, const std::function<void(std::size_t)>& task,
                  const std::function<void()>& poll) {
  std::atomic<std::size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  std::atomic<bool> has_failed = false;
  std::condition_variable ended;
  std::size_t ended_helpers = 0;
  const auto fail = [&] {
    next = count;
    const std::lock_guard lock(mutex);
    if (!failure) failure = std::current_exception();
    has_failed = true;
  };
  const auto work = [&, outer = StopScope::current()](bool polls) {
    const StopScope scope(has_failed, outer);
    try {
      for (std::size_t i = next++; i < count; i = next++) {
        task(i);
        if (polls) poll();
      }
    } catch (...) {
      fail();
    }
  };
  const auto help = [&] {
    work(false);
    const std::lock_guard lock(mutex);
    ++ended_helpers;
    ended.notify_one();
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t i = 1; i < std::min<std::size_t>(threads, count); ++i) helpers.emplace_back(help);
    work(static_cast<bool>(poll));
    try {
      std::unique_lock lock(mutex);
      wait_for_others(ended, lock, [&] { return has_failed || ended_helpers == helpers.size(); });
    } catch (...) {
      fail();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace tokenmill
