#pragma once

#include <filesystem>
#include <string>

#include "base/json.h"
#include "report/diff/comparison.h"

namespace tokenmill::diff {

/// Compares two snapshots, datasets, pairs or folders of splits. docs/comparing.md describes the report.
/// Throws DataError, DatasetError and std::invalid_argument.
Json compare(const std::filesystem::path& one, const std::filesystem::path& other, const Options& options);

/// A report for a terminal.
std::string to_text(const Json& report);

}  // namespace tokenmill::diff
