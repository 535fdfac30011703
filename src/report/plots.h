#pragma once

#include <string>

#include "report/inspection.h"

namespace tokenmill {

// Each is an SVG element, for a dataset that has tokens.

/// Rows by length.
std::string length_plot(const Inspection& inspection);

/// Each token's count against its rank, on logarithmic axes.
std::string frequency_plot(const Inspection& inspection);

}  // namespace tokenmill
