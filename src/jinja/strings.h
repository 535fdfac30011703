#pragma once
// Python's operations on strings. They take and give values, so that marks are kept.

#include <string>
#include <string_view>
#include <vector>

#include "jinja/value.h"

namespace tokenmill::jinja {

/// Text with its marks, in order.
struct MarkedText {
  std::string text;
  std::vector<Mark> marks;

  void append(const Value& string);
  Value store(Arena& arena) const;
};

/// The value, if it is a plain string. Throws Unsupported.
const Value& need_string(const Value& value);

/// The string with one mark over all of it.
Value marked(Arena& arena, Value string, std::uint32_t source);

/// In bytes.
Value substring(Arena& arena, const Value& string, std::size_t begin, std::size_t end);
/// `part` lies within the string's text.
Value substring(Arena& arena, const Value& string, std::string_view part);
Value concatenate(Arena& arena, const Value& left, const Value& right);

/// Like std::string_view::find, in linear time.
std::size_t find_text(std::string_view text, std::string_view part, std::size_t from = 0);

enum Sides : std::uint8_t { kLeft = 1, kRight = 2, kBoth = 3 };

/// Without what Python calls whitespace.
std::string_view strip_spaces(std::string_view text, Sides sides = kBoth);
/// `characters` may be absent or None for whitespace.
Value strip(Arena& arena, const Value& string, const Value& characters, Sides sides);
/// `separator` may be absent or None for runs of whitespace. A negative `most` means no limit.
Value split(Arena& arena, const Value& string, const Value& separator, std::int64_t most);
Value replace(Arena& arena, const Value& string, const Value& from, const Value& to, std::int64_t most);

enum class Case : std::uint8_t { lower, upper, capitalized };
/// Throws Unsupported beyond ASCII, where the result depends on Python's Unicode version.
Value change_case(Arena& arena, const Value& string, Case target);

std::size_t count_characters(std::string_view text);
/// The byte at which a character starts, or the text's size.
std::size_t offset_of_character(std::string_view text, std::size_t index);

}  // namespace tokenmill::jinja
