#include "jinja/value.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/printable.h"

namespace tokenmill::jinja {
namespace {

constexpr Value kAbsent{};

void check_key(const Value& key) {
  if (!key.is(Kind::string) && !key.is_number() && !key.is(Kind::none) && !key.is(Kind::undefined))
    unsupported("a key of type", key);
}

}  // namespace

const Value& Value::operator[](std::string_view name) const {
  if (!is(Kind::dict)) return kAbsent;
  for (std::size_t i = 0; i < size; ++i) {
    if (key(i).is_text(name)) return value(i);
  }
  return kAbsent;
}

std::uint32_t checked_size(std::size_t size) {
  if (size > UINT32_MAX) throw LimitExceeded("it needs a value of more than 4 GiB");
  return static_cast<std::uint32_t>(size);
}

Value real(double number) {
  Value value = of_kind(Kind::real);
  value.real = number;
  return value;
}

Value string(std::string_view text, Kind kind) {
  Value value = of_kind(kind);
  value.chars = text.data();
  value.size = checked_size(text.size());
  return value;
}

Value borrowed_list(std::span<const Value> items, Kind kind) {
  Value value = of_kind(kind);
  value.items = items.data();
  value.size = checked_size(items.size());
  return value;
}

Value list(Arena& arena, std::span<const Value> items, Kind kind) {
  return borrowed_list(arena.copy(items), kind);
}

Value list(Arena& arena, std::initializer_list<Value> items, Kind kind) {
  return list(arena, std::span(items.begin(), items.size()), kind);
}

Value dict(Arena& arena, std::span<const Value> pairs) {
  constexpr std::size_t kFew = 32;
  const std::span<Value> items = arena.copy(pairs);
  Value result = borrowed_list(items.first(0), Kind::dict);
  std::unordered_map<std::string_view, const Value*> by_name;
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    Value* free = &items[2 * std::size_t{result.size}];
    const Value* known = pairs.size() > kFew && pairs[i].is(Kind::string)
                             ? by_name.emplace(pairs[i].text(), free + 1).first->second
                             : &find(arena, result, pairs[i]);
    if (known == &kAbsent || known == free + 1) {
      std::copy_n(&pairs[i], 2, free);
      ++result.size;
    } else {
      items[known - items.data()] = pairs[i + 1];
    }
  }
  return result;
}

Value dict(Arena& arena, std::initializer_list<std::pair<std::string_view, Value>> members) {
  auto* items = arena.allocate<Value>(2 * members.size());
  Value result = borrowed_list({items, members.size()}, Kind::dict);
  for (const auto& [name, value] : members) {
    std::construct_at(items++, string(name));
    std::construct_at(items++, value);
  }
  return result;
}

Value with_member(Arena& arena, const Value& dict, std::string_view name, const Value& value) {
  if (!value.is_given() && !dict[name].is_given()) return dict;
  auto* items = arena.allocate<Value>(2 * (std::size_t{dict.size} + 1));
  std::size_t size = 0;
  const auto add = [&](const Value& key, const Value& item) {
    if (!item.is_given()) return;
    std::construct_at(items + 2 * size, key);
    std::construct_at(items + 2 * size++ + 1, item);
  };
  for (std::size_t i = 0; i < dict.size; ++i)
    add(dict.key(i), dict.key(i).is_text(name) ? value : dict.value(i));
  if (!dict[name].is_given()) add(string(name), value);
  return borrowed_list({items, size}, Kind::dict);
}

bool is_true(const Value& value) {
  switch (value.kind) {
    case Kind::absent:
    case Kind::undefined:
    case Kind::none:
      return false;
    case Kind::boolean:
    case Kind::integer:
      return value.integer != 0;
    case Kind::real:
      return value.real != 0;
    case Kind::string:
    case Kind::list:
    case Kind::tuple:
    case Kind::dict:
    case Kind::view:
      return value.size != 0;
    default:
      return true;
  }
}

std::partial_ordering order_numbers(const Value& left, const Value& right) {
  if (left.is_whole() && right.is_whole()) return left.integer <=> right.integer;
  // A double would round integers above 2^53, which Python does not.
  const auto exact = [](const Value& value) {
    return value.is_whole() ? static_cast<long double>(value.integer) : value.real;
  };
  return exact(left) <=> exact(right);
}

bool are_equal(Arena& arena, const Value& left, const Value& right, unsigned depth) {
  if (left.is(Kind::string) && right.is(Kind::string)) {
    arena.spend_on_bytes(std::min(left.size, right.size));
    return left.text() == right.text();
  }
  arena.spend(1);
  if (depth > kMaxDepth) unsupported("comparing a deeply nested", left);
  if (left.is_number() && right.is_number()) return std::is_eq(order_numbers(left, right));
  if (left.is(Kind::huge_integer) || right.is(Kind::huge_integer)) unsupported("comparing", left);
  if (left.kind != right.kind) return false;
  if (left.is(Kind::none) || left.is(Kind::undefined)) return true;
  if (!left.is_sequence() && !left.is(Kind::dict)) unsupported("comparing", left);
  if (left.size != right.size) return false;
  for (std::size_t i = 0; i < left.size; ++i) {
    const bool equal = left.is(Kind::dict)
                           ? are_equal(arena, left.value(i), find(arena, right, left.key(i)), depth + 1)
                           : are_equal(arena, left.items[i], right.items[i], depth + 1);
    if (!equal) return false;
  }
  return true;
}

const Value& find(Arena& arena, const Value& dict, const Value& key) {
  check_key(key);
  for (std::size_t i = 0; i < dict.size; ++i) {
    if (are_equal(arena, dict.key(i), key)) return dict.value(i);
  }
  return kAbsent;
}

std::string_view type_name(const Value& value) {
  constexpr std::array kNames{"nothing",   "undefined", "None", "bool",  "int",      "huge int",
                              "float",     "str",       "list", "tuple", "dict",     "view",
                              "generator", "namespace", "loop", "macro", "function", "method"};
  return value.is_markup ? "Markup" : kNames[static_cast<std::size_t>(value.kind)];
}

void fail_undefined(const Value& value) { throw Failure(quote(value.text()) + " is undefined"); }

void unsupported(std::string_view action, const Value& value) {
  throw Unsupported(std::string(action) + " " + std::string(type_name(value)));
}

}  // namespace tokenmill::jinja
