#pragma once

#include <deque>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "jinja/builtins.h"
#include "jinja/operators.h"

namespace tokenmill::jinja {

/// The number of a variable's name.
using Slot = std::uint32_t;

struct Expression {
  enum Type : std::uint8_t {
    constant,
    variable,
    list,
    tuple,
    dict,
    attribute,
    item,
    slice,    ///< The value and three bounds.
    call,     ///< The callee and the arguments.
    method,   ///< The object and the arguments.
    builtin,  ///< A filter or a test: its subject and the arguments.
    binary,
    negation,
    minus,
    both,
    either,
    choice,  ///< The condition, and the values if it holds and if not.
  };

  Type type = constant;
  std::vector<const Expression*> operands{};
  Value value{};
  std::string_view name{};
  Slot slot = 0;
  Operator op{};
  /// Null if it is unknown. For a method, this one is a string's.
  Builtin function = nullptr;
  Builtin dict_method = nullptr;
  /// The names of the keyword arguments, which are the last operands.
  std::vector<std::string_view> keywords{};
};

struct Statement;

struct Block {
  std::vector<Statement> statements;
  /// Variables that an inner scope reads before this block sets them. Jinja2 may then hide an outer
  /// value from that inner scope.
  std::vector<Slot> set_late;
};

struct Statement {
  enum Type : std::uint8_t { print, branch, loop, set, set_member, macro, generation, leave_loop, skip_item };

  Type type;
  /// What is printed, tested, looped over or assigned. A `set` without one assigns what its body prints.
  const Expression* value = nullptr;
  /// The filter of a loop, as in `for x in xs if x`.
  const Expression* condition = nullptr;
  /// What is assigned to. A macro's name comes before its parameters.
  std::vector<Slot> targets{};
  /// A namespace's member, or a macro's parameters.
  std::vector<std::string_view> names{};
  /// The default of each macro parameter, or null.
  std::vector<const Expression*> defaults{};
  Block body{};
  Block otherwise{};
};

struct Program {
  /// Throws Unsupported, also for malformed source: Jinja2 has the last word on that.
  explicit Program(std::string_view source);

  Slot slot_of(std::string_view name) { return slots.emplace(name, slots.size()).first->second; }

  Arena arena;
  std::deque<Expression> expressions;
  std::unordered_map<std::string_view, Slot> slots;
  Slot loop_slot = slot_of("loop");
  Block root;
};

}  // namespace tokenmill::jinja
