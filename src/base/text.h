#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace tokenmill {

inline constexpr std::string_view kBlanks = " \t\r\n";

std::string_view trim(std::string_view text, std::string_view blanks = kBlanks);

std::string ascii_lower(std::string_view text);

/// 1234567 as "1,234,567".
std::string with_commas(std::uint64_t number);

/// "1 row", "2,000 rows".
std::string count_of(std::uint64_t number, std::string_view noun);

/// 1536 as "1.5 KiB".
std::string format_bytes(std::uint64_t bytes);

/// Reads "4096", "512M", "1.5GiB" or "2 GB". A bare K, M, G or T is a power of 1024.
/// Throws std::invalid_argument.
std::uint64_t parse_bytes(std::string_view text);

std::string to_hex(std::string_view bytes);
/// The digits must be what to_hex() writes.
std::string from_hex(std::string_view digits);

/// Users' names for a message: quoted, with commas between them, and shortened if there are many.
std::string quote_list(std::span<const std::string> names);

}  // namespace tokenmill
