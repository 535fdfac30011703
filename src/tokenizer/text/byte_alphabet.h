#pragma once
// GPT-2's way to spell any byte as one printable character.

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace tokenmill::byte_alphabet {

/// Printable Latin-1 bytes stand for themselves; the others follow U+00FF in their order.
inline constexpr auto kChars = [] {
  std::array<char32_t, 256> chars{};
  char32_t next = 0x100;
  for (char32_t byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    chars[byte] = printable ? byte : next++;
  }
  return chars;
}();

/// Writes the spelling of `bytes`, at most twice as long, and returns its end.
char* spell(std::string_view bytes, char* out);
std::string spell(std::string_view bytes);

/// The byte that a character stands for, or -1.
int byte_of(char32_t c);

/// The bytes that a token spells, or nothing if it has a character outside the alphabet.
std::optional<std::string> read(std::string_view token);

}  // namespace tokenmill::byte_alphabet
