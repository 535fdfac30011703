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
  Junctions() = default;
  explicit Junctions(const ModelSpec& model);

  bool empty() const { return joined_.empty(); }

  /// May be true wrongly, unless both are ASCII.
  bool may_join(char32_t left, char32_t right) const {
    const std::size_t index = index_of(left, right);
    return (joined_[index / 64] >> index % 64 & 1) != 0;
  }

  /// The last bytes of the characters that a merge joins to a following `right`.
  simd::ByteSet bytes_joined_to(char32_t right) const;

  void visit_tables(CompiledTables& compiled) { compiled(pairs_, joined_); }

 private:
  static constexpr std::size_t kAsciiPairs = 128 * 128;
  static constexpr unsigned kHashBits = 20;

  static std::size_t index_of(char32_t left, char32_t right) {
    if ((left | right) < 0x80) return left * 128 + right;
    return kAsciiPairs + ((std::uint64_t{left} << 21 | right) * 0x9E3779B97F4A7C15 >> (64 - kHashBits));
  }

  /// Each joined pair once, in order, with the right character in the upper half.
  Table<std::uint64_t> pairs_;
  /// A bit for each index.
  Table<std::uint64_t> joined_;
};

}  // namespace tokenmill
