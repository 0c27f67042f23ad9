// Evaluates pure terms, for the numbers in settings and for the tables of coded immediates.
#include "check/builtins.h"
#include "check/model.h"
#include "target/rule_arithmetic.h"

namespace cg::gen {
namespace {

using Variables = std::vector<std::pair<std::string, i64>>;

i64 applyBinary(const std::string& op, i64 a, i64 b) {
  using namespace arithmetic;
  const u64 left = a;
  const u64 right = b;
  if (op == "+") return static_cast<i64>(left + right);
  if (op == "-") return static_cast<i64>(left - right);
  if (op == "*") return static_cast<i64>(left * right);
  if (op == "/") return divide(a, b);
  if (op == "%") return arithmetic::remainder(a, b);
  if (op == "<<") return shiftLeft(a, b);
  if (op == ">>") return shiftRight(a, b);
  if (op == ">>>") return shiftRightUnsigned(a, b);
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if (op == "&&") return a && b;
  if (op == "||") return a || b;
  if (op == "==") return a == b;
  if (op == "!=") return a != b;
  if (op == "<") return a < b;
  if (op == "<=") return a <= b;
  return op == ">" ? a > b : a >= b;
}

i64 evaluateSequence(const Term& sequence, Variables variables) {
  i64 value = 0;
  for (const Term& statement : sequence.children) {
    const bool isLet = statement.kind == Term::Kind::Let;
    value = evaluate(isLet ? statement.children[0] : statement, variables);
    if (isLet) variables.emplace_back(statement.children[1].text, value);
  }
  return value;
}

}  // namespace

i64 evaluate(const Term& term, const Variables& variables) {
  using Kind = Term::Kind;
  if (term.kind == Kind::Sequence) return evaluateSequence(term, variables);
  std::vector<i64> parts;
  parts.reserve(term.children.size());
  for (const Term& child : term.children) parts.push_back(evaluate(child, variables));

  switch (term.kind) {
    case Kind::Number: return term.number;
    case Kind::Unary:
      return term.text == "-" ? applyBinary("-", 0, parts[0]) : term.text == "~" ? ~parts[0] : !parts[0];
    case Kind::Binary: return applyBinary(term.text, parts[0], parts[1]);
    case Kind::Conditional: return parts[0] ? parts[1] : parts[2];
    case Kind::Slice: return arithmetic::slice(parts[0], parts[1], parts[2]);
    case Kind::Variable:
      for (const auto& [name, value] : variables) {
        if (name == term.text) return value;
      }
      break;
    case Kind::Builtin:
      if (term.builtin->evaluate) return term.builtin->evaluate(parts.data());
      break;
    case Kind::Helper: {
      Variables arguments;
      for (size_t i = 0; i < parts.size(); ++i) arguments.emplace_back(term.helper->parameters[i].first, parts[i]);
      return evaluate(term.helper->body, arguments);
    }
    default: break;
  }
  mistake(term.where, "this is not known when the description is compiled");
}

}  // namespace cg::gen
