#pragma once
// Randomness as a pure function of a key. Saved loader positions depend on every constant here.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>
#include <numeric>
#include <span>
#include <utility>

namespace tokenmill {

/// SplitMix64's output for a state: each bit of the result depends on every bit of `value`.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value += 0x9e3779b97f4a7c15;
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

/// One key from several numbers, such as a seed, an epoch and a row.
constexpr std::uint64_t key_of(std::initializer_list<std::uint64_t> numbers) {
  std::uint64_t key = 0;
  for (const std::uint64_t number : numbers) key = scramble(key ^ number);
  return key;
}

/// A shuffle of [0, size) that takes no memory: a Feistel network over the next power of two, applied again
/// while the result is out of range.
class Permutation {
 public:
  constexpr Permutation(std::uint64_t size, std::uint64_t key)
      : size_(size), key_(key), bits_(std::max<unsigned>(kMinBits, std::bit_width(size - 1))) {}

  /// `index` must be below the size.
  constexpr std::uint64_t operator()(std::uint64_t index) const {
    do {
      index = encrypt(std::array{index})[0];
    } while (index >= size_);
    return index;
  }

  /// Replaces each index by its place. For many, it is several times as fast as a call for each, since no
  /// branch depends on a result.
  void apply(std::span<std::uint64_t> indexes) const {
    constexpr std::size_t kAtOnce = 256;
    constexpr std::size_t kLanes = 4;
    std::array<std::size_t, kAtOnce> pending{};
    for (std::size_t first = 0; first < indexes.size(); first += kAtOnce) {
      std::size_t count = std::min(kAtOnce, indexes.size() - first);
      std::iota(pending.begin(), pending.end(), first);
      while (count != 0) {
        for (std::size_t i = 0; i < count; i += kLanes) {
          // The last group repeats its last index, which gives the same place again.
          const auto lane_at = [&](std::size_t lane) -> std::uint64_t& {
            return indexes[pending[std::min(i + lane, count - 1)]];
          };
          std::array<std::uint64_t, kLanes> values{};
          for (std::size_t lane = 0; lane < kLanes; ++lane) values[lane] = lane_at(lane);
          values = encrypt(values);
          for (std::size_t lane = 0; lane < kLanes; ++lane) lane_at(lane) = values[lane];
        }
        for (const std::size_t at : std::span(pending).first(std::exchange(count, 0))) {
          pending[count] = at;
          count += indexes[at] >= size_ ? 1 : 0;
        }
      }
    }
  }

 private:
  /// Narrower halves would favour some orders.
  static constexpr unsigned kMinBits = 6;
  static constexpr std::uint64_t kRounds = 8;

  /// Each round waits for the one before, so several values side by side take little longer than one.
  template <std::size_t kCount>
  constexpr std::array<std::uint64_t, kCount> encrypt(std::array<std::uint64_t, kCount> low) const {
    unsigned low_bits = bits_ / 2;
    unsigned high_bits = bits_ - low_bits;
    std::array<std::uint64_t, kCount> high{};
    for (std::size_t i = 0; i < kCount; ++i) {
      high[i] = low[i] >> low_bits;
      low[i] ^= high[i] << low_bits;
    }
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      for (std::size_t i = 0; i < kCount; ++i) {
        high[i] ^= scramble(key_ ^ (round << 32 | low[i])) >> (64 - high_bits);
        std::swap(high[i], low[i]);
      }
      std::swap(high_bits, low_bits);
    }
    for (std::size_t i = 0; i < kCount; ++i) low[i] |= high[i] << low_bits;
    return low;
  }

  std::uint64_t size_;
  std::uint64_t key_;
  unsigned bits_;
};

}  // namespace tokenmill
