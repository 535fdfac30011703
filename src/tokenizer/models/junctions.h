#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "simd/byte_classes.h"
#include "tokenizer/models/model.h"

namespace tokenmill {

/// Which two characters a merge ever joins. Between any others, a piece can be cut without changing its ids.
class Junctions {
 public:
  explicit Junctions(const ModelSpec& model);

  /// May be true wrongly, unless both are ASCII.
  bool may_join(char32_t left, char32_t right) const { return joined_[index_of(left, right)]; }

  /// The last bytes of the characters that a merge joins to a following `right`.
  simd::ByteSet bytes_joined_to(char32_t right) const;

 private:
  static constexpr std::size_t kAsciiPairs = 128 * 128;
  static constexpr unsigned kHashBits = 20;

  static std::size_t index_of(char32_t left, char32_t right) {
    if ((left | right) < 0x80) return left * 128 + right;
    return kAsciiPairs + ((std::uint64_t{left} << 21 | right) * 0x9E3779B97F4A7C15 >> (64 - kHashBits));
  }

  struct Ends {
    char32_t first = 0;
    char32_t last = 0;
  };

  std::span<const Merge> merges_;
  std::vector<Ends> ends_;
  std::vector<bool> joined_;
};

}  // namespace tokenmill
