#include "jinja/interpreter.h"

#include "base/printable.h"
#include "base/text.h"
#include "jinja/printing.h"

namespace tokenmill::jinja {

class Interpreter::Scope {
 public:
  explicit Scope(Interpreter& interpreter) : in_(interpreter), first_(in_.hidden_.size()) {
    ++in_.open_scopes_;
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    for (; in_.hidden_.size() > first_; in_.hidden_.pop_back())
      in_.locals_[in_.hidden_.back().first] = in_.hidden_.back().second;
    --in_.open_scopes_;
  }

 private:
  Interpreter& in_;
  std::size_t first_;
};

Rendering Interpreter::render() {
  check_scope(program_.root);
  run(program_.root);
  return std::move(out_);
}

void Interpreter::check_scope(const Block& block) const {
  for (const Slot slot : block.set_late) {
    if (!read(slot).is(Kind::undefined))
      throw Unsupported("a variable that is set after an inner scope reads it");
  }
}

void Interpreter::descend() {
  constexpr unsigned kMaxNesting = 500;
  arena_.spend(1);
  if (++depth_ > kMaxNesting) throw Unsupported("such deep recursion");
}

Interpreter::Flow Interpreter::run(const Block& block) {
  descend();
  Flow flow = Flow::onward;
  for (auto next = block.statements.begin(); next != block.statements.end() && flow == Flow::onward; ++next)
    flow = run(*next);
  --depth_;
  return flow;
}

Interpreter::Flow Interpreter::run(const Statement& statement) {
  arena_.spend(1);
  switch (statement.type) {
    case Statement::print:
      print(evaluate(*statement.value));
      break;
    case Statement::branch:
      return run(is_true(evaluate(*statement.value)) ? statement.body : statement.otherwise);
    case Statement::loop:
      run_loop(statement);
      break;
    case Statement::set:
    case Statement::set_member:
      run_assignment(statement);
      break;
    case Statement::macro:
      globals_[statement.targets[0]] = of_kind(Kind::macro);
      globals_[statement.targets[0]].macro = &statement;
      break;
    case Statement::generation:
      run_generation(statement.body);
      break;
    case Statement::leave_loop:
      return Flow::leave_loop;
    case Statement::skip_item:
      return Flow::skip_item;
  }
  return Flow::onward;
}

void Interpreter::print(const Value& value) {
  const Value text = to_string(arena_, value);
  arena_.spend_on_bytes(text.size);
  if (out_.text.size() + text.size > limits_.output_bytes)
    throw LimitExceeded("it writes more than " + format_bytes(limits_.output_bytes));
  out_.append(text);
}

std::span<const Value> Interpreter::chosen_items(const Statement& loop) {
  const std::span<const Value> all = iterate(arena_, evaluate(*loop.value));
  if (loop.condition == nullptr) return all;
  // Jinja2 tests each item only when the loop gets to it.
  const std::uint64_t reads_before = namespace_reads_;
  std::vector<Value> chosen;
  try {
    for (const Value& item : all) {
      const Scope scope(*this);
      assign(loop.targets, item);
      if (is_true(evaluate(*loop.condition))) chosen.push_back(item);
    }
  } catch (const Failure& failure) {
    throw Unsupported(std::string("a loop's condition that fails: ") + failure.what());
  }
  if (namespace_reads_ != reads_before) throw Unsupported("a loop's condition that reads a namespace");
  return arena_.copy<Value>(chosen);
}

void Interpreter::run_loop(const Statement& loop) {
  const std::span<const Value> items = chosen_items(loop);
  Value position = of_kind(Kind::loop);
  const Value state[] = {borrowed_list(items), integer(0)};
  position.state = arena_.copy<Value>(state).data();
  for (const Value& item : items) {
    const Scope scope(*this);
    position.state[1].integer = &item - items.data();
    assign(program_.loop_slot, position);
    assign(loop.targets, item);
    check_scope(loop.body);
    if (run(loop.body) == Flow::leave_loop) break;
  }
}

void Interpreter::run_assignment(const Statement& assignment) {
  Value value;
  if (assignment.value != nullptr) {
    value = evaluate(*assignment.value);
  } else {
    const Scope scope(*this);
    value = capture(assignment.body);
  }
  if (assignment.type == Statement::set) return assign(assignment.targets, value);

  const Value& target = read(assignment.targets[0]);
  if (!target.is(Kind::name_space)) throw Failure("only a namespace's attributes can be set");
  if (const Value& member = (*target.state)[assignment.names[0]]; member.is_given()) {
    const_cast<Value&>(member) = value;  // The dict is the namespace's own.
  } else {
    *target.state = with_member(arena_, *target.state, assignment.names[0], value);
  }
}

void Interpreter::run_generation(const Block& body) {
  const Scope scope(*this);
  const std::size_t begin = out_.text.size();
  check_scope(body);
  run(body);
  arena_.check_room(out_.generated.size() * sizeof(out_.generated[0]));
  if (captures_ == 0) out_.generated.emplace_back(begin, out_.text.size());
}

Value Interpreter::capture(const Block& block) {
  const std::size_t begin = out_.text.size();
  const std::size_t first_mark = out_.marks.size();
  check_scope(block);
  ++captures_;
  run(block);
  --captures_;
  Value text = string(arena_.copy(std::string_view(out_.text).substr(begin)));
  const std::span<Mark> marks = arena_.copy<Mark>(std::span(out_.marks).subspan(first_mark));
  for (Mark& mark : marks) {
    mark.begin -= begin;
    mark.end -= begin;
  }
  text.marks = marks;
  out_.text.resize(begin);
  out_.marks.resize(first_mark);
  return text;
}

void Interpreter::assign(Slot slot, const Value& value) {
  if (open_scopes_ == 0) {
    globals_[slot] = value;
    return;
  }
  hidden_.emplace_back(slot, locals_[slot]);
  locals_[slot] = {value, call_};
}

void Interpreter::assign(std::span<const Slot> targets, const Value& value) {
  if (targets.size() == 1) return assign(targets[0], value);
  const std::span<const Value> parts = iterate(arena_, value);
  if (parts.size() != targets.size()) throw Failure("cannot unpack " + count_of(parts.size(), "value"));
  arena_.spend(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) assign(targets[i], parts[i]);
}

Value Interpreter::evaluate(const Expression& node) {
  if (node.type == Expression::constant) return node.value;
  if (node.type == Expression::variable) {
    const Value& value = read(node.slot);
    namespace_reads_ += value.is(Kind::name_space) ? 1 : 0;
    return value;
  }
  descend();
  const Value value = evaluate_compound(node);
  --depth_;
  return value;
}

Value Interpreter::evaluate_compound(const Expression& node) {
  if (node.type == Expression::list) return borrowed_list(evaluate_all(node, 0, {}));
  if (node.type == Expression::tuple) return borrowed_list(evaluate_all(node, 0, {}), Kind::tuple);
  if (node.type == Expression::dict) return dict(arena_, evaluate_all(node, 0, {}));
  if (node.type >= Expression::call && node.type <= Expression::builtin) return call(node);

  const Value first = evaluate(*node.operands[0]);
  switch (node.type) {
    case Expression::attribute:
      return get_attribute(arena_, first, node.name);
    case Expression::item:
      return get_item(arena_, first, evaluate(*node.operands[1]));
    case Expression::binary:
      return apply(arena_, node.op, first, evaluate(*node.operands[1]));
    case Expression::negation:
      return boolean(!is_true(first));
    case Expression::minus:
      return first.is(Kind::real) ? real(-first.real) : apply(arena_, Operator::subtract, integer(0), first);
    case Expression::both:
      return is_true(first) ? evaluate(*node.operands[1]) : first;
    case Expression::either:
      return is_true(first) ? first : evaluate(*node.operands[1]);
    case Expression::choice:
      return evaluate(*node.operands[is_true(first) ? 1 : 2]);
    default:
      Value bounds[3];
      evaluate_all(node, 1, bounds);
      return get_slice(arena_, first, bounds[0], bounds[1], bounds[2]);
  }
}

std::span<const Value> Interpreter::evaluate_all(const Expression& node, std::size_t first,
                                                 std::span<Value> room) {
  const std::size_t count = node.operands.size() - first;
  Value* values = count <= room.size() ? room.data() : arena_.allocate<Value>(count);
  for (std::size_t i = 0; i < count; ++i) std::construct_at(values + i, evaluate(*node.operands[first + i]));
  return {values, count};
}

Value Interpreter::call(const Expression& node) {
  const Value self = evaluate(*node.operands[0]);
  Value room[2];
  const Call call{arena_, self, evaluate_all(node, 1, room), node.keywords};
  Builtin function = node.function;
  std::string_view name = node.name;
  if (node.type == Expression::call) {
    if (self.is(Kind::macro)) return call_macro(*static_cast<const Statement*>(self.macro), call);
    if (self.is(Kind::undefined)) fail_undefined(self);
    if (!self.is(Kind::function)) unsupported("calling", self);
    name = self.text();
    function = find_function(name);
  } else if (node.type == Expression::method &&
             (!self.is(Kind::string) || self.is_markup || function == nullptr)) {
    function = self.is(Kind::dict) ? node.dict_method : nullptr;
    const Value member = function == nullptr ? get_attribute(arena_, self, name) : Value();
    if (member.is(Kind::undefined))
      throw Failure(std::string(type_name(self)) + " has no method " + quote(name));
  }
  if (function == nullptr) throw Unsupported(quote(name));
  return function(call);
}

Value Interpreter::call_macro(const Statement& macro, const Call& call) {
  std::vector<Value> arguments(macro.names.size());
  arena_.spend(arguments.size() * (1 + call.keywords.size()));
  call.bind_to(macro.names, arguments);
  ++call_;
  const Scope scope(*this);
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].is_given())
      arguments[i] = macro.defaults[i] != nullptr ? evaluate(*macro.defaults[i]) : undefined(macro.names[i]);
    assign(macro.targets[i + 1], arguments[i]);
  }
  const Value text = capture(macro.body);
  --call_;
  return text;
}

}  // namespace tokenmill::jinja
