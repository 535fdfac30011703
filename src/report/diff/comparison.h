#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "report/diff/side.h"
#include "report/diff/tally.h"

namespace tokenmill::diff {

inline constexpr std::array<const char*, 2> kSideNames{"A", "B"};

struct Options {
  /// Empty means all.
  std::vector<std::string> columns;
  /// For the sides that carry none.
  std::optional<Tokenizer> tokenizer;
  /// Called now and then. It may throw to stop the work.
  std::function<void()> poll;
};

struct ComparedColumn {
  enum class Kind : std::uint8_t { ids, labels, integers, reals, text };

  std::string name;
  Kind kind;
  std::array<std::size_t, 2> positions;
  /// For a column with one number for each token: the compared column that has the tokens.
  std::optional<std::size_t> tokens{};
  std::uint64_t differing_rows = 0;
};

/// Compares two sides, value by value, in one pass and bounded memory. Members with two items have A's first.
class Comparison {
 public:
  /// Throws std::invalid_argument for a chosen column that neither has, and DatasetError.
  Comparison(std::array<Side, 2> both, const Options& options);

  bool is_equal() const { return differing_rows + lone_rows[0] + lone_rows[1] == 0 && mismatches.empty(); }

  /// Reads a column in a pair of rows. Returns the edits between the two cells, none if they are equal.
  std::vector<Edit> edits_in(std::size_t column, std::array<std::uint64_t, 2> rows,
                             std::array<Values, 2>& cells) const;
  /// Whether the column has a number for each token, and the tokens themselves differ in these rows.
  bool follows_other_tokens(std::size_t column, std::array<std::uint64_t, 2> rows) const;

  std::array<Side, 2> sides;
  std::vector<ComparedColumn> columns;
  /// Differences that belong to no row, and remarks that are no differences.
  std::vector<std::string> mismatches;
  std::vector<std::string> notes;

  /// Rows are paired by position, unless the sides have the same inputs and unequal counts of rows.
  bool is_by_origin = false;
  std::uint64_t paired_rows = 0;
  std::uint64_t differing_rows = 0;
  std::optional<std::array<std::uint64_t, 2>> first_differing;
  /// Rows without a partner.
  std::array<std::uint64_t, 2> lone_rows{};
  std::array<std::uint64_t, 2> first_lone{};
  Tally tally;

 private:
  void match_columns(const std::vector<std::string>& chosen);
  void compare_all(const std::function<void()>& poll);
  /// Returns how many bytes it read.
  std::size_t compare(std::array<std::uint64_t, 2> rows);
  Cell cell(std::size_t side, std::size_t column, std::uint64_t row) const;

  std::array<Values, 2> scratch_;
  std::vector<bool> differs_;
};

}  // namespace tokenmill::diff
