#pragma once

#include <string>
#include <string_view>

namespace tokenmill {

struct UpperCased {
  std::string text;
  /// For each character of `text`: 1 if it was one of A to Z already, and otherwise 0.
  std::string was_upper;
};

/// As Python's str.upper(), for every character whose upper case has an ASCII letter. Others stay.
UpperCased upper_case(std::string_view text);

}  // namespace tokenmill
