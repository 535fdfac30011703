#pragma once
// How threads that share one job end their long waits, such as those for a server, once one has failed.

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <utility>

namespace tokenmill {

/// While it lives, this thread's long waits give up once `stop` is set, or that of an outer scope.
class StopScope {
 public:
  /// A new thread passes the scope of the one that started it.
  explicit StopScope(const std::atomic<bool>& stop, const StopScope* outer = current()) noexcept
      : stop_(stop), outer_(outer), before_(std::exchange(current_, this)) {}
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope() { current_ = before_; }

  static const StopScope* current() noexcept { return current_; }
  static bool is_stopped() noexcept {
    for (const StopScope* scope = current_; scope != nullptr; scope = scope->outer_) {
      if (scope->stop_) return true;
    }
    return false;
  }

  /// Throws for a Ctrl-C that only the calling thread can learn of. Set once, by a host such as Python.
  static inline void (*check_signals)() = nullptr;

 private:
  static inline thread_local const StopScope* current_ = nullptr;
  const std::atomic<bool>& stop_;
  const StopScope* outer_;
  const StopScope* before_;
};

/// Waits for other threads, and checks for signals meanwhile. If that throws, the lock is not held.
template <typename Ready>
void wait_for_others(std::condition_variable& changed, std::unique_lock<std::mutex>& lock, Ready ready) {
  while (!changed.wait_for(lock, std::chrono::milliseconds(50), ready)) {
    lock.unlock();
    if (StopScope::check_signals != nullptr) StopScope::check_signals();
    lock.lock();
  }
}

}  // namespace tokenmill
