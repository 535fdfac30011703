#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

namespace tokenmill {

inline constexpr std::pair<const char*, unsigned> kPercentiles[] = {{"min", 0},  {"p10", 10}, {"p50", 50},
                                                                    {"p90", 90}, {"p99", 99}, {"max", 100}};

/// How many rows have each length. Its size grows with the square root of the count of tokens, at most.
class LengthCounts {
 public:
  struct Bin {
    /// Lengths from `first` to `last`, both included.
    std::uint64_t first;
    std::uint64_t last;
    std::uint64_t rows;
  };
  /// What a length limit would cut.
  struct Truncated {
    std::uint64_t limit;
    std::uint64_t rows;
    std::uint64_t tokens;
  };

  void add(std::uint64_t length, std::uint64_t rows) { rows_[length] += rows; }

  /// The shortest length that at least `percent` of the rows don't exceed; 0 without rows.
  std::uint64_t percentile(unsigned percent) const;

  /// Bins whose edges are powers of two, or finer geometric steps if at most `most` bins result.
  std::vector<Bin> histogram(std::size_t most) const;

  /// For each power of two, from near the shortest rows up to the first that cuts nothing.
  std::vector<Truncated> truncations() const;

 private:
  std::vector<Bin> bins(unsigned per_doubling) const;

  std::map<std::uint64_t, std::uint64_t> rows_;
};

}  // namespace tokenmill
