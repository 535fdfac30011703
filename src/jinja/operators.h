#pragma once
// Python's operators, as Jinja2's sandbox applies them.

#include <cstdint>
#include <span>
#include <string_view>

#include "jinja/value.h"

namespace tokenmill::jinja {

enum class Operator : std::uint8_t {
  add,
  subtract,
  multiply,
  divide,
  floor_divide,
  modulo,
  join,
  equal,
  unequal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  in,
  not_in,
};

Value apply(Arena& arena, Operator op, const Value& left, const Value& right);

/// `value.name`
Value get_attribute(Arena& arena, const Value& value, std::string_view name);
/// `value[key]`
Value get_item(Arena& arena, const Value& value, const Value& key);
/// A bound that is left out is None.
Value get_slice(Arena& arena, const Value& value, const Value& start, const Value& stop, const Value& step);

/// What a loop over the value sees. It uses a generator up.
std::span<const Value> iterate(Arena& arena, const Value& value);
Value generator(Arena& arena, std::span<const Value> items);

}  // namespace tokenmill::jinja
