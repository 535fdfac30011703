#pragma once

#include <initializer_list>
#include <string_view>
#include <vector>

#include "jinja/lexer.h"
#include "jinja/syntax.h"

namespace tokenmill::jinja {

/// Reads tokens, and expressions with Jinja2's precedence. Every method throws Unsupported.
class ExpressionParser {
 public:
  ExpressionParser(Program& program, std::vector<Token> tokens)
      : program_(program), tokens_(std::move(tokens)) {}

  const Expression* expression();
  /// One expression, or a tuple without brackets. After `if` and `in`, none may be conditional.
  const Expression* expressions(bool conditional = true);
  const Expression* constant(const Value& value) { return &add({.value = value}); }

  const Token& next(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }
  /// Whether this name or symbol comes next.
  bool sees(std::string_view word, std::size_t ahead = 0) const;
  bool take(std::string_view word);
  void expect(std::string_view word);
  std::string_view expect(Token::Type type);
  [[noreturn]] void fail() const;

  /// The variables that were read since the last call.
  std::vector<Slot> take_reads() { return std::exchange(reads_, {}); }

  /// Bounds the recursion while it lives.
  class Nesting {
   public:
    explicit Nesting(ExpressionParser& parser);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --depth_; }

   private:
    unsigned& depth_;
  };

 private:
  using Operands = std::vector<const Expression*>;

  const Expression* disjunction();
  const Expression* conjunction();
  const Expression* negation();
  const Expression* comparison();
  const Expression* arithmetic(unsigned level);
  const Expression* unary(bool with_filters);
  const Expression* primary();
  const Expression* collection(Expression::Type type, std::string_view close);
  const Expression* postfix(const Expression* subject);
  const Expression* subscript(const Expression* subject);
  const Expression* filters(const Expression* subject);
  const Expression* test(const Expression* subject);
  void read_arguments(Expression& call);

  Expression& add(Expression node) { return program_.expressions.emplace_back(std::move(node)); }
  const Expression* add(Expression::Type type, Operands operands) {
    return &add({type, std::move(operands)});
  }
  const Expression* binary(Operator op, const Expression* left, const Expression* right) {
    return &add({.type = Expression::binary, .operands = {left, right}, .op = op});
  }

  Program& program_;
  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  unsigned depth_ = 0;
  std::vector<Slot> reads_;
};

}  // namespace tokenmill::jinja
