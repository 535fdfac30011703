#pragma once

#include <cstdint>
#include <string>

#include "report/inspection.h"

namespace tokenmill {

/// A whole page that loads nothing from elsewhere.
std::string html_page(const Inspection& inspection);

/// For a notebook: no script, and styles that reach nothing else.
std::string html_fragment(const Inspection& inspection);
std::string html_fragment(const InspectedColumn& inspected, std::uint64_t row);

}  // namespace tokenmill
