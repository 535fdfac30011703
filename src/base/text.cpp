#include "base/text.h"

#include <fmt/format.h>

#include <array>

#include <charconv>
#include <cmath>
#include <stdexcept>

#include "base/ascii.h"
#include "base/printable.h"

namespace tokenmill {

std::string_view trim(std::string_view text, std::string_view blanks) {
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return text.substr(text.size());
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = to_ascii_lower(c);
  return lower;
}

std::string with_commas(std::uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string count_of(std::uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return count_of(bytes, "byte");
  constexpr std::array kUnits{"KiB", "MiB", "GiB", "TiB", "PiB"};
  double value = static_cast<double>(bytes) / 1024;
  std::size_t unit = 0;
  for (; value >= 1024 && unit + 1 < kUnits.size(); ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::uint64_t parse_bytes(std::string_view text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
  std::string unit = ascii_lower(trim({end, text.end()}));
  if (const std::size_t power = unit.empty() ? unit.npos : std::string_view("kmgt").find(unit[0]);
      power != unit.npos) {
    unit.erase(0, 1);
    number *= std::pow(unit == "b" ? 1000.0 : 1024.0, static_cast<double>(power + 1));
    if (unit.starts_with('i')) unit.erase(0, 1);
  }
  if (error != std::errc() || !(unit.empty() || unit == "b") || !(number >= 1 && number < 1e18)) {
    throw std::invalid_argument(quote(text) + " is not a size such as 512M or 4G");
  }
  return static_cast<std::uint64_t>(number);
}

std::string to_hex(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

std::string from_hex(std::string_view digits) {
  std::string bytes;
  for (; digits.size() >= 2; digits.remove_prefix(2)) {
    unsigned char byte = 0;
    std::from_chars(digits.data(), digits.data() + 2, byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

std::string quote_list(std::span<const std::string> names) {
  constexpr std::size_t kMaxShown = 30;
  std::string list;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (i == kMaxShown) return fmt::format("{} and {} more", list, with_commas(names.size() - i));
    list += (i == 0 ? "" : ", ") + quote(names[i]);
  }
  return list;
}

}  // namespace tokenmill
