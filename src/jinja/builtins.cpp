#include "jinja/builtins.h"

#include <ctime>
#include <string>
#include <vector>

#include "base/printable.h"
#include "jinja/clock.h"
#include "jinja/printing.h"
#include "jinja/strings.h"

namespace tokenmill::jinja {
namespace {

Value range(const Call& call) {
  // The sandbox's own limit.
  constexpr std::int64_t kMax = 100'000;
  const auto [first, second, third] = call.bind("", "", "");
  if (!first.is_given()) throw Failure("range needs an argument");
  const std::int64_t begin = second.is_given() ? integer_or(first, 0) : 0;
  const std::int64_t end = integer_or(second.is_given() ? second : first, 0);
  const std::int64_t step = integer_or(third, 1);
  for (const std::int64_t number : {begin, end, step}) {
    if (number < INT32_MIN || number > INT32_MAX || step == 0) throw Unsupported("a range of such numbers");
  }
  const std::int64_t count = std::max<std::int64_t>(0, (end - begin + step - (step > 0 ? 1 : -1)) / step);
  if (count > kMax) throw LimitExceeded("it asks for a range of more than 100,000 numbers");
  auto* items = call.arena.allocate<Value>(count);
  for (std::int64_t i = 0; i < count; ++i) std::construct_at(items + i, integer(begin + i * step));
  return borrowed_list({items, static_cast<std::size_t>(count)}, Kind::view);
}

Value make_dict(const Call& call) {
  const std::size_t first = call.positional().size();
  if (first > 1 || (call.keywords.size() > 1 && std::ranges::count(call.keywords, kSpread) != 0))
    throw Unsupported("such arguments to dict");
  std::vector<Value> pairs;
  for (std::size_t i = 0; i < call.values.size(); ++i) {
    const Value& value = call.values[i];
    if (i >= first && call.keywords[i - first] != kSpread) {
      pairs.insert(pairs.end(), {string(call.keywords[i - first]), value});
      continue;
    }
    if (!value.is(Kind::dict)) unsupported("a dict made of", value);
    for (std::size_t pair = 0; pair < value.size; ++pair)
      pairs.insert(pairs.end(), {need_string(value.key(pair)), value.value(pair)});
  }
  return dict(call.arena, pairs);
}

Value make_namespace(const Call& call) {
  const Value members = make_dict(call);
  for (std::size_t i = 0; i < members.size; ++i) {
    if (members.key(i).text().starts_with('_'))
      throw Unsupported("the attribute " + quote(members.key(i).text()));
  }
  Value result = of_kind(Kind::name_space);
  result.state = std::construct_at(call.arena.allocate<Value>(1), members);
  return result;
}

Value raise_exception(const Call& call) {
  throw Failure(std::string(to_string(call.arena, call.bind("message")[0]).text()));
}

Value strftime_now(const Call& call) {
  const std::string format(need_string(call.bind("format")[0]).text());
  for (std::size_t at = 0; (at = format.find('%', at)) != format.npos; at += 2) {
    if (std::string_view("YymdeHMSbBaAj%").find(format[at + 1]) == std::string_view::npos)
      throw Unsupported("the time format " + quote(format));
  }
  const std::tm parts = call.arena.clock != nullptr ? call.arena.clock->read() : Clock().read();
  const std::size_t room = 8 * format.size() + 1;
  char* text = call.arena.allocate<char>(room);
  return string({text, std::strftime(text, room, format.c_str(), &parts)});
}

constexpr NamedBuiltin kFunctions[] = {{"range", range},
                                       {"dict", make_dict},
                                       {"namespace", make_namespace},
                                       {"raise_exception", raise_exception},
                                       {"strftime_now", strftime_now}};

}  // namespace

Builtin find_function(std::string_view name) { return find_builtin(kFunctions, name); }

bool is_function_name(std::string_view name) {
  return find_function(name) != nullptr || name == "lipsum" || name == "cycler" || name == "joiner";
}

void Call::bind_to(std::span<const std::string_view> parameters, std::span<Value> bound) const {
  const std::span<const Value> first = positional();
  if (first.size() > parameters.size()) throw Unsupported("a call with so many arguments");
  std::ranges::copy(first, bound.begin());
  for (std::size_t i = 0; i < keywords.size(); ++i) {
    const auto place =
        static_cast<std::size_t>(std::ranges::find(parameters, keywords[i]) - parameters.begin());
    if (place == parameters.size() || bound[place].is_given())
      throw Unsupported("the argument " + quote(keywords[i]));
    bound[place] = values[first.size() + i];
  }
}

std::int64_t integer_or(const Value& argument, std::int64_t fallback) {
  if (!argument.is_given()) return fallback;
  if (!argument.is_whole()) unsupported("a count of type", argument);
  return argument.integer;
}

Value pairs_of(Arena& arena, const Value& dict) {
  auto* pairs = arena.allocate<Value>(dict.size);
  for (std::size_t i = 0; i < dict.size; ++i)
    std::construct_at(pairs + i, borrowed_list({&dict.key(i), 2}, Kind::tuple));
  return borrowed_list({pairs, dict.size});
}

Value join(Arena& arena, std::span<const Value> items, const Value& separator) {
  MarkedText result;
  for (const Value& item : items) {
    arena.spend(1);
    arena.check_room(result.text.size() + result.marks.size() * sizeof(Mark));
    if (&item != items.data()) result.append(separator);
    result.append(to_string(arena, item));
  }
  return result.store(arena);
}

}  // namespace tokenmill::jinja
