#include "options/values.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "base/printable.h"
#include "base/text.h"

namespace tokenmill {

std::vector<std::string> split_at(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find(separator, at), text.size());
    pieces.emplace_back(text.substr(at, end - at));
    at = end + 1;
  }
  return pieces;
}

std::uint64_t parse_count(std::string_view text, std::uint64_t min, std::uint64_t max) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < min) {
    throw std::invalid_argument(fmt::format("{} is not a whole number from {} up", quote(text), min));
  }
  if (number > max) throw std::invalid_argument(fmt::format("{} is above the limit of {}", number, max));
  return number;
}

std::uint64_t parse_amount(std::string_view text) {
  std::string digits(text);
  std::erase(digits, '_');
  if (digits.find_first_not_of("0123456789") == digits.npos) return parse_count(digits, 1);
  double number = 0;
  const char* const stop = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), stop, number);
  const std::string unit = ascii_lower({end, stop});
  const std::size_t power = unit.empty() ? 0 : std::string_view(" kmbt").find(unit == "g" ? "b" : unit);
  if (unit.size() <= 1 && power != unit.npos) number = std::round(number * std::pow(1000, power));
  if (error != std::errc() || unit.size() > 1 || power == unit.npos || !(number >= 1 && number < 9e18))
    throw std::invalid_argument(quote(text) + " is not a count such as 250000, 10M or 1.5B");
  return static_cast<std::uint64_t>(number);
}

std::pair<std::uint64_t, std::uint64_t> parse_rows(std::string_view text) {
  const std::size_t colon = text.find(':');
  const std::uint64_t first = colon == 0 ? 0 : parse_count(text.substr(0, colon));
  if (colon == text.npos) return {first, first + 1};
  return {first, colon + 1 == text.size() ? UINT64_MAX : parse_count(text.substr(colon + 1), first)};
}

std::size_t parse_choice(std::string_view text, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end())
    throw std::invalid_argument(quote(text) + " is not one of " + quote_list(choices));
  return static_cast<std::size_t>(found - choices.begin());
}

std::string resolve_escapes(std::string_view text) {
  constexpr std::string_view kLetters = "ntrf0\\";
  constexpr std::string_view kBytes("\n\t\r\f\0\\", kLetters.size());
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t escape =
        text[i] == '\\' && i + 1 < text.size() ? kLetters.find(text[i + 1]) : text.npos;
    out += escape == text.npos ? text[i] : kBytes[escape];
    if (escape != text.npos) ++i;
  }
  return out;
}

double parse_fraction(std::string_view text) {
  double share = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), share);
  const std::string_view unit(end, text.end());
  if (error != std::errc() || !(unit.empty() || unit == "%"))
    throw std::invalid_argument(quote(text) + " is not a share such as 0.05 or 5%");
  return unit.empty() ? share : share / 100;
}

}  // namespace tokenmill
