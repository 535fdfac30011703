#include "tokenizer/text/byte_alphabet.h"

#include <cstdint>

#include "base/utf8.h"

namespace tokenmill::byte_alphabet {
namespace {

constexpr auto kBytes = [] {
  std::array<std::int16_t, 0x144> bytes{};
  bytes.fill(-1);
  for (std::int16_t byte = 0; byte < 256; ++byte) bytes[kChars[byte]] = byte;
  return bytes;
}();

}  // namespace

char* spell(std::string_view bytes, char* out) {
  for (const unsigned char byte : bytes) out += utf8::encode(kChars[byte], out);
  return out;
}

std::string spell(std::string_view bytes) {
  std::string token(2 * bytes.size(), '\0');
  token.resize(spell(bytes, token.data()) - token.data());
  return token;
}

int byte_of(char32_t c) { return c < kBytes.size() ? kBytes[c] : -1; }

std::optional<std::string> read(std::string_view token) {
  std::string bytes;
  for (std::size_t at = 0; at < token.size();) {
    const utf8::Char c = utf8::decode(&token[at]);
    if (byte_of(c.value) < 0) return std::nullopt;
    bytes += static_cast<char>(kBytes[c.value]);
    at += c.size;
  }
  return bytes;
}

}  // namespace tokenmill::byte_alphabet
