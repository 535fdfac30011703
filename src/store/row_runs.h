#pragma once

#include <cstdint>
#include <optional>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// The ids of the rows from `first` to `last` as one cell, which is checked as DatasetReader::read() would.
/// Nothing unless they lie end to end, and checksums vouch for them.
std::optional<Cell> read_run(const Dataset& dataset, std::uint64_t first, std::uint64_t last);

}  // namespace tokenmill
