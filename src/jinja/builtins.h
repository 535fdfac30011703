#pragma once
// Filters, tests, methods and global functions. A name that is not here makes a render Unsupported.

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "jinja/value.h"

namespace tokenmill::jinja {

struct Call {
  Arena& arena;
  /// What is filtered or tested, or whose method is called.
  const Value& self;
  std::span<const Value> values{};
  /// The names of the keyword arguments, which are the last of `values`.
  std::span<const std::string_view> keywords{};

  std::span<const Value> positional() const { return values.first(values.size() - keywords.size()); }

  /// The arguments in the order of the parameters, absent where none is given. A parameter without a name
  /// is positional only. Throws Unsupported for any other argument.
  template <typename... Names>
  std::array<Value, sizeof...(Names)> bind(Names... names) const {
    const std::array<std::string_view, sizeof...(Names)> parameters{names...};
    std::array<Value, sizeof...(Names)> bound;
    bind_to(parameters, bound);
    return bound;
  }
  void bind_to(std::span<const std::string_view> parameters, std::span<Value> bound) const;

  /// `self`, for a call that takes no arguments.
  const Value& alone() const {
    bind_to({}, {});
    return self;
  }
};

/// The keyword of an argument that is written **dict. Only dict() and namespace() take one.
inline constexpr std::string_view kSpread = "**";

using Builtin = Value (*)(const Call&);

struct NamedBuiltin {
  std::string_view name;
  Builtin call;
};

inline Builtin find_builtin(std::span<const NamedBuiltin> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &NamedBuiltin::name);
  return found == table.end() ? nullptr : found->call;
}

// Each gives null for a name that it does not know.
Builtin find_filter(std::string_view name);
Builtin find_test(std::string_view name);
Builtin find_string_method(std::string_view name);
Builtin find_dict_method(std::string_view name);
Builtin find_function(std::string_view name);

/// Whether transformers gives templates a function of this name.
bool is_function_name(std::string_view name);

/// `fallback` if the argument is absent. Throws Unsupported unless it is an integer.
std::int64_t integer_or(const Value& argument, std::int64_t fallback);
/// A dict's items, as a list of tuples.
Value pairs_of(Arena& arena, const Value& dict);
/// The items as strings, with the separator between them.
Value join(Arena& arena, std::span<const Value> items, const Value& separator);

}  // namespace tokenmill::jinja
