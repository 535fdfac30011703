#include "jinja/syntax.h"

#include <set>

#include "base/printable.h"
#include "jinja/expression_parser.h"

namespace tokenmill::jinja {
namespace {

class StatementParser {
 public:
  StatementParser(Program& program, std::string_view source)
      : program_(program), in_(program, tokenize(program.arena, source)) {}

  Block parse() {
    Block root = scope({}, false);
    in_.expect(Token::end);
    return root;
  }

 private:
  struct Scope {
    bool is_loop;
    std::set<Slot> used;
    std::set<Slot> read_inside{};
    std::vector<Slot> set_late{};
  };

  /// Stops before a tag that belongs to an enclosing statement.
  Block block() {
    const ExpressionParser::Nesting nesting(in_);
    Block result;
    while (in_.next().type != Token::end) {
      if (in_.next().type == Token::data) {
        result.statements.push_back({Statement::print, in_.constant(string(in_.expect(Token::data)))});
      } else if (in_.next().type == Token::open_print) {
        in_.expect(Token::open_print);
        result.statements.push_back({Statement::print, in_.expressions()});
        in_.expect(Token::close_print);
      } else if (in_.next(1).spelling.starts_with("end") || in_.sees("else", 1) || in_.sees("elif", 1)) {
        break;
      } else {
        in_.expect(Token::open_block);
        result.statements.push_back(statement());
        in_.expect(Token::close_block);
      }
    }
    return result;
  }

  Block scope(std::span<const Slot> given, bool is_loop) {
    note_reads();
    scopes_.push_back({is_loop, {given.begin(), given.end()}});
    Block result = block();
    note_reads();
    const Scope inner = std::move(scopes_.back());
    scopes_.pop_back();
    result.set_late = inner.set_late;
    if (scopes_.empty()) return result;
    for (const auto* slots : {&inner.used, &inner.read_inside}) {
      for (const Slot slot : *slots) {
        if (std::ranges::count(given, slot) == 0) scopes_.back().read_inside.insert(slot);
      }
    }
    return result;
  }

  /// The rest of an opening tag, a scope, and its closing tag's name.
  Block scope_until(std::string_view end, std::span<const Slot> given = {}) {
    in_.expect(Token::close_block);
    Block result = scope(given, false);
    in_.expect(Token::open_block);
    in_.expect(end);
    return result;
  }

  void note_reads() {
    for (const Slot slot : in_.take_reads()) scopes_.back().used.insert(slot);
  }

  void note_set(Slot slot) {
    note_reads();
    Scope& current = scopes_.back();
    if (current.used.insert(slot).second && current.read_inside.contains(slot))
      current.set_late.push_back(slot);
  }

  Statement statement() {
    const std::string_view tag = in_.expect(Token::name);
    if (tag == "if") return branch();
    if (tag == "for") return loop();
    if (tag == "set") return assignment();
    if (tag == "macro" && scopes_.size() == 1) return macro();
    if (tag == "generation") return {.type = Statement::generation, .body = scope_until("endgeneration")};
    if (tag == "break" && scopes_.back().is_loop) return {Statement::leave_loop};
    if (tag == "continue" && scopes_.back().is_loop) return {Statement::skip_item};
    throw Unsupported("the tag " + quote(tag) + " in this place");
  }

  Statement branch() {
    const ExpressionParser::Nesting nesting(in_);
    Statement result{Statement::branch, in_.expressions(false)};
    in_.expect(Token::close_block);
    result.body = block();
    in_.expect(Token::open_block);
    if (in_.take("elif")) {
      result.otherwise.statements.push_back(branch());
      return result;
    }
    if (in_.take("else")) {
      in_.expect(Token::close_block);
      result.otherwise = block();
      in_.expect(Token::open_block);
    }
    in_.expect("endif");
    return result;
  }

  Statement loop() {
    Statement result{Statement::loop};
    read_targets(result);
    in_.expect("in");
    result.value = in_.expressions(false);
    note_reads();
    if (in_.take("if")) result.condition = in_.expression();
    for (const Slot slot : in_.take_reads()) scopes_.back().read_inside.insert(slot);
    in_.expect(Token::close_block);
    result.body = scope(result.targets, true);
    in_.expect(Token::open_block);
    in_.expect("endfor");
    return result;
  }

  Statement assignment() {
    Statement result{Statement::set};
    read_targets(result);
    if (result.targets.size() == 1 && in_.take(".")) {
      result.type = Statement::set_member;
      if (in_.next().spelling.starts_with('_')) in_.fail();
      result.names = {in_.expect(Token::name)};
    }
    if (in_.take("=")) {
      result.value = in_.expressions();
    } else {
      result.body = scope_until("endset");
    }
    if (result.type == Statement::set) {
      for (const Slot slot : result.targets) note_set(slot);
    }
    return result;
  }

  Statement macro() {
    Statement result{.type = Statement::macro, .targets = {target()}};
    note_set(result.targets[0]);
    in_.expect("(");
    while (!in_.take(")")) {
      result.names.push_back(in_.next().spelling);
      result.targets.push_back(target());
      result.defaults.push_back(in_.take("=") ? in_.expression() : nullptr);
      if (!in_.sees(")")) in_.expect(",");
    }
    if (!in_.take_reads().empty()) throw Unsupported("a parameter whose default is a variable");
    result.body = scope_until("endmacro", std::span(result.targets).subspan(1));
    return result;
  }

  void read_targets(Statement& statement) {
    const bool has_brackets = in_.take("(");
    do {
      statement.targets.push_back(target());
    } while (in_.take(","));
    if (has_brackets) in_.expect(")");
  }

  Slot target() {
    for (const std::string_view word : {"loop", "true", "false", "none", "True", "False", "None"}) {
      if (in_.sees(word)) in_.fail();
    }
    return program_.slot_of(in_.expect(Token::name));
  }

  Program& program_;
  ExpressionParser in_;
  std::vector<Scope> scopes_;
};

}  // namespace

Program::Program(std::string_view source) : root(StatementParser(*this, source).parse()) {}

}  // namespace tokenmill::jinja
