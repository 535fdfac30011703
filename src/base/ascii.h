#pragma once
// Unlike <cctype>, these ignore the locale and take any char.

#include <algorithm>
#include <string_view>

namespace tokenmill {

constexpr bool is_ascii_lower(char c) { return c >= 'a' && c <= 'z'; }
constexpr bool is_ascii_upper(char c) { return c >= 'A' && c <= 'Z'; }
constexpr bool is_ascii_letter(char c) { return is_ascii_lower(static_cast<char>(c | 0x20)); }
constexpr bool is_ascii_digit(char c) { return c >= '0' && c <= '9'; }

constexpr char to_ascii_lower(char c) { return is_ascii_upper(c) ? static_cast<char>(c | 0x20) : c; }
constexpr char to_ascii_upper(char c) { return is_ascii_lower(c) ? static_cast<char>(c & ~0x20) : c; }

constexpr bool is_hex_digit(char c) {
  return is_ascii_digit(c) || (to_ascii_lower(c) >= 'a' && to_ascii_lower(c) <= 'f');
}

/// Apart from the case of ASCII letters.
constexpr bool equal_in_any_case(std::string_view one, std::string_view other) {
  return std::ranges::equal(one, other, {}, to_ascii_lower, to_ascii_lower);
}

}  // namespace tokenmill
