#include "encoders/protein/upper_case.h"

#include <algorithm>
#include <array>

#include "base/ascii.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

struct Mapping {
  char32_t lower;
  std::u32string_view upper;
};

constexpr std::array<Mapping, 17> kToAscii{{
    {0x00DF, U"SS"},
    {0x0131, U"I"},
    {0x0149, U"\u02BCN"},
    {0x017F, U"S"},
    {0x01F0, U"J\u030C"},
    {0x1E96, U"H\u0331"},
    {0x1E97, U"T\u0308"},
    {0x1E98, U"W\u030A"},
    {0x1E99, U"Y\u030A"},
    {0x1E9A, U"A\u02BE"},
    {0xFB00, U"FF"},
    {0xFB01, U"FI"},
    {0xFB02, U"FL"},
    {0xFB03, U"FFI"},
    {0xFB04, U"FFL"},
    {0xFB05, U"ST"},
    {0xFB06, U"ST"},
}};

}  // namespace

UpperCased upper_case(std::string_view text) {
  UpperCased result;
  for (std::size_t at = 0; at < text.size();) {
    const utf8::Char c = utf8::decode(&text[at]);
    if (c.size == 1) {
      result.text += to_ascii_upper(text[at]);
      result.was_upper += static_cast<char>(is_ascii_upper(text[at]));
    } else {
      const auto* mapping = std::ranges::find(kToAscii, c.value, &Mapping::lower);
      for (const char32_t upper :
           mapping == kToAscii.end() ? std::u32string_view(&c.value, 1) : mapping->upper) {
        utf8::append(result.text, upper);
        result.was_upper += '\0';
      }
    }
    at += c.size;
  }
  return result;
}

}  // namespace tokenmill
