#pragma once

#include <algorithm>
#include <mutex>
#include <vector>

#include "base/buffer.h"

namespace tokenmill::parquet {

/// Passes buffers from one page to the next, since the kernel would clear each new one. Threads may share it.
class SpareBuffers {
 public:
  SpareBuffers() { spares_.reserve(kMaxSpares); }

  Buffer<char> take(std::size_t size) {
    Buffer<char> buffer = size >= kMinBytes ? take_spare(size) : Buffer<char>();
    if (!fits(buffer, size)) buffer = {};
    buffer.resize(size);
    return buffer;
  }

  void give_back(Buffer<char> buffer) noexcept {
    if (buffer.capacity() < kMinBytes || buffer.capacity() > kMaxBytes) return;
    const std::lock_guard lock(mutex_);
    if (spares_.size() < kMaxSpares) spares_.push_back(std::move(buffer));
  }

 private:
  /// The allocator itself reuses smaller ones.
  static constexpr std::size_t kMinBytes = kHugePageBytes;
  static constexpr std::size_t kMaxBytes = std::size_t{32} << 20;
  static constexpr std::size_t kMaxSpares = 1024;

  static bool fits(const Buffer<char>& buffer, std::size_t size) {
    return size <= buffer.capacity() && buffer.capacity() <= size + size / 4 + kHugePageBytes;
  }

  /// If none fits it gives another, to be freed, so that there are never more than were in use at one time.
  Buffer<char> take_spare(std::size_t size) {
    const std::lock_guard lock(mutex_);
    if (spares_.empty()) return {};
    const auto spare =
        std::find_if(spares_.begin(), spares_.end() - 1, [&](const auto& one) { return fits(one, size); });
    Buffer<char> buffer = std::move(*spare);
    spares_.erase(spare);
    return buffer;
  }

  std::mutex mutex_;
  std::vector<Buffer<char>> spares_;
};

}  // namespace tokenmill::parquet
