#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>
#include <vector>

#include "report/diff/edits.h"

namespace tokenmill::diff {

/// One way in which rows differ.
struct Change {
  /// Of longer stretches, only the start is kept.
  static constexpr std::size_t kMaxValues = 48;

  /// A position among the compared columns.
  std::size_t column;
  std::array<Values, 2> values;
  std::array<std::size_t, 2> sizes;
  std::uint64_t rows;
  std::uint64_t first_row;
  std::uint64_t last_row;
};

/// Counts the rows that have each change, in bounded memory.
class Tally {
 public:
  /// Rows must come in order.
  void add(std::uint64_t row, std::size_t column, const std::array<Values, 2>& cells, const Edit& edit);

  std::vector<Change> commonest(std::size_t count) const;
  /// False once rare changes had to be forgotten. The counts are then lower bounds.
  bool is_exact() const { return is_exact_; }

 private:
  void forget_rare();

  std::unordered_map<std::uint64_t, Change> changes_;
  bool is_exact_ = true;
};

}  // namespace tokenmill::diff
