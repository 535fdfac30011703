#pragma once

#include <cstddef>
#include <string_view>

namespace tokenmill::unicode {

/// The end of the extended grapheme cluster (UAX #29) that starts at `at`.
std::size_t grapheme_end(std::string_view text, std::size_t at);

}  // namespace tokenmill::unicode
