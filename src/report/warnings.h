#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "report/statistics.h"

namespace tokenmill {

struct Warning {
  /// A fixed word, for scripts.
  std::string kind;
  /// Safe for a terminal.
  std::string message;
  /// The first row that shows the fault.
  std::optional<std::uint64_t> row;
};

std::vector<Warning> find_warnings(const InspectedColumn& inspected, const Statistics& statistics);

/// How often an id occurs; 0 for none.
std::uint64_t occurrences(const Statistics& statistics, std::optional<TokenId> id);

/// "12.5%". A share is never rounded to none or to all.
std::string percent(std::uint64_t part, std::uint64_t whole);

}  // namespace tokenmill
