#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

/// Nearly all the work of hashing one part of a stream, which any thread can do before the part's turn.
/// XXH3 adds up each kilobyte by itself, and only mixing those sums must go in order.
class HashPart {
 public:
  /// The bytes are not needed afterwards.
  void prepare(std::string_view bytes, std::uint64_t offset_in_stream);

  std::uint64_t offset() const noexcept { return offset_; }
  std::uint64_t size() const noexcept { return size_; }

 private:
  friend class Hasher;
  struct alignas(64) Sums {
    std::array<std::uint64_t, 8> lanes;
  };

  std::uint64_t offset_ = 0;
  std::uint64_t size_ = 0;
  /// The bytes before and after the summed blocks.
  std::string head_;
  std::string tail_;
  std::vector<Sums> sums_;
};

}  // namespace tokenmill
