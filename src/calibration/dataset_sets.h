#pragma once

#include "calibration/selection.h"
#include "records/input.h"

namespace tokenmill::calibration {

/// Draws from the ids of a dataset or a pair as they are stored. Its stream is its rows end to end.
/// Throws DataError if they are too short, and DatasetError for an id that is not below `id_limit`.
TokenSet select_from_dataset(const Input& input, const Dataset& dataset, std::uint64_t id_limit,
                             const Selection& selection, const Poll& poll);

}  // namespace tokenmill::calibration
