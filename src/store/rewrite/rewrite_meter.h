#pragma once

#include <cstdint>
#include <optional>

#include "store/rewrite/rewrite.h"

namespace tokenmill {

/// How far a rewrite has come. It weighs preparing, copying and sorting, so that a bar moves evenly.
struct RewriteMeter {
  /// The rows and tokens. The bytes follow from those.
  RewriteProgress counts;
  /// From 0 to 1. Unset for an operation that tells nothing of its preparation.
  std::optional<double> prepared;
  /// The rows that have left the sorter.
  std::uint64_t sorted_rows = 0;

  /// `row_bytes` is the mean size of a row, or 0 while no input has been opened.
  RewriteProgress read(const OperationPlan& plan, std::uint64_t row_bytes) const;
};

}  // namespace tokenmill
