// Checks the left side of a rule, and binds its variables.
#include "check/expressions.h"

namespace cg::gen {

Pattern Scope::bound(Pattern pattern, const std::string& name, Sort sort) {
  pattern.sort = sort;
  if (name == "_") return pattern;
  if (const Sort* earlier = variable(name)) {
    if (earlier->kind != sort.kind || sort.kind == Sort::Compound)
      mistake(pattern.where, "'{}' is already {}", name, describe(*earlier));
  } else {
    bind(name, sort, pattern.where);
  }
  pattern.variable = name;
  return pattern;
}

/// A name that is not a type names whichever type is found.
void Scope::constrainType(Pattern& pattern, const std::string& text) {
  if (const std::optional<Type> type = parseType(text)) {
    pattern.type = *type;
    return;
  }
  if (text.size() != 1 || !std::isupper(text[0])) {
    checker_.unknown(text, pattern.where,
                     "a type, a capital letter for any type, const, symbol, slot, label or an operand");
  }
  pattern.typeVariable = bound({.where = pattern.where}, text, {Sort::TypeName}).variable;
}

std::optional<i64> Scope::literal(const Expr& expr) {
  using Kind = Expr::Kind;
  if (expr.kind == Kind::Number || expr.kind == Kind::Unary || expr.kind == Kind::Binary) return checker_.number(expr);
  if (expr.kind != Kind::Name || variable(expr.text)) return std::nullopt;
  if (const auto named = checker_.find<NamedNumber>(expr.text, expr.where)) return named->value;
  const auto operand = checker_.find<const OperandType*>(expr.text, expr.where);
  return operand && (*operand)->kind == OperandType::Kind::Register ? std::optional(checker_.number(expr))
                                                                    : std::nullopt;
}

Pattern Scope::annotatedPattern(const Expr& expr) {
  using Kind = Pattern::Kind;
  static const std::map<std::string, Kind> kAddresses = {
      {"symbol", Kind::Symbol}, {"slot", Kind::Slot}, {"label", Kind::Label}};
  Pattern pattern{.where = expr.where};
  if (expr.suffix == "const") return bound({Kind::Number, expr.where}, expr.text, {Sort::Int});
  if (kAddresses.contains(expr.suffix))
    return bound({kAddresses.at(expr.suffix), expr.where}, expr.text, {Sort::Address});
  if (const auto operand = checker_.find<const OperandType*>(expr.suffix, expr.where)) {
    const OperandType& type = **operand;
    if (type.kind == OperandType::Kind::Register)
      mistake(expr.where, "a value is in no class yet; give its type instead");
    pattern.operand = &type;
    pattern.type = type.type;
    pattern.kind = type.kind == OperandType::Kind::Compound ? Kind::Compound : Kind::Number;
    return bound(pattern, expr.text, pattern.kind == Kind::Compound ? sortOf(type, stage_) : Sort{Sort::Int});
  }
  constrainType(pattern, expr.suffix);
  return bound(pattern, expr.text, {Sort::Value, pattern.type});
}

Pattern Scope::operationPattern(const Expr& expr) {
  const auto operation = checker_.find<const Operation*>(expr.text, expr.where);
  if (!operation) checker_.unknown(expr.text, expr.where, "an operation");
  Pattern pattern{.kind = Pattern::Kind::Operation, .where = expr.where, .operation = *operation};
  const std::string letters = pattern.operation->operands.substr(0, pattern.operation->operands.find('*'));
  expectArguments(expr, letters.size());
  if (!expr.suffix.empty()) {
    if ((pattern.operation->results + letters).find('T') == std::string::npos)
      mistake(expr.where, "'{}' has no main type", expr.text);
    constrainType(pattern, expr.suffix);
  }
  for (size_t i = 0; i < letters.size(); ++i) {
    const Expr& child = expr.children[i];
    pattern.children.push_back(letters[i] == '#' ? leafPattern(child, {Sort::Int}) : valuePattern(child));
    const Pattern& added = pattern.children.back();
    if (added.kind != Pattern::Kind::Any || added.sort.kind != Sort::Value || added.variable.empty()) continue;
    const Type implied = letters[i] == 'T' ? pattern.type : letters[i] == 'B' ? kBool : Type();
    if (implied && added.type && added.type != implied)
      mistake(child.where, "this operand of '{}' has type {}", expr.text, implied.name());
    if (implied) variables_[added.variable].type = implied;
  }
  return pattern;
}

Pattern Scope::valuePattern(const Expr& expr) {
  if (const std::optional<i64> number = literal(expr))
    return {.kind = Pattern::Kind::Literal, .where = expr.where, .sort = {Sort::Value}, .number = *number};
  switch (expr.kind) {
    case Expr::Kind::Name:
      if (checker_.find<NamedRegister>(expr.text, expr.where))
        mistake(expr.where, "'{}' is a register, so it cannot name a value", expr.text);
      return bound({.where = expr.where}, expr.text, {Sort::Value});
    case Expr::Kind::Annotated: return annotatedPattern(expr);
    case Expr::Kind::Call: return operationPattern(expr);
    case Expr::Kind::Bound: return bound(operationPattern(expr.children[0]), expr.text, {Sort::Value});
    default: mistake(expr.where, "expected a pattern");
  }
}

/// An attribute, or after allocation any operand but a compound one.
Pattern Scope::leafPattern(const Expr& expr, Sort sort) {
  Pattern pattern{.where = expr.where, .sort = sort};
  if (const std::optional<i64> number = sort.kind == Sort::Register ? std::nullopt : literal(expr)) {
    pattern.kind = Pattern::Kind::Literal;
    pattern.number = *number;
    return pattern;
  }
  if (expr.kind != Expr::Kind::Name && expr.kind != Expr::Kind::Annotated)
    mistake(expr.where, "expected a pattern for {}", describe(sort));
  if (sort.kind == Sort::Register) {
    pattern.kind = Pattern::Kind::Register;
    if (const auto reg = checker_.find<NamedRegister>(expr.text, expr.where)) {
      pattern.number = reg->index;
      return pattern;
    }
    if (!expr.suffix.empty())
      pattern.registerClass = checker_.registerClass({.where = expr.where, .text = expr.suffix});
  } else if (!expr.suffix.empty()) {
    pattern.kind = Pattern::Kind::Number;
    if (expr.suffix != "const")
      pattern.operand =
          checker_.get<const OperandType*>({.where = expr.where, .text = expr.suffix}, "const or an immediate");
    sort = {Sort::Int};
  }
  return bound(pattern, expr.text, sort);
}

Pattern Scope::operandPattern(const Expr& expr, const OperandType& type) {
  const Sort sort = sortOf(type, Stage::Allocated);
  if (type.kind != OperandType::Kind::Compound) return leafPattern(expr, sort);
  const auto isRegister = [&](const Expr& leaf) {
    const auto annotation = checker_.find<const OperandType*>(leaf.suffix, leaf.where);
    return checker_.find<NamedRegister>(leaf.text, leaf.where) ||
           (annotation && (*annotation)->kind == OperandType::Kind::Register) ||
           (variable(leaf.text) && variable(leaf.text)->kind == Sort::Register);
  };
  if (expr.kind == Expr::Kind::Name && !isRegister(expr) && !literal(expr))
    return bound({.where = expr.where}, expr.text, sort);

  const std::optional<FormMatch> match = matchForm(type, expr, [&](const Expr& leaf, const OperandType& field) {
    if (leaf.kind == Expr::Kind::Call) return false;
    const bool isNew = leaf.kind == Expr::Kind::Name && !variable(leaf.text) && !isRegister(leaf) && !literal(leaf);
    return isNew || isRegister(leaf) == (field.kind == OperandType::Kind::Register);
  });
  if (!match) mistake(expr.where, "no form of '{}' means this", type.name);
  Pattern pattern{
      .kind = Pattern::Kind::Form, .where = expr.where, .number = static_cast<i64>(match->form), .operand = &type};
  const Expr zero{.kind = Expr::Kind::Number, .where = expr.where, .text = "0"};
  for (size_t i = 0; i < match->fields.size(); ++i) {
    pattern.children.push_back(
        operandPattern(match->fields[i] ? *match->fields[i] : zero, *type.forms[match->form].fields[i].type));
  }
  return pattern;
}

Pattern Scope::allocatedPattern(const Expr& expr) {
  if (expr.kind == Expr::Kind::When) {
    Pattern pattern = allocatedPattern(expr.children[0]);
    if (!pattern.instruction || !(pattern.instruction->traits & kPredicable))
      mistake(expr.where, "only a predicable instruction takes 'when'");
    pattern.predicate = {leafPattern(expr.children[1], {Sort::Int})};
    return pattern;
  }
  if (expr.kind != Expr::Kind::Call) mistake(expr.where, "expected an instruction");
  if (const auto operation = checker_.find<const Operation*>(expr.text, expr.where)) {
    Pattern pattern{.kind = Pattern::Kind::Operation, .where = expr.where, .operation = *operation};
    const std::string letters = pattern.operation->results + pattern.operation->operands;
    expectArguments(expr, letters.size());
    for (size_t i = 0; i < letters.size(); ++i)
      pattern.children.push_back(leafPattern(expr.children[i], {allocatedSort(letters[i])}));
    return pattern;
  }
  const auto* instruction =
      checker_.get<const Instruction*>({.where = expr.where, .text = expr.text}, "an instruction");
  Pattern pattern{.kind = Pattern::Kind::Instruction, .where = expr.where, .instruction = instruction};
  expectArguments(expr, instruction->parameters.size());
  for (size_t i = 0; i < expr.children.size(); ++i)
    pattern.children.push_back(operandPattern(expr.children[i], *instruction->parameters[i].type));
  return pattern;
}

}  // namespace cg::gen
