#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "base/pages.h"

namespace tokenmill {

/// A growable array for hot paths. Unlike std::vector it leaves new elements uninitialized, and lets a
/// writer store past the end first and say afterwards how much of that counts.
template <typename T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept : pages_(std::move(other.pages_)), size_(std::exchange(other.size_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(pages_, other.pages_);
    std::swap(size_, other.size_);
    return *this;
  }
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() = default;

  T* data() noexcept { return static_cast<T*>(pages_.data()); }
  const T* data() const noexcept { return static_cast<const T*>(pages_.data()); }
  T* begin() noexcept { return data(); }
  const T* begin() const noexcept { return data(); }
  T* end() noexcept { return data() + size_; }
  const T* end() const noexcept { return data() + size_; }
  T& operator[](std::size_t i) noexcept { return data()[i]; }
  const T& operator[](std::size_t i) const noexcept { return data()[i]; }
  std::size_t size() const noexcept { return size_; }
  std::size_t capacity() const noexcept { return pages_.size() / sizeof(T); }
  bool empty() const noexcept { return size_ == 0; }
  std::span<const T> span() const noexcept { return {data(), size_}; }
  std::string_view view() const noexcept
    requires std::is_same_v<T, char>
  {
    return {data(), size_};
  }

  /// Makes room for `count` more elements and returns the end. Pass the new end to commit().
  T* prepare(std::size_t count) {
    if (count > capacity() - size_) [[unlikely]] {
      pages_.grow(std::max({size_ + count, 2 * capacity(), std::size_t{64}}) * sizeof(T), size_ * sizeof(T));
    }
    return end();
  }
  void commit(const T* new_end) noexcept { size_ = static_cast<std::size_t>(new_end - data()); }

  void resize(std::size_t size) {
    if (size > size_) prepare(size - size_);
    size_ = size;
  }
  void clear() noexcept { size_ = 0; }
  void push_back(T value) {
    *prepare(1) = value;
    ++size_;
  }
  void append(std::span<const T> values) {
    if (values.empty()) return;
    std::memcpy(prepare(values.size()), values.data(), values.size_bytes());
    size_ += values.size();
  }

 private:
  Pages pages_;
  std::size_t size_ = 0;
};

}  // namespace tokenmill
