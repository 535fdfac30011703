#pragma once

#include <string>

#include "tokenmill/dataset.h"

namespace tokenmill {

/// Tells a dataset's content from another's, wherever it lies, in the same time for any size. It covers the
/// checksums of a manifest; a bare pair has none, so it covers evenly spread rows.
std::string fingerprint_of(const Dataset& dataset);

}  // namespace tokenmill
