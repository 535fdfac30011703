#pragma once

#include <string>
#include <string_view>

namespace tokenmill {

/// Makes text safe inside an HTML or SVG element, or a quoted attribute.
inline std::string escape_markup(std::string_view text) {
  std::string out;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) == std::string_view::npos) {
      out += c;
    } else {
      out += "&#" + std::to_string(c) + ";";
    }
  }
  return out;
}

}  // namespace tokenmill
