#pragma once
// Reads the values of options as users type them. The parsers throw std::invalid_argument.

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tokenmill {

/// The pieces of a text between its separators.
std::vector<std::string> split_at(std::string_view text, char separator);

std::uint64_t parse_count(std::string_view text, std::uint64_t min = 0, std::uint64_t max = UINT64_MAX / 2);
/// Also reads "1.5B", "10M" or "1e9". K, M, B or G, and T are powers of 1000.
std::uint64_t parse_amount(std::string_view text);
/// Reads "A:B", where either may be left out, or "N" for one row. Returns the first row and the one after the
/// last.
std::pair<std::uint64_t, std::uint64_t> parse_rows(std::string_view text);
/// The text's position among the choices.
std::size_t parse_choice(std::string_view text, const std::vector<std::string>& choices);
/// Reads "0.05" or "5%".
double parse_fraction(std::string_view text);

/// Reads \n, \t and the like, since shells make control characters hard to type.
std::string resolve_escapes(std::string_view text);

}  // namespace tokenmill
