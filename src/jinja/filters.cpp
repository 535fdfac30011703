#include <bit>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include "base/printable.h"
#include "jinja/builtins.h"
#include "jinja/operators.h"
#include "jinja/printing.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {
namespace {

bool is_set(const Value& argument) { return argument.is_given() && !argument.is(Kind::none); }

/// Follows a path such as "function.name" or "0".
Value follow(Arena& arena, Value item, const Value& path) {
  if (!is_set(path)) return item;
  if (!path.is(Kind::string)) return get_item(arena, item, path);
  for (const Value& part : split(arena, path, string("."), -1).list()) {
    std::uint32_t index = 0;
    const auto [end, error] = std::from_chars(part.chars, part.chars + part.size, index);
    item =
        get_item(arena, item, error == std::errc() && end == part.chars + part.size ? integer(index) : part);
  }
  return item;
}

/// Jinja2 would run `fill` only as the result is read, if at all, so a failure here says nothing.
template <typename Fill>
Value lazily(Arena& arena, const Fill& fill) {
  std::vector<Value> items;
  try {
    fill(items);
  } catch (const Failure& failure) {
    throw Unsupported(std::string("a lazy filter that fails: ") + failure.what());
  }
  return generator(arena, items);
}

std::span<const Value> items_if_true(const Call& call) {
  const std::span<const Value> items =
      is_true(call.self) ? iterate(call.arena, call.self) : std::span<const Value>();
  call.arena.spend(items.size());
  return items;
}

Builtin named(Builtin (*look_up)(std::string_view), const Value& name) {
  if (const Builtin found = look_up(need_string(name).text())) return found;
  throw Unsupported("the filter or test " + quote(name.text()));
}

template <bool keeps, bool by_attribute>
Value select(const Call& call) {
  if (!call.keywords.empty() || (by_attribute && call.values.empty()))
    throw Unsupported("such arguments to select");
  const std::span<const Value> test = call.values.subspan(by_attribute ? 1 : 0);
  return lazily(call.arena, [&](std::vector<Value>& kept) {
    for (const Value& item : items_if_true(call)) {
      const Value tested = by_attribute ? follow(call.arena, item, call.values[0]) : item;
      const Value passes =
          test.empty() ? tested : named(find_test, test[0])({call.arena, tested, test.subspan(1)});
      if (is_true(passes) == keeps) kept.push_back(item);
    }
  });
}

Value map(const Call& call) {
  if (!call.positional().empty() && call.values[0].is_text("map")) throw Unsupported("map within map");
  return lazily(call.arena, [&](std::vector<Value>& results) {
    for (const Value& item : items_if_true(call)) {
      if (call.positional().empty()) {
        results.push_back(follow(call.arena, item, need_string(call.bind("attribute")[0])));
      } else {
        results.push_back(
            named(find_filter, call.values[0])({call.arena, item, call.values.subspan(1), call.keywords}));
      }
    }
  });
}

Value key_of(Arena& arena, const Value& item, const Value& path, const Value& case_sensitive) {
  if (path.is(Kind::string) && path.text().find(',') != std::string_view::npos)
    throw Unsupported("several keys");
  const Value key = follow(arena, item, path);
  return key.is(Kind::string) && !is_true(case_sensitive) ? change_case(arena, key, Case::lower) : key;
}

Value sorted(Arena& arena, std::span<const Value> items, const Value& path, const Value& case_sensitive,
             bool reverse) {
  arena.spend(items.size() * std::bit_width(items.size()));
  std::vector<std::pair<Value, Value>> keyed;
  for (const Value& item : items) {
    keyed.emplace_back(key_of(arena, item, path, case_sensitive), item);
    const Value& key = keyed.back().first;
    if (items.size() > 1 && !key.is(Kind::string) && !key.is_whole()) unsupported("sorting by", key);
  }
  std::ranges::stable_sort(keyed, [&](const auto& left, const auto& right) {
    return is_true(apply(arena, reverse ? Operator::greater : Operator::less, left.first, right.first));
  });
  std::vector<Value> result(keyed.size());
  std::ranges::transform(keyed, result.begin(), &std::pair<Value, Value>::second);
  return list(arena, result);
}

Value sort(const Call& call) {
  const auto [reverse, case_sensitive, path] = call.bind("reverse", "case_sensitive", "attribute");
  return sorted(call.arena, iterate(call.arena, call.self), path, case_sensitive, is_true(reverse));
}

template <bool wants_largest>
Value extreme(const Call& call) {
  const auto [case_sensitive, path] = call.bind("case_sensitive", "attribute");
  const Value all = sorted(call.arena, iterate(call.arena, call.self), path, case_sensitive, wants_largest);
  return all.size == 0 ? undefined("an item") : all.items[0];
}

/// Chat templates use it only to print a value.
Value format_filter(const Call& call) {
  const auto [value] = call.bind("");
  if (!need_string(call.self).is_text("%s") || !value.is_given()) throw Unsupported("a format other than %s");
  return to_string(call.arena, value);
}

Value dictsort(const Call& call) {
  if (call.self.is(Kind::undefined)) fail_undefined(call.self);
  if (!call.self.is(Kind::dict)) throw Failure(std::string(type_name(call.self)) + " has no items to sort");
  return sorted(call.arena, pairs_of(call.arena, call.self).list(), integer(0),
                call.bind("case_sensitive")[0], false);
}

Value unique(const Call& call) {
  const auto arguments = call.bind("case_sensitive", "attribute");
  return lazily(call.arena, [&](std::vector<Value>& kept) {
    std::vector<Value> seen;
    for (const Value& item : iterate(call.arena, call.self)) {
      const Value key = key_of(call.arena, item, arguments[1], arguments[0]);
      if (find(call.arena, borrowed_list(std::span(seen).first(kept.size()), Kind::dict), key).is_given())
        continue;
      seen.insert(seen.end(), {key, item});
      kept.push_back(item);
    }
  });
}

Value items(const Call& call) {
  if (call.alone().is(Kind::undefined)) return generator(call.arena, {});
  if (!call.self.is(Kind::dict)) unsupported("the filter items on", call.self);
  return generator(call.arena, pairs_of(call.arena, call.self).list());
}

Value length(const Call& call) {
  const Value& value = call.alone();
  if (value.is(Kind::undefined)) return integer(0);
  if (value.is_sequence() || value.is(Kind::dict) || value.is(Kind::view)) return integer(value.size);
  if (value.is(Kind::none) || value.is_number())
    throw Failure(std::string(type_name(value)) + " has no length");
  if (!value.is(Kind::string)) unsupported("the length of", value);
  call.arena.spend_on_bytes(value.size);
  return integer(static_cast<std::int64_t>(count_characters(value.text())));
}

template <Sides side>
Value outermost(const Call& call) {
  if (side == kRight && call.self.is(Kind::generator)) unsupported("the filter last on", call.self);
  const std::span<const Value> all = iterate(call.arena, call.alone());
  return all.empty() ? undefined("an item") : side == kLeft ? all.front() : all.back();
}

Value reverse(const Call& call) {
  if (!call.alone().is_sequence()) unsupported("the filter reverse on", call.self);
  return generator(call.arena, get_slice(call.arena, call.self, none(), none(), integer(-1)).list());
}

Value join_filter(const Call& call) {
  const auto [separator] = call.bind("d");
  return join(call.arena, iterate(call.arena, call.self),
              separator.is_given() ? to_string(call.arena, separator) : string(""));
}

Value default_filter(const Call& call) {
  const auto [fallback, if_false] = call.bind("default_value", "boolean");
  if (!call.self.is(Kind::undefined) && (!is_true(if_false) || is_true(call.self))) return call.self;
  return fallback.is_given() ? fallback : string("");
}

Value tojson(const Call& call) {
  constexpr std::int64_t kMaxIndent = 1000;
  const auto [ensure_ascii, indent, separators, sort_keys] =
      call.bind("ensure_ascii", "indent", "separators", "sort_keys");
  JsonStyle style{is_true(ensure_ascii), is_true(sort_keys)};
  if (is_set(indent)) {
    if (integer_or(indent, 0) > kMaxIndent) throw Unsupported("so deep an indent");
    style.indent = std::string(std::max<std::int64_t>(indent.integer, 0), ' ');
    style.item_separator = ",";
  }
  if (is_set(separators)) {
    if (!separators.is_sequence() || separators.size != 2) unsupported("separators of type", separators);
    style.item_separator = need_string(separators.items[0]).text();
    style.key_separator = need_string(separators.items[1]).text();
  }
  return to_json(call.arena, call.self, style);
}

Value replace_filter(const Call& call) {
  const auto [from, to, most] = call.bind("old", "new", "count");
  Arena& arena = call.arena;
  return replace(arena, to_string(arena, call.self), to_string(arena, from), to_string(arena, to),
                 integer_or(most, -1));
}

Value safe(const Call& call) {
  Value text = to_string(call.arena, call.alone());
  text.is_markup = true;
  return text;
}

Value int_filter(const Call& call) {
  if (call.alone().is_whole()) return integer(call.self.integer);
  if (call.self.is(Kind::string)) {
    const std::string_view digits = call.self.text();
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error == std::errc() && end == digits.end()) return integer(number);
  }
  if (!call.self.is(Kind::real) || !(std::abs(call.self.real) < 0x1p62))
    unsupported("the filter int on", call.self);
  return integer(static_cast<std::int64_t>(call.self.real));
}

Value float_filter(const Call& call) {
  if (!call.alone().is_number()) unsupported("the filter float on", call.self);
  return real(call.self.number());
}

template <Case target>
Value recased(const Call& call) {
  return change_case(call.arena, to_string(call.arena, call.alone()), target);
}

Value indent(const Call& call) {
  const auto [width, first, blank] = call.bind("width", "first", "blank");
  const std::string_view text = need_string(call.self).text();
  for (const std::string_view line_end :
       {"\r", "\v", "\f", "\x1c", "\x1d", "\x1e", "\u0085", "\u2028", "\u2029"}) {
    if (text.find(line_end) != text.npos) throw Unsupported("indenting a text with rare line ends");
  }
  const Value margin = width.is(Kind::string) ? need_string(width)
                                              : apply(call.arena, Operator::multiply, string(" "),
                                                      integer(integer_or(width, 4)));
  MarkedText result;
  const Value lines = split(call.arena, call.self, string("\n"), -1);
  for (const Value& line : lines.list()) {
    const bool is_first = &line == lines.items;
    call.arena.check_room(result.text.size() + margin.size + line.size);
    if (!is_first) result.text += '\n';
    if (is_first ? is_true(first) : line.size != 0 || is_true(blank)) result.append(margin);
    result.append(line);
  }
  return result.store(call.arena);
}

Value trim(const Call& call) {
  return strip(call.arena, to_string(call.arena, call.self), call.bind("chars")[0], kBoth);
}
Value string_filter(const Call& call) { return to_string(call.arena, call.alone()); }
Value list_filter(const Call& call) { return borrowed_list(iterate(call.arena, call.alone())); }

constexpr NamedBuiltin kFilters[] = {
    {"capitalize", recased<Case::capitalized>},
    {"count", length},
    {"d", default_filter},
    {"default", default_filter},
    {"dictsort", dictsort},
    {"first", outermost<kLeft>},
    {"float", float_filter},
    {"format", format_filter},
    {"indent", indent},
    {"int", int_filter},
    {"items", items},
    {"join", join_filter},
    {"last", outermost<kRight>},
    {"length", length},
    {"list", list_filter},
    {"lower", recased<Case::lower>},
    {"map", map},
    {"max", extreme<true>},
    {"min", extreme<false>},
    {"reject", select<false, false>},
    {"rejectattr", select<false, true>},
    {"replace", replace_filter},
    {"reverse", reverse},
    {"safe", safe},
    {"select", select<true, false>},
    {"selectattr", select<true, true>},
    {"sort", sort},
    {"string", string_filter},
    {"tojson", tojson},
    {"trim", trim},
    {"unique", unique},
    {"upper", recased<Case::upper>},
};

}  // namespace

Builtin find_filter(std::string_view name) { return find_builtin(kFilters, name); }

}  // namespace tokenmill::jinja
