#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

/// A test of one column's value, written as "COLUMN OP VALUE". docs/datasets.md has the rules.
class Condition {
 public:
  /// Throws std::invalid_argument if the text is malformed, or does not fit the columns.
  Condition(std::string text, std::span<const Column> columns);

  const std::string& text() const noexcept { return text_; }
  std::size_t column() const noexcept { return column_; }
  /// Throws std::domain_error if the cell cannot be put in order with the value.
  bool holds_for(const Cell& cell) const;
  /// Whether it names a key inside a JSON value, and whether a cell has that key.
  bool has_keys() const noexcept { return !path_.empty(); }
  bool finds_keys_in(const Cell& cell) const;

 private:
  enum class Operator : std::uint8_t { equal, unequal, at_most, at_least, below, above, contains, in };

  void find_column(std::string_view name, std::span<const Column> columns);
  /// Nothing if the cell lacks the keys.
  std::optional<Json> value_of(const Cell& cell) const;
  std::partial_ordering compare(const Json& found, const Json& wanted) const;

  std::string text_;
  std::size_t column_ = 0;
  ColumnLayout layout_ = ColumnLayout::json;
  bool is_float32_ = false;
  /// The keys that lead inside a JSON value.
  std::vector<std::string> path_;
  Operator operator_ = Operator::equal;
  Json value_;
  /// The value as it was written, less its quotes.
  std::string spelling_;
};

}  // namespace tokenmill
