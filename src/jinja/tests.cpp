// What follows `is` in a template.

#include "jinja/builtins.h"
#include "jinja/operators.h"

namespace tokenmill::jinja {
namespace {

template <Kind... kinds>
Value is_kind(const Call& call) {
  return boolean((call.alone().is(kinds) || ...));
}

template <bool truth>
Value is_constant(const Call& call) {
  return boolean(call.alone().is(Kind::boolean) && is_true(call.self) == truth);
}

template <Operator op>
Value compares(const Call& call) {
  const auto [other] = call.bind("");
  if (!other.is_given()) throw Failure("a test lacks its argument");
  return apply(call.arena, op, call.self, other);
}

template <int remainder>
Value has_parity(const Call& call) {
  const Value rest = apply(call.arena, Operator::modulo, call.alone(), integer(2));
  return boolean(rest.number() == remainder);
}

Value is_defined(const Call& call) { return boolean(!call.alone().is(Kind::undefined)); }

Value is_sequence(const Call& call) {
  if (call.self.is(Kind::view)) unsupported("the test sequence on", call.self);
  return is_kind<Kind::undefined, Kind::string, Kind::list, Kind::tuple, Kind::dict>(call);
}

Value is_same(const Call& call) {
  const auto [other] = call.bind("other");
  if (!other.is(Kind::boolean) && !other.is(Kind::none)) unsupported("the test sameas on", other);
  return boolean(call.self.kind == other.kind && call.self.integer == other.integer);
}

constexpr NamedBuiltin kTests[] = {
    {"defined", is_defined},
    {"undefined", is_kind<Kind::undefined>},
    {"none", is_kind<Kind::none>},
    {"string", is_kind<Kind::string>},
    {"mapping", is_kind<Kind::dict>},
    {"boolean", is_kind<Kind::boolean>},
    {"integer", is_kind<Kind::integer, Kind::huge_integer>},
    {"float", is_kind<Kind::real>},
    {"number", is_kind<Kind::boolean, Kind::integer, Kind::huge_integer, Kind::real>},
    {"iterable", is_kind<Kind::undefined, Kind::string, Kind::list, Kind::tuple, Kind::dict, Kind::view,
                         Kind::generator, Kind::loop>},
    {"sequence", is_sequence},
    {"true", is_constant<true>},
    {"false", is_constant<false>},
    {"sameas", is_same},
    {"odd", has_parity<1>},
    {"even", has_parity<0>},
    {"in", compares<Operator::in>},
    {"equalto", compares<Operator::equal>},
    {"eq", compares<Operator::equal>},
    {"==", compares<Operator::equal>},
    {"ne", compares<Operator::unequal>},
    {"!=", compares<Operator::unequal>},
    {"lt", compares<Operator::less>},
    {"le", compares<Operator::less_or_equal>},
    {"gt", compares<Operator::greater>},
    {"ge", compares<Operator::greater_or_equal>},
};

}  // namespace

Builtin find_test(std::string_view name) { return find_builtin(kTests, name); }

}  // namespace tokenmill::jinja
