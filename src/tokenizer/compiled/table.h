#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

namespace tokenmill {

/// An array that is either built in this process or borrowed from a mapped compiled file.
template <typename T>
class Table {
 public:
  const T* data() const noexcept { return compiled_ ? borrowed_.data() : own_.data(); }
  std::size_t size() const noexcept { return compiled_ ? borrowed_.size() : own_.size(); }
  bool empty() const noexcept { return size() == 0; }
  const T* begin() const noexcept { return data(); }
  const T* end() const noexcept { return data() + size(); }
  const T& operator[](std::size_t i) const noexcept { return data()[i]; }

  /// Copies what is borrowed.
  std::vector<T>& edit() {
    if (compiled_) own_.assign(begin(), end());
    compiled_.reset();
    return own_;
  }

  void borrow(std::span<const T> values, std::shared_ptr<const void> compiled) {
    own_ = std::vector<T>();
    borrowed_ = values;
    compiled_ = std::move(compiled);
  }

 private:
  std::vector<T> own_;
  std::span<const T> borrowed_;
  std::shared_ptr<const void> compiled_;
};

}  // namespace tokenmill
