#pragma once
// A library's message refers to an option as ‹--flag› or ‹--flag value›. Each front end spells that in its
// own way. printable() keeps users' text from looking like a reference.

#include <string>
#include <string_view>

namespace tokenmill {

/// As in --bad-records skip.
std::string spelled_as_flags(std::string_view message);

/// As in bad_records="skip".
std::string spelled_as_keywords(std::string_view message);

}  // namespace tokenmill
