#pragma once

#include <atomic>
#include <cstdint>

#include "base/pages.h"

namespace tokenmill {

/// Bits that start clear, and that any thread may set. Use them to skip work that may safely be done twice.
class SharedFlags {
 public:
  SharedFlags() = default;
  explicit SharedFlags(std::uint64_t count) : words_((count / 64 + 1) * 8, Pages::Fill::zeros) {}

  bool is_set(std::uint64_t flag) const {
    return (word(flag).load(std::memory_order_relaxed) & bit(flag)) != 0;
  }
  void set(std::uint64_t flag) const { word(flag).fetch_or(bit(flag), std::memory_order_relaxed); }

  /// As is_set() and set(), and a thread that sees the flag also sees what was written before it was set.
  bool acquire(std::uint64_t flag) const {
    return (word(flag).load(std::memory_order_acquire) & bit(flag)) != 0;
  }
  void publish(std::uint64_t flag) const { word(flag).fetch_or(bit(flag), std::memory_order_release); }

 private:
  static std::uint64_t bit(std::uint64_t flag) { return std::uint64_t{1} << (flag % 64); }
  std::atomic<std::uint64_t>& word(std::uint64_t flag) const {
    return static_cast<std::atomic<std::uint64_t>*>(words_.data())[flag / 64];
  }

  Pages words_;
};

}  // namespace tokenmill
