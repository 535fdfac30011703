#include "jinja/expression_parser.h"

#include <optional>
#include <string>

#include "base/printable.h"
#include "jinja/literal.h"

namespace tokenmill::jinja {
namespace {

struct Spelling {
  std::string_view word;
  Operator op;
  /// Higher ones bind more tightly.
  unsigned level;
};

constexpr Spelling kOperators[] = {{"==", Operator::equal, 0},        {"!=", Operator::unequal, 0},
                                   {"<", Operator::less, 0},          {"<=", Operator::less_or_equal, 0},
                                   {">", Operator::greater, 0},       {">=", Operator::greater_or_equal, 0},
                                   {"in", Operator::in, 0},           {"+", Operator::add, 1},
                                   {"-", Operator::subtract, 1},      {"~", Operator::join, 2},
                                   {"*", Operator::multiply, 3},      {"/", Operator::divide, 3},
                                   {"//", Operator::floor_divide, 3}, {"%", Operator::modulo, 3}};
constexpr unsigned kTightestLevel = 3;

std::optional<Operator> take_operator(ExpressionParser& parser, unsigned level) {
  if (level == 0 && parser.sees("in", 1) && parser.take("not") && parser.take("in")) return Operator::not_in;
  for (const Spelling& spelling : kOperators) {
    if (spelling.level == level && parser.take(spelling.word)) return spelling.op;
  }
  return std::nullopt;
}

}  // namespace

ExpressionParser::Nesting::Nesting(ExpressionParser& parser) : depth_(parser.depth_) {
  if (++depth_ > kMaxDepth) throw Unsupported("such deep nesting");
}

bool ExpressionParser::sees(std::string_view word, std::size_t ahead) const {
  const Token& token = next(ahead);
  return (token.type == Token::name || token.type == Token::symbol) && token.spelling == word;
}

bool ExpressionParser::take(std::string_view word) {
  if (!sees(word)) return false;
  ++at_;
  return true;
}

void ExpressionParser::expect(std::string_view word) {
  if (!take(word)) fail();
}

std::string_view ExpressionParser::expect(Token::Type type) {
  if (next().type != type) fail();
  return tokens_[at_++].spelling;
}

void ExpressionParser::fail() const {
  throw Unsupported(next().spelling.empty() ? "an unfinished tag or block"
                                            : "the syntax at " + quote(next().spelling, 20));
}

const Expression* ExpressionParser::expressions(bool conditional) {
  Operands items{conditional ? expression() : disjunction()};
  if (!sees(",")) return items[0];
  while (take(",") && !sees(")")) items.push_back(conditional ? expression() : disjunction());
  return add(Expression::tuple, items);
}

const Expression* ExpressionParser::expression() {
  const Nesting nesting(*this);
  const Expression* result = disjunction();
  while (take("if")) {
    const Expression* condition = disjunction();
    result = add(Expression::choice,
                 {condition, result, take("else") ? expression() : constant(undefined("else"))});
  }
  return result;
}

const Expression* ExpressionParser::disjunction() {
  const Expression* result = conjunction();
  while (take("or")) result = add(Expression::either, {result, conjunction()});
  return result;
}

const Expression* ExpressionParser::conjunction() {
  const Expression* result = negation();
  while (take("and")) result = add(Expression::both, {result, negation()});
  return result;
}

const Expression* ExpressionParser::negation() {
  const Nesting nesting(*this);
  return take("not") ? add(Expression::negation, {negation()}) : comparison();
}

const Expression* ExpressionParser::comparison() {
  const Expression* left = arithmetic(1);
  const std::optional<Operator> op = take_operator(*this, 0);
  if (!op) return left;
  const Expression* middle = arithmetic(1);
  const std::optional<Operator> chained = take_operator(*this, 0);
  if (!chained) return binary(*op, left, middle);
  if (middle->type > Expression::variable) throw Unsupported("a chain of comparisons");
  return add(Expression::both, {binary(*op, left, middle), binary(*chained, middle, arithmetic(1))});
}

const Expression* ExpressionParser::arithmetic(unsigned level) {
  if (level > kTightestLevel) return unary(true);
  const Expression* result = arithmetic(level + 1);
  while (const std::optional<Operator> op = take_operator(*this, level))
    result = binary(*op, result, arithmetic(level + 1));
  return result;
}

const Expression* ExpressionParser::unary(bool with_filters) {
  const Nesting nesting(*this);
  const Expression* result = postfix(take("-") ? add(Expression::minus, {unary(false)}) : primary());
  return with_filters ? filters(result) : result;
}

const Expression* ExpressionParser::primary() {
  if (take("true") || take("True")) return constant(boolean(true));
  if (take("false") || take("False")) return constant(boolean(false));
  if (take("none") || take("None")) return constant(none());
  if (take("[")) return collection(Expression::list, "]");
  if (take("{")) return collection(Expression::dict, "}");
  if (take("(")) {
    const Expression* inside = sees(")") ? add(Expression::tuple, {}) : expressions();
    expect(")");
    return inside;
  }
  if (next().type == Token::number) return constant(parse_literal(program_.arena, expect(Token::number)));
  if (next().type == Token::text) {
    std::string text;
    while (next().type == Token::text) text += expect(Token::text);
    return constant(string(program_.arena.copy(std::string_view(text))));
  }
  if (sees("self") || sees("varargs") || sees("kwargs") || sees("caller")) fail();
  const std::string_view name = expect(Token::name);
  reads_.push_back(program_.slot_of(name));
  return &add({.type = Expression::variable, .name = name, .slot = reads_.back()});
}

const Expression* ExpressionParser::collection(Expression::Type type, std::string_view close) {
  Operands items;
  while (!take(close)) {
    items.push_back(expression());
    if (type == Expression::dict) {
      expect(":");
      items.push_back(expression());
    }
    if (!sees(close)) expect(",");
  }
  return add(type, items);
}

const Expression* ExpressionParser::postfix(const Expression* subject) {
  while (true) {
    if (take("[")) {
      subject = subscript(subject);
    } else if (sees("(")) {
      Expression& call = add({Expression::call, {subject}});
      read_arguments(call);
      subject = &call;
    } else if (!take(".")) {
      return subject;
    } else if (next().type == Token::number) {
      subject = add(Expression::item, {subject, primary()});
    } else {
      Expression& member =
          add({.type = Expression::attribute, .operands = {subject}, .name = expect(Token::name)});
      if (sees("(")) {
        member.type = Expression::method;
        member.function = find_string_method(member.name);
        member.dict_method = find_dict_method(member.name);
        read_arguments(member);
      }
      subject = &member;
    }
  }
}

const Expression* ExpressionParser::subscript(const Expression* subject) {
  const auto bound = [this] { return sees(":") || sees("]") ? constant(none()) : expression(); };
  if (sees("]")) fail();
  Operands operands{subject, bound()};
  if (take(":")) {
    operands.push_back(bound());
    operands.push_back(take(":") ? bound() : constant(none()));
  }
  expect("]");
  return add(operands.size() == 2 ? Expression::item : Expression::slice, operands);
}

const Expression* ExpressionParser::filters(const Expression* subject) {
  while (true) {
    if (take("is")) {
      subject = take("not") ? add(Expression::negation, {test(subject)}) : test(subject);
    } else if (take("|")) {
      Expression& filter =
          add({.type = Expression::builtin, .operands = {subject}, .name = expect(Token::name)});
      filter.function = find_filter(filter.name);
      if (sees("(")) read_arguments(filter);
      subject = &filter;
    } else {
      return subject;
    }
  }
}

const Expression* ExpressionParser::test(const Expression* subject) {
  Expression& node = add({.type = Expression::builtin, .operands = {subject}, .name = expect(Token::name)});
  node.function = find_test(node.name);
  const Token::Type type = next().type;
  if (sees("(")) {
    read_arguments(node);
  } else if (type == Token::text || type == Token::number || sees("[") || sees("{") ||
             (type == Token::name && !sees("else") && !sees("or") && !sees("and"))) {
    node.operands.push_back(postfix(primary()));
  }
  return &node;
}

void ExpressionParser::read_arguments(Expression& call) {
  expect("(");
  while (!take(")")) {
    if (take(kSpread)) {
      call.keywords.push_back(kSpread);
    } else if (sees("=", 1) || !call.keywords.empty()) {
      call.keywords.push_back(expect(Token::name));
      expect("=");
    }
    call.operands.push_back(expression());
    if (!sees(")")) expect(",");
  }
}

}  // namespace tokenmill::jinja
