#pragma once

#include <cstddef>
#include <vector>

#include "base/buffer.h"

namespace tokenmill {

/// An empty Buffer borrowed from the thread's own pool, so that short calls, nested ones too, don't allocate.
template <typename T>
class Scratch {
 public:
  Scratch() {
    std::vector<Buffer<T>>& spare = pool();
    if (spare.empty()) return;
    buffer_ = std::move(spare.back());
    spare.pop_back();
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (buffer_.capacity() * sizeof(T) > kMaxKeptBytes) return;
    buffer_.clear();
    pool().push_back(std::move(buffer_));
  }

  Buffer<T>& operator*() noexcept { return buffer_; }
  Buffer<T>* operator->() noexcept { return &buffer_; }

 private:
  static constexpr std::size_t kMaxKeptBytes = std::size_t{4} << 20;

  static std::vector<Buffer<T>>& pool() {
    thread_local std::vector<Buffer<T>> spare;
    return spare;
  }

  Buffer<T> buffer_;
};

}  // namespace tokenmill
