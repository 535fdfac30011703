#include "encoders/prompt/python_text.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "base/utf8.h"
#include "records/record.h"
#include "unicode/properties.h"

namespace tokenmill {
namespace {

bool is_printable(char32_t c) {
  const unicode::Category category = unicode::properties(c).category();
  return c == ' ' || (category != unicode::Category::Cn && category < unicode::Category::Zs);
}

void append_repr(std::string_view text, std::string& out) {
  const char mark = text.find('\'') != text.npos && text.find('"') == text.npos ? '"' : '\'';
  out += mark;
  for (std::size_t at = 0; at < text.size();) {
    const auto [c, size] = utf8::decode(&text[at]);
    const auto number = static_cast<unsigned>(c);
    if (const std::size_t control = std::string_view("\t\n\r").find(text[at]); control != text.npos) {
      out.append({'\\', "tnr"[control]});
    } else if (text[at] == mark || c == '\\') {
      out.append({'\\', text[at]});
    } else if (is_printable(c)) {
      out += text.substr(at, size);
    } else {
      out += c < 0x100     ? fmt::format("\\x{:02x}", number)
             : c < 0x10000 ? fmt::format("\\u{:04x}", number)
                           : fmt::format("\\U{:08x}", number);
    }
    at += size;
  }
  out += mark;
}

std::string float_text(std::string_view digits) {
  double number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc()) {
    const bool is_tiny = ascii_lower(digits).find("e-") != digits.npos;
    number = std::copysign(is_tiny ? 0.0 : HUGE_VAL, digits[0] == '-' ? -1 : 1);
  }
  // fmt changes to an exponent where Python does.
  const std::string text = fmt::format("{}", number);
  return text.find_first_of(".en") == text.npos ? text + ".0" : text;
}

std::string word_text(std::string_view word) {
  if (word == "null") return "None";
  if (word == "true") return "True";
  if (word == "false") return "False";
  if (word.find_first_not_of("-0123456789") != word.npos) return float_text(word);
  return std::string(word == "-0" ? "0" : word);
}

/// Takes the string off the front of `json`.
std::string take_string(std::string_view& json) try {
  std::size_t end = 1;
  while (json[end] != '"') end += json[end] == '\\' ? 2 : 1;
  std::string text = Json::parse(json.substr(0, end + 1)).as_string();
  json = trim(json.substr(end + 1));
  return text;
} catch (const JsonError&) {
  throw BadRecord("lone_surrogate", "a nested text has a lone surrogate, which is half a character");
}

}  // namespace

std::string python_text(std::string_view json, FunctionRef<void(std::string&)> change) {
  std::string out;
  while (!(json = trim(json)).empty()) {
    if (json[0] == '"') {
      std::string text = take_string(json);
      if (!json.starts_with(':')) change(text);
      append_repr(text, out);
    } else if (const std::string_view word = json.substr(0, json.find_first_of("[]{},: \t\r\n"));
               !word.empty()) {
      out += word_text(word);
      json.remove_prefix(word.size());
    } else {
      out += json[0];
      if (json[0] == ',' || json[0] == ':') out += ' ';
      json.remove_prefix(1);
    }
  }
  return out;
}

}  // namespace tokenmill
