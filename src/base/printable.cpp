#include "base/printable.h"

#include <fmt/format.h>

#include "base/utf8.h"

namespace tokenmill {
namespace {

// Besides C0 and C1, the direction overrides can make a terminal show other text than was written.
bool steers_terminal(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const utf8::Sequence sequence = utf8::first_sequence(text);
    const std::string_view bytes = text.substr(0, sequence.size);
    text.remove_prefix(sequence.size);
    if (!sequence.valid) {
      for (const char byte : bytes) out += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
      continue;
    }
    const char32_t c = utf8::decode(bytes.data()).value;
    if (c == '\n') {
      out += "\\n";
    } else if (c == '\r') {
      out += "\\r";
    } else if (c == '\t') {
      out += "\\t";
    } else if (steers_terminal(c) || (c == U'‹' && text.starts_with("--"))) {
      // The latter would start a reference to an option.
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(c));
    } else {
      out += bytes;
    }
  }
  return out;
}

std::string quote(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return '"' + printable(text) + '"';
  while (max_bytes > 0 && utf8::is_continuation(text[max_bytes])) --max_bytes;
  return '"' + printable(text.substr(0, max_bytes)) + "...\"";
}

}  // namespace tokenmill
