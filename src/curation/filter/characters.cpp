#include "curation/filter/characters.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/utf8.h"
#include "curation/filter/glyphs.h"
#include "simd/byte_positions.h"
#include "unicode/whitespace.h"

namespace tokenmill::filter {
namespace {

/// In runs that a byte can count, of which the compiler makes vector code.
std::size_t count_bytes(std::string_view text, auto is_counted) {
  std::size_t total = 0;
  for (std::size_t at = 0; at < text.size(); at += 240) {
    std::uint8_t count = 0;
    for (const char byte : text.substr(at, 240)) count += is_counted(byte) ? 1 : 0;
    total += count;
  }
  return total;
}

}  // namespace

Script script_of(char32_t c) {
  const auto within = [c](char32_t first, char32_t last) { return c >= first && c <= last; };
  if (c < 0x370 || within(0x1D00, 0x1EFF) || within(0x2000, 0x2BFF) || within(0xFB00, 0xFB06) ||
      within(0xFE00, 0xFE0F) || within(0xFF21, 0xFF5A) || within(0x1D400, 0x1D7FF))
    return Script::latin;
  if (within(0xE00, 0x109F) || within(0x1780, 0x17FF)) return Script::thai;
  if (within(0x3005, 0x312F) || within(0x31A0, 0xA48F) || within(0xF900, 0xFAFF) || within(0xFF66, 0xFF9F) ||
      within(0x20000, 0x3FFFF))
    return Script::han;
  return Script::spaced;
}

Script main_script(std::string_view text) {
  const std::size_t ascii = count_bytes(text, is_ascii_letter);
  const std::size_t wide = count_bytes(text, [](char byte) { return static_cast<signed char>(byte) < 0; });
  if (2 * wide <= ascii) return Script::latin;
  std::array<std::size_t, 4> bytes{ascii};
  const GlyphReader glyph_of;
  static constexpr auto kLeads = simd::ByteSet::range(0xC2, 0xF4);
  simd::for_each_position(text, kLeads, [&](std::size_t at) {
    const utf8::Char c = utf8::decode(&text[at]);
    if (glyph_of(c.value, at).is(Glyph::letter))
      bytes[static_cast<std::size_t>(script_of(c.value))] += c.size;
  });
  if (2 * (bytes[1] + bytes[2] + bytes[3]) <= bytes[0]) return Script::latin;
  return static_cast<Script>(std::max_element(bytes.begin() + 1, bytes.end()) - bytes.begin());
}

bool is_terminator(char32_t c) {
  if (c < 0x589) return c == '.' || c == '!' || c == '?';
  static constexpr char32_t kTerminators[] = {
      0x0589, 0x061D, 0x061E, 0x061F, 0x06D4, 0x0700, 0x0701, 0x0702, 0x07F9, 0x0964, 0x0965, 0x0F0D,
      0x104A, 0x104B, 0x1362, 0x1367, 0x1368, 0x166E, 0x17D4, 0x17D5, 0x1803, 0x1809, 0x1B5E, 0x1B5F,
      0x1C7E, 0x1C7F, 0x203C, 0x203D, 0x2047, 0x2048, 0x2049, 0x2E2E, 0x3002, 0xA4FF, 0xA60E, 0xA60F,
      0xA9C8, 0xA9C9, 0xABEB, 0xFE52, 0xFE56, 0xFE57, 0xFF01, 0xFF0E, 0xFF1F, 0xFF61};
  return std::ranges::binary_search(kTerminators, c);
}

std::size_t count_characters(std::string_view text) {
  return text.size() - count_bytes(text, [](char byte) { return utf8::is_continuation(byte); });
}

std::string_view strip_front(std::string_view text) {
  while (!text.empty()) {
    const utf8::Char c = utf8::decode(text.data());
    if (!unicode::is_python_whitespace(c.value)) break;
    text.remove_prefix(c.size);
  }
  return text;
}

std::string_view strip_back(std::string_view text) {
  while (!text.empty()) {
    const std::size_t last = utf8::previous(text, text.size());
    if (!unicode::is_python_whitespace(utf8::decode(&text[last]).value)) break;
    text = text.substr(0, last);
  }
  return text;
}

}  // namespace tokenmill::filter
