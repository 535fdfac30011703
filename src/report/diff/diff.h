#pragma once

#include <string>

#include "base/json.h"
#include "report/diff/comparison.h"

namespace tokenmill::diff {

/// Compares two snapshots, datasets, pairs or folders of splits. docs/comparing.md describes the report.
/// Throws DataError, DatasetError and std::invalid_argument.
Json compare(const DatasetName& one, const DatasetName& other, const Options& options);

/// A report for a terminal.
std::string to_text(const Json& report);

}  // namespace tokenmill::diff
