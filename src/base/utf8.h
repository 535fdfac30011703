#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tokenmill::utf8 {

inline constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

struct Char {
  char32_t value;
  unsigned size;
};

constexpr bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

/// Reads the character at `at`, which must be valid UTF-8.
constexpr Char decode(const char* at) {
  const auto byte = [at](int i) -> char32_t { return static_cast<unsigned char>(at[i]); };
  if (byte(0) < 0x80) return {byte(0), 1};
  if (byte(0) < 0xE0) return {(byte(0) & 0x1F) << 6 | (byte(1) & 0x3F), 2};
  if (byte(0) < 0xF0) return {(byte(0) & 0x0F) << 12 | (byte(1) & 0x3F) << 6 | (byte(2) & 0x3F), 3};
  return {(byte(0) & 0x07) << 18 | (byte(1) & 0x3F) << 12 | (byte(2) & 0x3F) << 6 | (byte(3) & 0x3F), 4};
}

/// The start of the character that ends at `end` in valid UTF-8.
constexpr std::size_t previous(std::string_view text, std::size_t end) {
  --end;
  while (is_continuation(text[end])) --end;
  return end;
}

/// Writes one to four bytes and returns their count.
constexpr unsigned encode(char32_t c, char* out) {
  if (c < 0x80) {
    out[0] = static_cast<char>(c);
    return 1;
  }
  const unsigned size = c < 0x800 ? 2 : c < 0x10000 ? 3 : 4;
  for (unsigned i = size - 1; i > 0; --i, c >>= 6) out[i] = static_cast<char>(0x80 | (c & 0x3F));
  out[0] = static_cast<char>((0xFF00 >> size) | c);
  return size;
}

inline void append(std::string& out, char32_t c) {
  char bytes[4];
  out.append(bytes, encode(c, bytes));
}

struct Sequence {
  unsigned size;
  bool valid;
};

/// The character that non-empty `bytes` start with or, failing that, their maximal invalid subsequence.
Sequence first_sequence(std::string_view bytes);

bool is_valid(std::string_view bytes);

/// The length of the longest prefix that is valid UTF-8.
std::size_t valid_prefix(std::string_view bytes);

/// Replaces each maximal invalid subsequence with U+FFFD, as Python and Rust do.
std::string replace_invalid(std::string_view bytes);

inline bool is_one_character(std::string_view text) {
  return !text.empty() && decode(text.data()).size == text.size();
}

}  // namespace tokenmill::utf8
