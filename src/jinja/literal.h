#pragma once

#include <string>
#include <string_view>

#include "jinja/value.h"

namespace tokenmill::jinja {

enum class Notation : std::uint8_t {
  json,
  python,
  /// Python's, with NumPy's arrays as it prints them. pandas and `datasets` write lists to CSV so.
  numpy,
};

/// Reads valid UTF-8 as Python's json.loads or ast.literal_eval does. The value may borrow from the text.
/// Throws Failure.
Value parse_literal(Arena& arena, std::string_view text, Notation notation = Notation::json);

/// Appends what stands between a string's quotes, with its escapes resolved. Throws Failure.
void unescape(std::string_view text, Notation notation, std::string& out);

}  // namespace tokenmill::jinja
