#pragma once

#include <memory>

#include "records/input.h"

namespace tokenmill {

/// Reads the rows of a dataset or a pair as records: the decoded text, and the other columns by their names.
std::unique_ptr<RecordReader> read_dataset(const Input& input, const ReadOptions& options,
                                           ReadControl& control, const Position* resume);

}  // namespace tokenmill
