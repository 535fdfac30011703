#pragma once
// Randomness as a pure function of a key. Saved loader positions depend on every constant here.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <initializer_list>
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
      : size_(size), key_(key), bits_(std::max<unsigned>(kLeastBits, std::bit_width(size - 1))) {}

  /// `index` must be below the size.
  constexpr std::uint64_t operator()(std::uint64_t index) const {
    do {
      index = encrypt(index);
    } while (index >= size_);
    return index;
  }

 private:
  /// Narrower halves would favour some orders.
  static constexpr unsigned kLeastBits = 6;
  static constexpr std::uint64_t kRounds = 8;

  constexpr std::uint64_t encrypt(std::uint64_t value) const {
    unsigned low_bits = bits_ / 2;
    unsigned high_bits = bits_ - low_bits;
    std::uint64_t high = value >> low_bits;
    std::uint64_t low = value ^ (high << low_bits);
    for (std::uint64_t round = 0; round < kRounds; ++round) {
      high ^= scramble(key_ ^ (round << 32 | low)) >> (64 - high_bits);
      std::swap(high, low);
      std::swap(high_bits, low_bits);
    }
    return high << low_bits | low;
  }

  std::uint64_t size_;
  std::uint64_t key_;
  unsigned bits_;
};

}  // namespace tokenmill
