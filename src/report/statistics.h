#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "report/duplicates.h"
#include "report/inspected_column.h"
#include "report/length_counts.h"

namespace tokenmill {

/// How many rows have some trait, and the first of them.
struct RowTally {
  std::uint64_t count = 0;
  std::uint64_t first = UINT64_MAX;

  void add(std::uint64_t row) { add({1, row}); }
  void add(const RowTally& other) { *this = {count + other.count, std::min(first, other.first)}; }
};

struct Statistics {
  std::uint64_t rows = 0;
  std::uint64_t tokens = 0;
  LengthCounts lengths;
  /// By id, up to the tokenizer's limit or, without one, the highest id met.
  std::vector<std::uint64_t> token_counts;
  /// Rows with a negative id, or one past that limit.
  RowTally out_of_range;
  std::uint64_t trained_tokens = 0;
  RowTally untrained;
  /// By the id that a row starts with twice.
  std::map<std::int64_t, RowTally> doubled_starts;
  /// By the last id of a document, or -1 for an empty one. In a foreign pair, a document may be several rows.
  std::map<std::int64_t, RowTally> document_ends;
  Duplicates duplicates;
};

struct ScanOptions {
  /// Only the first rows are read, up to about this many tokens.
  std::uint64_t max_tokens = UINT64_MAX;
  /// 0 means every core that the process may use.
  unsigned threads = 0;
  /// Called on the calling thread with the count of tokens read. It may throw to stop the work.
  std::function<void(std::uint64_t)> progress;
};

/// Reads each row once. The result is the same for any count of threads.
Statistics scan(const InspectedColumn& inspected, const ScanOptions& options);

}  // namespace tokenmill
