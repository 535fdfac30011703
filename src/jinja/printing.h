#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "jinja/value.h"

namespace tokenmill::jinja {

/// The arguments of Python's json.dumps.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<std::string> indent{};
  std::string_view item_separator = ", ";
  std::string_view key_separator = ": ";
};

/// Python's str.isprintable(), for one character from U+007F up.
using IsPrintable = bool (*)(char32_t);

Value repr(Arena& arena, const Value& value, IsPrintable is_printable);
/// Python's str(), except that an undefined value is empty.
Value to_string(Arena& arena, const Value& value);
Value to_json(Arena& arena, const Value& value, const JsonStyle& style = {});

}  // namespace tokenmill::jinja
