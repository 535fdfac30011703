#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "base/buffer.h"

namespace tokenmill {

/// An empty Buffer borrowed from the thread's own pool, so that short calls, nested ones too, don't allocate.
/// It must end on the thread that made it.
template <typename T>
class Scratch {
 public:
  Scratch() : spare_(pool()) {
    if (spare_.empty()) {
      buffer_ = std::make_unique<Buffer<T>>();
    } else {
      buffer_ = std::move(spare_.back());
      spare_.pop_back();
    }
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (buffer_->capacity() * sizeof(T) > kMaxKeptBytes) return;
    buffer_->clear();
    spare_.push_back(std::move(buffer_));
  }

  Buffer<T>& operator*() noexcept { return *buffer_; }
  Buffer<T>* operator->() noexcept { return buffer_.get(); }

 private:
  using Pool = std::vector<std::unique_ptr<Buffer<T>>>;
  static constexpr std::size_t kMaxKeptBytes = std::size_t{4} << 20;

  static Pool& pool() {
    thread_local Pool spare;
    return spare;
  }

  Pool& spare_;
  std::unique_ptr<Buffer<T>> buffer_;
};

}  // namespace tokenmill
