#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include "records/record.h"

namespace tokenmill::parquet {

static_assert(std::endian::native == std::endian::little);

inline BadRecord damaged(const char* cause) {
  return {"damaged_file", std::string("the file cannot be read as Parquet: ") + cause,
          "Copy or download the file again"};
}

template <typename T>
T load(const char* bytes) {
  T value{};
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

/// Takes a file's bytes from the front, and throws BadRecord where it would pass their end.
class Cursor {
 public:
  /// `cause` is a literal for that fault.
  Cursor(std::string_view bytes, const char* cause) : rest_(bytes), cause_(cause) {}

  std::string_view rest() const noexcept { return rest_; }
  void require(bool condition) const {
    if (!condition) throw damaged(cause_);
  }

  std::string_view take(std::uint64_t count) {
    require(count <= rest_.size());
    const std::string_view taken(rest_.data(), count);
    rest_.remove_prefix(count);
    return taken;
  }
  template <typename T>
  T number() {
    return load<T>(take(sizeof(T)).data());
  }
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
      require(shift < 64);
      const std::uint64_t byte = number<std::uint8_t>();
      value |= (byte & 0x7F) << shift;
      if (byte < 0x80) return value;
    }
  }

 private:
  std::string_view rest_;
  const char* cause_;
};

}  // namespace tokenmill::parquet
