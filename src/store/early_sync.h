#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>

#include "base/file.h"

namespace tokenmill {

/// Sends a growing file to the disk on a thread of its own, so that its last sync has little to wait for.
/// Starting the write-back would not do: a disk keeps what it gets in its own cache until a sync.
class EarlySync {
 public:
  explicit EarlySync(const File& file) : file_(file) {}
  EarlySync(const EarlySync&) = delete;
  EarlySync& operator=(const EarlySync&) = delete;
  ~EarlySync() { stop(); }

  /// Any thread may call it after a write.
  void note(std::uint64_t bytes);
  /// Ends the thread, and throws what a sync has met: the system reports a lost write only once.
  void finish();

 private:
  void run();
  void stop();

  const File& file_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::uint64_t unsynced_ = 0;
  bool stops_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace tokenmill
