#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace tokenmill::jinja {

class Clock;

/// Owns values until it is destroyed, and meters the work that is done on them.
class Arena {
 public:
  /// Past either limit, LimitExceeded is thrown.
  explicit Arena(std::uint64_t max_steps = UINT64_MAX, std::uint64_t max_bytes = UINT64_MAX)
      : steps_left_(max_steps), max_bytes_(max_bytes) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() = default;

  /// The clock that strftime_now() reads. Null means the system's.
  const Clock* clock = nullptr;

  /// A step is about what one node of a template takes.
  void spend(std::uint64_t steps) {
    if (steps > steps_left_) fail_for_time();
    steps_left_ -= steps;
  }
  void spend_on_bytes(std::size_t bytes) { spend(1 + bytes / 8); }
  /// Throws unless this much more memory is allowed.
  void check_room(std::uint64_t bytes) const;

  /// Uninitialized.
  template <typename T>
  T* allocate(std::size_t count) {
    return reinterpret_cast<T*>(allocate_bytes(count * sizeof(T)));
  }

  template <typename T>
  std::span<T> copy(std::span<const T> items) {
    T* target = allocate<T>(items.size());
    std::uninitialized_copy(items.begin(), items.end(), target);
    return {target, items.size()};
  }
  std::string_view copy(std::string_view text) { return {copy<char>(std::span(text)).data(), text.size()}; }

  /// `items` with room for more behind them. Long ones grow in place where they can, so that a template which
  /// collects its output in a variable takes linear time and memory.
  template <typename T>
  T* extend(std::span<const T> items, std::size_t more) {
    return reinterpret_cast<T*>(
        extend_bytes(reinterpret_cast<const char*>(items.data()), items.size_bytes(), more * sizeof(T)));
  }

 private:
  static constexpr std::size_t kFirstBlockBytes = 8192;

  char* allocate_bytes(std::size_t bytes) {
    bytes = (bytes + 7) & ~std::size_t{7};
    if (bytes > static_cast<std::size_t>(end_ - next_)) add_block(bytes);
    next_ += bytes;
    return next_ - bytes;
  }
  char* extend_bytes(const char* data, std::size_t size, std::size_t more);
  void add_block(std::size_t least);
  [[noreturn]] static void fail_for_time();

  std::uint64_t steps_left_;
  std::uint64_t max_bytes_;
  std::uint64_t bytes_ = 0;
  alignas(8) char first_block_[kFirstBlockBytes];
  char* next_ = first_block_;
  char* end_ = first_block_ + kFirstBlockBytes;
  std::vector<std::unique_ptr<char[]>> blocks_;
  /// The free bytes behind the ends of long values.
  std::unordered_map<const char*, std::size_t> room_;
};

}  // namespace tokenmill::jinja
