#include "store/early_sync.h"

#include "base/without_sync.h"

namespace tokenmill {
namespace {

/// A disk that is slower than the writers gets fewer and larger syncs.
constexpr std::uint64_t kMinSyncedBytes = std::uint64_t{4} << 20;

}  // namespace

void EarlySync::note(std::uint64_t bytes) {
  if (WithoutSync::holds()) return;
  const std::lock_guard lock(mutex_);
  unsynced_ += bytes;
  if (unsynced_ < kMinSyncedBytes || stops_) return;
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
  changed_.notify_one();
}

void EarlySync::finish() {
  stop();
  const std::lock_guard lock(mutex_);
  stops_ = false;
  if (failure_) std::rethrow_exception(failure_);
}

void EarlySync::run() try {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    changed_.wait(lock, [this] { return stops_ || unsynced_ >= kMinSyncedBytes; });
    if (stops_) return;
    unsynced_ = 0;
    lock.unlock();
    file_.sync();
  }
} catch (...) {
  failure_ = std::current_exception();
}

void EarlySync::stop() {
  {
    const std::lock_guard lock(mutex_);
    stops_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

}  // namespace tokenmill
