#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tokenmill {

/// Makes users' text safe for a terminal: control characters and bytes that are not UTF-8 become escapes.
std::string printable(std::string_view text);

/// The same in double quotes, shortened with "..." past `max_bytes`.
std::string quote(std::string_view text, std::size_t max_bytes = 80);

}  // namespace tokenmill
