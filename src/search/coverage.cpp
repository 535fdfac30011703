#include "search/coverage.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <map>

namespace tokenmill {

// By the shift-and algorithm.
std::vector<std::uint64_t> coverage_of(std::span<const std::string_view> tokens, std::string_view key) {
  std::array<std::uint64_t, 256> places{};
  for (std::size_t i = 0; i < key.size(); ++i)
    places[static_cast<unsigned char>(key[i])] |= std::uint64_t{1} << i;
  const auto bits_up_to = [](std::size_t last, std::size_t count) {
    return KeyRange{last + 1 - std::min(count, last + 1), last, 0}.mask();
  };
  std::vector<std::uint64_t> coverage;
  coverage.reserve(tokens.size());
  for (const std::string_view token : tokens) {
    std::uint64_t covered = 0;
    // Where in the key the token's latest byte can lie. The token may begin before the key, and end after it.
    std::uint64_t ends = 0;
    for (std::size_t i = 0; i < token.size(); ++i) {
      ends = (i == 0 ? ~std::uint64_t{0} : ends << 1 | 1) & places[static_cast<unsigned char>(token[i])];
      if (ends >> (key.size() - 1) != 0) covered |= bits_up_to(key.size() - 1, i + 1);
    }
    for (; ends != 0; ends &= ends - 1) covered |= bits_up_to(std::countr_zero(ends), token.size());
    coverage.push_back(covered);
  }
  return coverage;
}

KeyRange cheapest_range(std::span<const std::uint64_t> coverage, std::size_t key_bytes,
                        std::span<const TokenId> sample) {
  // A hit is a mispredicted branch and a few comparisons, and takes about as long as this many misses.
  constexpr double kCostOfHit = 200;
  constexpr std::size_t kMaxStride = 4;
  // For each byte, the first that no token over it reaches.
  std::array<std::size_t, kMaxKeyBytes> beyond{};
  for (const std::uint64_t covered : coverage) {
    for (std::uint64_t rest = covered; rest != 0; rest &= rest - 1) {
      const int byte = std::countr_zero(rest);
      beyond[byte] = std::max<std::size_t>(beyond[byte], byte + std::countr_one(covered >> byte));
    }
  }
  std::map<std::uint64_t, double> shares;
  for (const TokenId id : sample) {
    if (id < coverage.size() && coverage[id] != 0)
      shares[coverage[id]] += 1.0 / static_cast<double>(sample.size());
  }

  KeyRange best{0, 0, 1};
  double lowest = std::numeric_limits<double>::max();
  for (std::size_t first = 0; first < key_bytes; ++first) {
    for (KeyRange range{first, first, 1}; range.last < key_bytes && range.min_tokens <= kMaxStride;
         range = {first, std::max(beyond[range.last], range.last + 1), range.min_tokens + 1}) {
      if (!std::has_single_bit(range.min_tokens)) continue;
      double hits = 0;
      for (const auto& [covered, share] : shares) hits += (covered & range.mask()) != 0 ? share : 0;
      const double cost = (1 + kCostOfHit * hits) / static_cast<double>(range.min_tokens);
      if (cost >= lowest) continue;
      lowest = cost;
      best = range;
    }
  }
  return best;
}

}  // namespace tokenmill
