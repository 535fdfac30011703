#include "jinja/strings.h"

#include <algorithm>
#include <cstring>

#include "base/ascii.h"
#include "base/utf8.h"

namespace tokenmill::jinja {
namespace {

bool is_space(char32_t c) {
  if (c < 0x80) return (c >= 0x09 && c <= 0x0D) || (c >= 0x1C && c <= 0x20);
  return c == 0x85 || c == 0xA0 || c == 0x1680 || (c >= 0x2000 && c <= 0x200A) || c == 0x2028 ||
         c == 0x2029 || c == 0x202F || c == 0x205F || c == 0x3000;
}

template <typename Test>
std::string_view strip_if(std::string_view text, Sides sides, const Test& goes) {
  while ((sides & kLeft) != 0 && !text.empty()) {
    const std::size_t size = utf8::decode(text.data()).size;
    if (!goes(text.substr(0, size))) break;
    text.remove_prefix(size);
  }
  while ((sides & kRight) != 0 && !text.empty()) {
    const std::size_t start = utf8::previous(text, text.size());
    if (!goes(text.substr(start))) break;
    text = text.substr(0, start);
  }
  return text;
}

bool starts_with_space(std::string_view text) { return is_space(utf8::decode(text.data()).value); }
bool means_whitespace(const Value& value) { return !value.is_given() || value.is(Kind::none); }

}  // namespace

void MarkedText::append(const Value& string) {
  const std::uint32_t offset = checked_size(text.size() + string.size) - string.size;
  for (const Mark& mark : string.marks)
    marks.push_back(mark.moved_to(mark.begin + offset, mark.end + offset));
  text += string.text();
}

Value MarkedText::store(Arena& arena) const {
  Value value = string(arena.copy(std::string_view(text)));
  value.marks = arena.copy<Mark>(marks);
  return value;
}

const Value& need_string(const Value& value) {
  if (!value.is(Kind::string) || value.is_markup) unsupported("a string operation on", value);
  return value;
}

Value marked(Arena& arena, Value string, std::uint32_t source) {
  const Mark mark{0, string.size, source, 0, string.size};
  if (string.size != 0) string.marks = arena.copy<Mark>({&mark, 1});
  return string;
}

Value substring(Arena& arena, const Value& string, std::size_t begin, std::size_t end) {
  if (end - begin == string.size) return string;
  Value part = jinja::string(string.text().substr(begin, end - begin));
  if (begin == end) return part;
  const auto first = std::ranges::upper_bound(string.marks, begin, {}, &Mark::end);
  const auto last = std::ranges::lower_bound(string.marks, end, {}, &Mark::begin);
  const std::span<Mark> marks = arena.copy<Mark>({first, last});
  for (Mark& mark : marks) {
    const auto at_most_all = [&](std::size_t bytes) {
      return static_cast<std::uint32_t>(std::min<std::size_t>(bytes, mark.source_end - mark.source_begin));
    };
    if (begin > mark.begin) mark.source_begin += at_most_all(begin - mark.begin);
    if (end < mark.end) mark.source_end -= at_most_all(mark.end - end);
    mark.begin = std::max<std::size_t>(mark.begin, begin) - begin;
    mark.end = std::min<std::size_t>(mark.end, end) - begin;
  }
  part.marks = marks;
  return part;
}

Value substring(Arena& arena, const Value& string, std::string_view part) {
  const auto begin = static_cast<std::size_t>(part.data() - string.chars);
  return substring(arena, string, begin, begin + part.size());
}

Value concatenate(Arena& arena, const Value& left, const Value& right) {
  if (right.size == 0) return left;
  if (left.size == 0) return right;
  char* chars = arena.extend(std::span(left.text()), right.size);
  right.text().copy(chars + left.size, right.size);
  Value both = string({chars, std::size_t{left.size} + right.size});
  both.marks = left.marks;
  if (right.marks.empty()) return both;
  Mark* marks = arena.extend(left.marks, right.marks.size());
  std::ranges::transform(right.marks, marks + left.marks.size(), [&](const Mark& mark) {
    return mark.moved_to(mark.begin + left.size, mark.end + left.size);
  });
  both.marks = {marks, left.marks.size() + right.marks.size()};
  return both;
}

std::size_t find_text(std::string_view text, std::string_view part, std::size_t from) {
  constexpr std::size_t kShort = 32;
  if (part.size() <= kShort || from >= text.size()) return text.find(part, from);
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? text.npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::string_view strip_spaces(std::string_view text, Sides sides) {
  return strip_if(text, sides, starts_with_space);
}

Value strip(Arena& arena, const Value& string, const Value& characters, Sides sides) {
  const bool spaces = means_whitespace(characters);
  const std::string_view set = spaces ? "" : need_string(characters).text();
  return substring(arena, string,
                   strip_if(need_string(string).text(), sides, [&](std::string_view character) {
                     arena.spend_on_bytes(set.size());
                     return spaces ? starts_with_space(character) : set.find(character) != set.npos;
                   }));
}

Value split(Arena& arena, const Value& string, const Value& separator, std::int64_t most) {
  std::string_view rest = need_string(string).text();
  arena.spend_on_bytes(rest.size());
  std::vector<Value> parts;
  const auto add = [&](std::size_t size) {
    arena.check_room(parts.size() * sizeof(Value));
    parts.push_back(substring(arena, string, rest.substr(0, size)));
    rest.remove_prefix(size);
  };
  if (means_whitespace(separator)) {
    while (!(rest = strip_spaces(rest, kLeft)).empty()) {
      const std::string_view after =
          strip_if(rest, kLeft, [](std::string_view c) { return !starts_with_space(c); });
      add(std::ssize(parts) == most ? rest.size() : rest.size() - after.size());
    }
    return list(arena, parts);
  }
  if (need_string(separator).size == 0) throw Failure("empty separator");
  for (std::size_t at = 0;
       std::ssize(parts) != most && (at = find_text(rest, separator.text())) != rest.npos;) {
    add(at);
    rest.remove_prefix(separator.size);
  }
  add(rest.size());
  return list(arena, parts);
}

Value replace(Arena& arena, const Value& string, const Value& from, const Value& to, std::int64_t most) {
  if (need_string(from).size == 0) throw Unsupported("replacing the empty string");
  need_string(to);
  const Value parts = split(arena, string, from, most);
  if (parts.size == 1) return string;
  arena.check_room(std::uint64_t{parts.size} * (to.size + to.marks.size_bytes()));
  MarkedText result;
  std::size_t at = 0;
  for (const Value& part : parts.list()) {
    if (&part != parts.items) {
      // What stands in for the input's text counts as the input's.
      const Value replaced = substring(arena, string, at, at + from.size);
      Value written = to;
      const Mark mark = replaced.marks.empty() ? Mark{} : replaced.marks[0].moved_to(0, to.size);
      if (!replaced.marks.empty() && to.size != 0) written.marks = {&mark, 1};
      result.append(written);
      at += from.size;
    }
    result.append(part);
    at += part.size;
  }
  return result.store(arena);
}

Value change_case(Arena& arena, const Value& string, Case target) {
  const std::span<char> chars = arena.copy<char>(std::span(need_string(string).text()));
  for (char& c : chars) {
    if (static_cast<unsigned char>(c) >= 0x80) throw Unsupported("changing the case of text beyond ASCII");
    const bool upper = target == Case::upper || (target == Case::capitalized && &c == chars.data());
    c = upper ? to_ascii_upper(c) : to_ascii_lower(c);
  }
  Value changed = string;
  changed.chars = chars.data();
  return changed;
}

std::size_t count_characters(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, utf8::is_continuation));
}

std::size_t offset_of_character(std::string_view text, std::size_t index) {
  std::size_t at = 0;
  for (; index != 0 && at < text.size(); --index) at += utf8::decode(&text[at]).size;
  return at;
}

}  // namespace tokenmill::jinja
