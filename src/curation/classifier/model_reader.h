#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tokenmill::fasttext {

/// What is wrong with a model. Callers add the file's name.
class ModelError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Reads a model file from start to end. Every call throws ModelError rather than pass the end.
class ModelReader {
 public:
  explicit ModelReader(std::string_view bytes) : rest_(bytes) {}

  static void check(bool holds, const char* fault) {
    if (!holds) throw ModelError(std::string("the model is damaged: ") + fault);
  }

  std::size_t left() const noexcept { return rest_.size(); }

  /// `count` items of `size` bytes.
  std::string_view take(std::size_t count, std::size_t size = 1) {
    check(count <= rest_.size() / size, "it is cut short");
    const std::string_view taken = rest_.substr(0, count * size);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  template <typename T>
  T number() {
    T value{};
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  template <typename T>
  std::size_t count() {
    const T value = number<T>();
    check(value >= 0, "a count is negative");
    return static_cast<std::size_t>(value);
  }

  bool flag() {
    const auto byte = number<std::uint8_t>();
    check(byte <= 1, "a flag is neither 0 nor 1");
    return byte == 1;
  }

  std::string_view c_string() {
    const std::string_view text = take(rest_.find('\0'));
    take(1);
    return text;
  }

 private:
  std::string_view rest_;
};

}  // namespace tokenmill::fasttext
