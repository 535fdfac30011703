#pragma once

#include <vector>

#include "jinja/syntax.h"
#include "jinja/template.h"

namespace tokenmill::jinja {

/// The state of one render.
class Interpreter {
 public:
  /// `globals` has a value for each slot.
  Interpreter(const Program& program, std::vector<Value> globals, const Limits& limits, const Clock* clock)
      : program_(program),
        limits_(limits),
        arena_(limits.steps, limits.memory_bytes),
        globals_(std::move(globals)),
        locals_(globals_.size()) {
    arena_.clock = clock;
  }

  Rendering render();

 private:
  enum class Flow : std::uint8_t { onward, leave_loop, skip_item };

  /// A variable that a template has set. Only that call sees it, as a macro does not see its caller's.
  struct Local {
    Value value;
    unsigned call = 0;
  };

  class Scope;

  Flow run(const Block& block);
  Flow run(const Statement& statement);
  void run_loop(const Statement& loop);
  std::span<const Value> chosen_items(const Statement& loop);
  void run_assignment(const Statement& assignment);
  void run_generation(const Block& body);
  /// What the block prints, in the current scope.
  Value capture(const Block& block);
  void check_scope(const Block& block) const;
  void print(const Value& value);

  Value evaluate(const Expression& node);
  Value evaluate_compound(const Expression& node);
  /// The values of the node's operands, from `first` on.
  std::span<const Value> evaluate_all(const Expression& node, std::size_t first, std::span<Value> room);
  Value call(const Expression& node);
  Value call_macro(const Statement& macro, const Call& call);

  const Value& read(Slot slot) const {
    return locals_[slot].call == call_ ? locals_[slot].value : globals_[slot];
  }
  void assign(Slot slot, const Value& value);
  void assign(std::span<const Slot> targets, const Value& value);
  void descend();

  const Program& program_;
  Limits limits_;
  Arena arena_;
  std::vector<Value> globals_;
  std::vector<Local> locals_;
  /// The variables that the open scopes shadow, to restore when they close.
  std::vector<std::pair<Slot, Local>> hidden_;
  unsigned open_scopes_ = 0;
  unsigned call_ = 1;
  unsigned depth_ = 0;
  unsigned captures_ = 0;
  /// Counts the reads of namespaces, which are all that a template can change.
  std::uint64_t namespace_reads_ = 0;
  Rendering out_;
};

}  // namespace tokenmill::jinja
