#include "encoders/prompt/prompt_format.h"

#include <stdexcept>

#include "base/printable.h"
#include "base/utf8.h"

namespace tokenmill {
namespace {

[[noreturn]] void refuse(std::string_view format, const std::string& fault) {
  throw std::invalid_argument("the template " + quote(format) + " has " + fault +
                              "\n  A template takes plain {column} names; write {{ and }} for braces.");
}

void check_name(std::string_view format, std::string_view name) {
  const auto fail = [&](const char* fault) {
    refuse(format, fault + (" in " + quote("{" + std::string(name) + "}")));
  };
  if (name.find_first_not_of("0123456789") == name.npos) fail("no column's name");
  const std::size_t mark = name.find_first_of(".[!:{");
  if (mark == name.npos) return;
  fail(name[mark] == '!'   ? "a conversion"
       : name[mark] == ':' ? "a format specification"
       : name[mark] == '{' ? "a brace"
                           : "indexing");
}

}  // namespace

PromptFormat::PromptFormat(std::string_view format, Variables& variables) : parts_(1) {
  if (!utf8::is_valid(format)) throw std::invalid_argument("the template " + quote(format) + " is not UTF-8");
  for (std::size_t at = 0; at < format.size(); ++at) {
    const char c = format[at];
    const bool is_brace = c == '{' || c == '}';
    if (!is_brace || format.substr(at + 1).starts_with(c)) {
      parts_.back().literal += c;
      at += is_brace ? 1 : 0;
      continue;
    }
    const std::size_t end = format.find('}', at);
    if (end == at || end == format.npos) refuse(format, std::string("an unmatched ") + c);
    const std::string_view name = format.substr(at + 1, end - at - 1);
    check_name(format, name);
    parts_.back().variable = variables.require(name);
    parts_.emplace_back();
    at = end;
  }
}

std::string_view PromptFormat::fill(Example& example, Buffer<char>& text) const {
  text.clear();
  for (const auto& [literal, variable] : parts_) {
    text.append(literal);
    if (variable) text.append(example.text(*variable));
  }
  return text.view();
}

}  // namespace tokenmill
