#include "jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "jinja/printing.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {
namespace {

[[noreturn]] void reject(const Value& left, const Value& right) {
  if (left.is(Kind::undefined)) fail_undefined(left);
  if (right.is(Kind::undefined) && !left.is(Kind::string)) fail_undefined(right);
  unsupported("an operator on " + std::string(type_name(left)) + " and", right);
}

Value on_integers(Operator op, std::int64_t left, std::int64_t right) {
  std::int64_t result = 0;
  bool overflows = left == INT64_MIN;
  if (op == Operator::add) {
    overflows = __builtin_add_overflow(left, right, &result);
  } else if (op == Operator::subtract) {
    overflows = __builtin_sub_overflow(left, right, &result);
  } else if (op == Operator::multiply) {
    overflows = __builtin_mul_overflow(left, right, &result);
  } else if (!overflows) {
    // Python rounds towards minus infinity.
    const bool rounds = left % right != 0 && (left < 0) != (right < 0);
    result = op == Operator::modulo ? left % right + (rounds ? right : 0) : left / right - (rounds ? 1 : 0);
  }
  if (overflows) throw Unsupported("an integer beyond 64 bits");
  return integer(result);
}

Value on_numbers(Operator op, const Value& left, const Value& right) {
  if (op >= Operator::divide && right.number() == 0) throw Failure("division by zero");
  if (left.is_whole() && right.is_whole() && op != Operator::divide)
    return on_integers(op, left.integer, right.integer);
  const auto is_exact = [](const Value& value) {
    return !value.is_whole() || std::abs(value.number()) < 0x1p53;
  };
  if (op > Operator::divide || !is_exact(left) || !is_exact(right)) reject(left, right);
  if (op == Operator::add) return real(left.number() + right.number());
  if (op == Operator::subtract) return real(left.number() - right.number());
  return real(op == Operator::multiply ? left.number() * right.number() : left.number() / right.number());
}

/// What Python makes of a string that is added to Markup.
Value escaped(Arena& arena, Value text) {
  constexpr std::string_view kEntities[][2] = {
      {"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"'", "&#39;"}, {"\"", "&#34;"}};
  if (std::exchange(text.is_markup, false)) return text;
  for (const auto& [character, entity] : kEntities)
    text = replace(arena, text, string(character), string(entity), -1);
  return text;
}

Value add(Arena& arena, const Value& left, const Value& right) {
  if (left.is(Kind::string) && right.is(Kind::string)) {
    if (!left.is_markup && !right.is_markup) return concatenate(arena, left, right);
    Value both = concatenate(arena, escaped(arena, left), escaped(arena, right));
    both.is_markup = true;
    return both;
  }
  if (left.is_sequence() && left.kind == right.kind) {
    Value* items = arena.extend(left.list(), right.size);
    std::uninitialized_copy_n(right.items, right.size, items + left.size);
    return borrowed_list({items, std::size_t{left.size} + right.size}, left.kind);
  }
  if (left.is(Kind::undefined) || right.is(Kind::undefined))
    fail_undefined(left.is(Kind::undefined) ? left : right);
  if (!left.is(Kind::string) && !right.is(Kind::string)) reject(left, right);
  throw Failure("cannot add " + std::string(type_name(left)) + " and " + std::string(type_name(right)));
}

Value repeat(Arena& arena, const Value& text, std::int64_t count) {
  MarkedText result;
  for (std::int64_t i = 0; i < count && need_string(text).size != 0; ++i) {
    arena.spend(1);
    arena.check_room(result.text.size() + text.size + result.marks.size() * sizeof(Mark));
    result.append(text);
  }
  return result.store(arena);
}

bool contains(Arena& arena, const Value& container, const Value& item) {
  if (container.is(Kind::string)) {
    if (!item.is(Kind::string))
      throw Failure("cannot look for " + std::string(type_name(item)) + " in a string");
    arena.spend_on_bytes(container.size);
    return find_text(container.text(), item.text()) != std::string_view::npos;
  }
  if (container.is(Kind::dict)) return find(arena, container, item).is_given();
  return std::ranges::any_of(iterate(arena, container),
                             [&](const Value& one) { return are_equal(arena, one, item); });
}

std::partial_ordering order(Arena& arena, const Value& left, const Value& right) {
  if (left.is_number() && right.is_number()) return order_numbers(left, right);
  if (!left.is(Kind::string) || !right.is(Kind::string)) reject(left, right);
  arena.spend_on_bytes(std::min(left.size, right.size));
  return left.text() <=> right.text();
}

Value plain_string(Arena& arena, const Value& value) {
  Value text = to_string(arena, value);
  text.is_markup = false;
  return text;
}

}  // namespace

Value apply(Arena& arena, Operator op, const Value& left, const Value& right) {
  switch (op) {
    case Operator::join:
      return concatenate(arena, plain_string(arena, left), plain_string(arena, right));
    case Operator::equal:
    case Operator::unequal:
      return boolean(are_equal(arena, left, right) == (op == Operator::equal));
    case Operator::less:
      return boolean(std::is_lt(order(arena, left, right)));
    case Operator::less_or_equal:
      return boolean(std::is_lteq(order(arena, left, right)));
    case Operator::greater:
      return boolean(std::is_gt(order(arena, left, right)));
    case Operator::greater_or_equal:
      return boolean(std::is_gteq(order(arena, left, right)));
    case Operator::in:
    case Operator::not_in:
      return boolean(contains(arena, right, left) == (op == Operator::in));
    default:
      break;
  }
  if (left.is_number() && right.is_number()) return on_numbers(op, left, right);
  if (op == Operator::add) return add(arena, left, right);
  if (op == Operator::multiply && left.is(Kind::string) && right.is_whole())
    return repeat(arena, left, right.integer);
  if (op == Operator::multiply && right.is(Kind::string) && left.is_whole())
    return repeat(arena, right, left.integer);
  reject(left, right);
}

}  // namespace tokenmill::jinja
