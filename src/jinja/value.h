#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "jinja/arena.h"
#include "jinja/errors.h"

namespace tokenmill::jinja {

/// Says that some bytes of a string came from one piece of the input. Marks follow the text through whatever
/// a template does to it, and never change what it does.
struct Mark {
  std::uint32_t begin;
  std::uint32_t end;
  std::uint32_t source;
  /// The bytes of that piece which they stand for. Escapes make those fewer.
  std::uint32_t source_begin = 0;
  std::uint32_t source_end = 0;

  Mark moved_to(std::uint32_t new_begin, std::uint32_t new_end) const {
    return {new_begin, new_end, source, source_begin, source_end};
  }
};

/// Python's types, as far as templates meet them.
enum class Kind : std::uint8_t {
  absent,  ///< No value at all: an argument that was not given, or a key that a dict lacks.
  undefined,
  none,
  boolean,
  integer,
  huge_integer,  ///< Beyond 64 bits. It keeps its digits, and can only be printed.
  real,
  string,
  list,
  tuple,
  dict,
  view,       ///< Of a dict, or a range.
  generator,  ///< True even if empty, without a length, and good for one pass.
  name_space,
  loop,
  macro,
  function,
  method,
};

/// Borrows what it refers to, mostly from an Arena.
struct Value {
  Kind kind = Kind::absent;
  /// Whether a string went through `safe`. Python then escapes any text that is added to it.
  bool is_markup = false;
  /// In bytes, items or pairs.
  std::uint32_t size = 0;
  union {
    std::int64_t integer = 0;
    double real;
    /// A string's bytes, or the name of an undefined value, a function or a method.
    const char* chars;
    /// A dict's keys and values take turns.
    const Value* items;
    /// A namespace's dict, a generator's list, or a loop's list and then its position.
    Value* state;
    const void* macro;
  };
  std::span<const Mark> marks{};

  bool is(Kind other) const { return kind == other; }
  bool is_given() const { return kind != Kind::absent; }
  bool is_sequence() const { return is(Kind::list) || is(Kind::tuple); }
  bool is_whole() const { return is(Kind::integer) || is(Kind::boolean); }
  bool is_number() const { return is_whole() || is(Kind::real); }
  bool is_text(std::string_view other) const { return is(Kind::string) && text() == other; }

  std::string_view text() const { return {chars, size}; }
  std::span<const Value> list() const { return {items, size}; }
  double number() const { return is(Kind::real) ? real : static_cast<double>(integer); }
  const Value& key(std::size_t pair) const { return items[2 * pair]; }
  const Value& value(std::size_t pair) const { return items[2 * pair + 1]; }

  /// A dict's value. Absent if there is none, or this is no dict.
  const Value& operator[](std::string_view name) const;
};

/// Throws LimitExceeded from 4 GiB on.
std::uint32_t checked_size(std::size_t size);

inline Value of_kind(Kind kind, std::int64_t integer = 0) {
  Value value;
  value.kind = kind;
  value.integer = integer;
  return value;
}
inline Value none() { return of_kind(Kind::none); }
inline Value boolean(bool truth) { return of_kind(Kind::boolean, truth ? 1 : 0); }
inline Value integer(std::int64_t number) { return of_kind(Kind::integer, number); }
Value real(double number);
/// These borrow their arguments.
Value string(std::string_view text, Kind kind = Kind::string);
inline Value undefined(std::string_view name) { return string(name, Kind::undefined); }
Value borrowed_list(std::span<const Value> items, Kind kind = Kind::list);

Value list(Arena& arena, std::span<const Value> items, Kind kind = Kind::list);
Value list(Arena& arena, std::initializer_list<Value> items, Kind kind = Kind::list);
/// From keys and values in turn. A repeated key keeps its first place and its last value.
Value dict(Arena& arena, std::span<const Value> pairs);
Value dict(Arena& arena, std::initializer_list<std::pair<std::string_view, Value>> members);
/// A copy of a dict with one value added, replaced or, if it is absent, removed.
Value with_member(Arena& arena, const Value& dict, std::string_view name, const Value& value);

bool is_true(const Value& value);
std::partial_ordering order_numbers(const Value& left, const Value& right);
bool are_equal(Arena& arena, const Value& left, const Value& right, unsigned depth = 0);
/// Absent if the dict has no such key.
const Value& find(Arena& arena, const Value& dict, const Value& key);

std::string_view type_name(const Value& value);
[[noreturn]] void fail_undefined(const Value& value);
/// `action` is a phrase that the value's type completes.
[[noreturn]] void unsupported(std::string_view action, const Value& value);

/// How deep lists and dicts may nest.
inline constexpr unsigned kMaxDepth = 200;

}  // namespace tokenmill::jinja
