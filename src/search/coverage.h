#pragma once
// Which tokens can cover which bytes of a key, and which of those bytes are best looked for.

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "tokenmill/tokenizer.h"

namespace tokenmill {

/// One for each bit of a mask.
inline constexpr std::size_t kMaxKeyBytes = 64;

/// For each token, a mask of the key's bytes that it can lie over, agreeing with the key where they overlap.
std::vector<std::uint64_t> coverage_of(std::span<const std::string_view> tokens, std::string_view key);

/// A key's bytes from `first` to `last`, both included.
struct KeyRange {
  std::size_t first;
  std::size_t last;
  /// No cut covers them with fewer.
  std::size_t min_tokens;

  std::uint64_t mask() const { return (~std::uint64_t{0} >> (63 - last)) & (~std::uint64_t{0} << first); }
};

/// The one that makes a scan of ids like those of `sample` fastest. Its `min_tokens` is 1, 2 or 4.
KeyRange cheapest_range(std::span<const std::uint64_t> coverage, std::size_t key_bytes,
                        std::span<const TokenId> sample);

}  // namespace tokenmill
