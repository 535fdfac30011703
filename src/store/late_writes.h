#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <utility>
#include <vector>

namespace tokenmill {

/// Work on bytes that have their place in a file, which any thread may do later: summing and writing them.
using LateWrites = std::vector<std::function<void()>>;

/// Results that are made late and in any order, and taken in the order of their bytes.
template <typename Result>
class LateResults {
 public:
  /// Leaves `make` in `late`, or without that runs it now.
  template <typename Make>
  void add(LateWrites* late, Make make) {
    const auto task = [&entry = entries_.emplace_back(), make = std::move(make)] {
      make(entry.result);
      entry.is_made.store(true, std::memory_order_release);
    };
    late != nullptr ? void(late->emplace_back(task)) : task();
  }

  /// Goes as far as the first that is not yet made.
  template <typename Take>
  void take_made(const Take& take) {
    for (; !empty() && entries_.front().is_made.load(std::memory_order_acquire); entries_.pop_front())
      take(entries_.front().result);
  }

  bool empty() const noexcept { return entries_.empty(); }

 private:
  struct Entry {
    Result result;
    std::atomic<bool> is_made = false;
  };
  std::deque<Entry> entries_;
};

}  // namespace tokenmill
