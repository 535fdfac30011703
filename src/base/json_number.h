#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>
#include <type_traits>

namespace tokenmill {

/// Appends the shortest digits that read back as `number`. Like Python, it keeps a float from reading back
/// as an integer, and spells what JSON lacks NaN and Infinity.
template <typename T>
void append_json_number(std::string& out, T number) {
  std::array<char, 32> digits{};
  const std::string_view text(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
  if constexpr (std::is_floating_point_v<T>) {
    if (!std::isfinite(number)) {
      out += std::isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
      return;
    }
  }
  out += text;
  if (std::is_floating_point_v<T> && text.find_first_of(".e") == text.npos) out += ".0";
}

}  // namespace tokenmill
