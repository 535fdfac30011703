#include <vector>

#include "jinja/builtins.h"
#include "jinja/operators.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {
namespace {

template <Sides sides>
Value stripped(const Call& call) {
  return strip(call.arena, call.self, call.bind("")[0], sides);
}

template <Case target>
Value recased_method(const Call& call) {
  return change_case(call.arena, call.alone(), target);
}

template <Sides side>
Value has_affix(const Call& call) {
  const auto [given] = call.bind("");
  const std::string_view text = call.self.text();
  return boolean(std::ranges::any_of(
      given.is(Kind::tuple) ? given.list() : std::span(&given, 1), [&](const Value& affix) {
        call.arena.spend_on_bytes(need_string(affix).size);
        return side == kLeft ? text.starts_with(affix.text()) : text.ends_with(affix.text());
      }));
}

template <Sides side>
Value without_affix(const Call& call) {
  const std::size_t size = is_true(has_affix<side>(call)) ? need_string(call.values[0]).size : 0;
  return side == kLeft ? substring(call.arena, call.self, size, call.self.size)
                       : substring(call.arena, call.self, 0, call.self.size - size);
}

Value split_method(const Call& call) {
  const auto [separator, most] = call.bind("sep", "maxsplit");
  return split(call.arena, call.self, separator, integer_or(most, -1));
}

Value replace_method(const Call& call) {
  const auto [from, to, most] = call.bind("", "", "");
  return replace(call.arena, call.self, from, to, integer_or(most, -1));
}

Value find_method(const Call& call) {
  call.arena.spend_on_bytes(call.self.size);
  const std::size_t at = find_text(call.self.text(), need_string(call.bind("")[0]).text());
  if (at == std::string_view::npos) return integer(-1);
  return integer(static_cast<std::int64_t>(count_characters(call.self.text().substr(0, at))));
}

Value join_method(const Call& call) {
  const std::span<const Value> items = iterate(call.arena, call.bind("")[0]);
  for (const Value& item : items) need_string(item);
  return join(call.arena, items, call.self);
}

Value get(const Call& call) {
  const auto [key, fallback] = call.bind("", "");
  const Value& found = find(call.arena, call.self, key);
  return found.is_given() ? found : fallback.is_given() ? fallback : none();
}

Value items_method(const Call& call) {
  return borrowed_list(pairs_of(call.arena, call.alone()).list(), Kind::view);
}
Value keys(const Call& call) { return borrowed_list(iterate(call.arena, call.alone()), Kind::view); }

Value values(const Call& call) {
  std::vector<Value> all(call.alone().size);
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = call.self.value(i);
  return list(call.arena, all, Kind::view);
}

constexpr NamedBuiltin kStringMethods[] = {
    {"strip", stripped<kBoth>},
    {"lstrip", stripped<kLeft>},
    {"rstrip", stripped<kRight>},
    {"startswith", has_affix<kLeft>},
    {"endswith", has_affix<kRight>},
    {"removeprefix", without_affix<kLeft>},
    {"removesuffix", without_affix<kRight>},
    {"lower", recased_method<Case::lower>},
    {"upper", recased_method<Case::upper>},
    {"capitalize", recased_method<Case::capitalized>},
    {"split", split_method},
    {"replace", replace_method},
    {"find", find_method},
    {"join", join_method},
};

constexpr NamedBuiltin kDictMethods[] = {
    {"get", get}, {"items", items_method}, {"keys", keys}, {"values", values}};

}  // namespace

Builtin find_string_method(std::string_view name) { return find_builtin(kStringMethods, name); }
Builtin find_dict_method(std::string_view name) { return find_builtin(kDictMethods, name); }

}  // namespace tokenmill::jinja
