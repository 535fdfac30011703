#pragma once
// The syntax of CSV and TSV rows.

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/text.h"
#include "records/framing.h"

namespace tokenmill {

struct Dialect {
  /// A line feed stands for none: each row is then one cell.
  char separator = ',';
  bool quoted = true;
  /// Whether a space follows each separator.
  bool spaced = false;
};

inline bool is_blank(std::string_view cell) { return trim(cell).empty(); }

std::unique_ptr<Framer> row_framer(const Dialect& dialect);

/// Replaces `cells` with those of a row, whose quotes are resolved in place. Throws BadRecord.
void split_row(std::span<char> row, const Dialect& dialect, std::vector<std::string_view>& cells);

}  // namespace tokenmill
