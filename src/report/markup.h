#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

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

using Cells = std::vector<std::string>;

inline std::string element(std::string_view name, std::string_view text) {
  return fmt::format("<{0}>{1}</{0}>", name, escape_markup(text));
}

inline std::string note(std::string_view text) { return "<p class=\"note\">" + escape_markup(text) + "</p>"; }

inline std::string section(std::string_view title, const std::string& body) {
  return "<section>" + element("h2", title) + body + "</section>\n";
}

inline std::string side_by_side(const std::string& sections) {
  return "<div class=\"columns\">" + sections + "</div>";
}

/// The first row is the heading.
inline std::string table(const std::vector<Cells>& rows) {
  std::string html = "<table>";
  for (const Cells& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += element(&row == rows.data() ? "th" : "td", cell);
    html += "</tr>";
  }
  return html + "</table>";
}

}  // namespace tokenmill
