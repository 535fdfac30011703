// Attributes, items, slices and iteration.

#include <algorithm>
#include <string>
#include <vector>

#include "base/printable.h"
#include "base/utf8.h"
#include "jinja/operators.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {
namespace {

constexpr std::string_view kDictAttributes[] = {"items", "get", "keys", "values", "copy", "fromkeys"};
constexpr std::string_view kDictMutators[] = {"clear", "pop", "popitem", "setdefault", "update"};
constexpr std::string_view kListAttributes[] = {"append", "clear", "copy",   "count",   "extend", "index",
                                                "insert", "pop",   "remove", "reverse", "sort"};
constexpr std::string_view kGeneratorAttributes[] = {"close", "send", "throw"};
constexpr std::string_view kNumberAttributes[] = {
    "as_integer_ratio", "bit_count", "bit_length", "conjugate", "denominator",
    "from_bytes",       "fromhex",   "hex",        "imag",      "is_integer",
    "numerator",        "real",      "to_bytes"};
constexpr std::string_view kStringAttributes[] = {
    "capitalize", "casefold",     "center",       "count",   "encode",     "endswith",    "expandtabs",
    "find",       "format",       "format_map",   "index",   "isalnum",    "isalpha",     "isascii",
    "isdecimal",  "isdigit",      "isidentifier", "islower", "isnumeric",  "isprintable", "isspace",
    "istitle",    "isupper",      "join",         "ljust",   "lower",      "lstrip",      "maketrans",
    "partition",  "removeprefix", "removesuffix", "replace", "rfind",      "rindex",      "rjust",
    "rpartition", "rsplit",       "rstrip",       "split",   "splitlines", "startswith",  "strip",
    "swapcase",   "title",        "translate",    "upper",   "zfill"};

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

[[noreturn]] void reject_attribute(const Value& value, std::string_view name) {
  unsupported("the attribute " + quote(name) + " of", value);
}

Value loop_attribute(const Value& loop, std::string_view name) {
  const std::span<const Value> items = loop.state[0].list();
  const std::int64_t index = loop.state[1].integer;
  const std::int64_t left = std::ssize(items) - index - 1;
  if (name == "index0") return integer(index);
  if (name == "first") return boolean(index == 0);
  if (name == "last") return boolean(left == 0);
  if (name == "index") return integer(index + 1);
  if (name == "length") return integer(std::ssize(items));
  if (name == "revindex") return integer(left + 1);
  if (name == "revindex0") return integer(left);
  if (name == "previtem") return index == 0 ? undefined(name) : items[index - 1];
  if (name == "nextitem") return left == 0 ? undefined(name) : items[index + 1];
  reject_attribute(loop, name);
}

std::int64_t bound(const Value& value, std::int64_t size, std::int64_t fallback, bool backwards) {
  if (value.is(Kind::none)) return fallback;
  if (!value.is_whole()) unsupported("a slice bound of type", value);
  const std::int64_t index = value.integer < 0 ? value.integer + size : value.integer;
  return backwards ? std::clamp<std::int64_t>(index, -1, size - 1) : std::clamp<std::int64_t>(index, 0, size);
}

std::int64_t length_of(Arena& arena, const Value& value) {
  if (value.is_sequence()) return value.size;
  arena.spend_on_bytes(need_string(value).size);
  return static_cast<std::int64_t>(count_characters(value.text()));
}

Value characters(Arena& arena, const Value& text, std::size_t begin, std::size_t count) {
  const std::string_view rest = text.text().substr(offset_of_character(text.text(), begin));
  return substring(arena, text, rest.substr(0, offset_of_character(rest, count)));
}

}  // namespace

Value get_attribute(Arena& arena, const Value& value, std::string_view name) {
  if (value.is(Kind::undefined)) fail_undefined(value);
  if (name.starts_with("__")) reject_attribute(value, name);
  if (value.is(Kind::dict) || value.is(Kind::name_space)) {
    const Value& members = value.is(Kind::dict) ? value : *value.state;
    if (value.is(Kind::dict) && is_among(kDictAttributes, name)) return string(name, Kind::method);
    if (value.is(Kind::dict) && is_among(kDictMutators, name)) reject_attribute(value, name);
    arena.spend(members.size / 4);
    const Value& member = members[name];
    return member.is_given() ? member : undefined(name);
  }
  if (value.is(Kind::loop)) return loop_attribute(value, name);
  if (value.is(Kind::string) && !value.is_markup)
    return string(name, is_among(kStringAttributes, name) ? Kind::method : Kind::undefined);
  const bool lacks_it =
      value.is(Kind::none) || value.is(Kind::method) ||
      (value.is(Kind::generator) && !name.starts_with("gi_") && !is_among(kGeneratorAttributes, name)) ||
      (value.is_sequence() && !is_among(kListAttributes, name)) ||
      (value.is_number() && !is_among(kNumberAttributes, name));
  if (!lacks_it) reject_attribute(value, name);
  return undefined(name);
}

Value get_item(Arena& arena, const Value& value, const Value& key) {
  if (value.is(Kind::undefined)) fail_undefined(value);
  if (value.is(Kind::dict)) {
    if (const Value& found = find(arena, value, key); found.is_given()) return found;
  }
  if (key.is(Kind::string)) return get_attribute(arena, value, key.text());
  if (value.kind > Kind::dict) unsupported("an item of", value);
  if (key.is_whole() && (value.is_sequence() || value.is(Kind::string))) {
    const std::int64_t size = length_of(arena, value);
    const std::int64_t index = key.integer < 0 ? key.integer + size : key.integer;
    if (index >= 0 && index < size)
      return value.is_sequence() ? value.items[index] : characters(arena, value, index, 1);
  }
  return undefined("an item");
}

Value get_slice(Arena& arena, const Value& value, const Value& start, const Value& stop, const Value& step) {
  if (value.is(Kind::undefined)) fail_undefined(value);
  if (!step.is(Kind::none) && (!step.is_whole() || step.integer == 0))
    unsupported("a slice step of type", step);
  const std::int64_t size = length_of(arena, value);
  const std::int64_t stride = step.is_whole() ? std::clamp(step.integer, -size - 1, size + 1) : 1;
  const bool backwards = stride < 0;
  const std::int64_t begin = bound(start, size, backwards ? size - 1 : 0, backwards);
  const std::int64_t end = bound(stop, size, backwards ? -1 : size, backwards);
  if (stride == 1) {
    const auto count = static_cast<std::size_t>(std::max<std::int64_t>(end - begin, 0));
    return value.is_sequence() ? borrowed_list(value.list().subspan(begin, count), value.kind)
                               : characters(arena, value, begin, count);
  }
  if (!value.is_sequence()) unsupported("a slice with a step of", value);
  std::vector<Value> items;
  for (std::int64_t i = begin; backwards ? i > end : i < end; i += stride) items.push_back(value.items[i]);
  return list(arena, items, value.kind);
}

std::span<const Value> iterate(Arena& arena, const Value& value) {
  if (value.is_sequence() || value.is(Kind::view)) return value.list();
  if (value.is(Kind::undefined)) return {};
  if (value.is(Kind::none) || value.is_number())
    throw Failure(std::string(type_name(value)) + " is not iterable");
  if (value.is(Kind::generator)) {
    if (!value.state->is_given()) throw Unsupported("a second pass over a generator");
    return std::exchange(*value.state, Value()).list();
  }
  if (!value.is(Kind::dict) && !value.is(Kind::string)) unsupported("a loop over", value);
  const std::size_t count = value.is(Kind::dict) ? value.size : length_of(arena, value);
  auto* items = arena.allocate<Value>(count);
  for (std::size_t i = 0, at = 0; i < count; ++i) {
    const std::size_t begin = at;
    if (value.is(Kind::string)) at += utf8::decode(value.chars + at).size;
    std::construct_at(items + i, value.is(Kind::dict) ? value.key(i) : substring(arena, value, begin, at));
  }
  return {items, count};
}

Value generator(Arena& arena, std::span<const Value> items) {
  Value result = of_kind(Kind::generator);
  result.state = std::construct_at(arena.allocate<Value>(1), list(arena, items));
  return result;
}

}  // namespace tokenmill::jinja
