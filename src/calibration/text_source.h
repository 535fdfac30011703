#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "calibration/recipes.h"
#include "records/input.h"
#include "store/record_counts.h"

namespace tokenmill::calibration {

/// Rows of text: a recipe's split, or any inputs that a build reads. Empty rows count.
struct TextSource {
  struct Row {
    std::string_view text;
    /// As in origin.bin.
    std::uint64_t origin;
    /// How many bytes of the stored inputs have been read, roughly.
    std::uint64_t progress;
  };

  /// What a pass has found.
  struct Pass {
    std::uint64_t rows = 0;
    std::vector<Source> sources;
    /// Of the bad records that were skipped.
    RecordCounts record_counts;
  };

  /// Hands the rows to `take` in order, on one thread at a time. Stops after `first_rows`, unless that is 0.
  /// Throws DataError for a bad record, and if there is no row.
  Pass read(std::uint64_t first_rows, FunctionRef<void(const Row&)> take, const Poll& poll) const;

  bool can_be_read_twice() const;
  /// For messages.
  std::string name() const;
  /// The options that decide the rows.
  Json to_json() const;

  std::vector<Input> inputs;
  /// With one field.
  ReadOptions reading;
  /// Set for a recipe's file, whose draws would all change if a record were left out.
  std::optional<LineRule> recipe_lines;
  unsigned threads = 1;
};

}  // namespace tokenmill::calibration
