#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <span>

#include "base/function_ref.h"
#include "records/input.h"
#include "tokenmill/build_options.h"

namespace tokenmill {

/// Progress that workers change while the calling thread reports it.
class SharedProgress {
 public:
  /// The total is the inputs' size, unless that of one is unknown.
  explicit SharedProgress(std::span<const Input> inputs) {
    if (!std::ranges::all_of(inputs, &Input::can_be_read_twice)) return;
    for (const Input& input : inputs) progress_.total_bytes += input.bytes_before(input.bytes);
  }

  void update(FunctionRef<void(Progress&)> change) {
    const std::lock_guard lock(mutex_);
    change(progress_);
  }

  Progress now() const {
    const std::lock_guard lock(mutex_);
    return progress_;
  }

  /// The listener may be empty. It runs without the lock, so that a slow one holds up no worker.
  void report_to(const std::function<void(const Progress&)>& listener) const {
    if (listener) listener(now());
  }

 private:
  mutable std::mutex mutex_;
  Progress progress_;
};

}  // namespace tokenmill
