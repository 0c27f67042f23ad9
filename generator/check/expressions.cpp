#include "check/expressions.h"

#include <algorithm>
#include <charconv>

#include "check/builtins.h"

namespace cg::gen {
namespace {

i64 parseNumber(const Expr& expr) {
  std::string_view digits = expr.text;
  const int base = digits.starts_with("0x") ? 16 : digits.starts_with("0b") ? 2 : 10;
  if (base != 10) digits.remove_prefix(2);
  u64 value = 0;
  if (std::from_chars(digits.begin(), digits.end(), value, base).ec != std::errc())
    mistake(expr.where, "{} does not fit in 64 bits", expr.text);
  return static_cast<i64>(value);
}

}  // namespace

std::string describe(const Sort& sort) {
  switch (sort.kind) {
    case Sort::Nothing: return "a statement";
    case Sort::Int: return "an integer";
    case Sort::TypeName: return "a type";
    case Sort::Value: return sort.type ? "a value of type " + sort.type.name() : "a value";
    case Sort::TwoValues: return "two values";
    case Sort::Register: return "a register";
    case Sort::Address: return "an address";
    case Sort::Successor: return "a branch target";
    case Sort::Text: return "a string";
    case Sort::Compound: break;
  }
  return fmt::format("a '{}' operand", sort.operand->name);
}

Sort sortOf(const OperandType& type, Stage stage) {
  using Kind = OperandType::Kind;
  if (type.kind == Kind::Register)
    return stage == Stage::Allocated ? Sort{Sort::Register} : Sort{Sort::Value, type.type};
  if (type.kind == Kind::Compound)
    return stage == Stage::Meaning ? Sort{Sort::Value, type.type} : Sort{Sort::Compound, {}, &type};
  return {type.symbolic ? Sort::Address : Sort::Int};
}

Sort::Kind allocatedSort(char letter) {
  if (letter == '#') return Sort::Int;
  return letter == 'P' || letter == '@' ? Sort::Address : Sort::Register;
}

void Scope::bind(const std::string& name, Sort sort, Location where) {
  if (!variables_.try_emplace(name, sort).second) mistake(where, "'{}' is already a variable here", name);
}

const Sort* Scope::variable(const std::string& name) const {
  const auto found = variables_.find(name);
  return found == variables_.end() ? nullptr : &found->second;
}

void Scope::needFunction(const Expr& expr) {
  if (stage_ <= Stage::Features) mistake(expr.where, "'{}' is not known here, only in rules", expr.text);
  effects.needsFunction = true;
}

void Scope::needValues(const Expr& expr) {
  needFunction(expr);
  if (stage_ == Stage::Allocated)
    mistake(expr.where, "'{}' works on values, and there are none after allocation", expr.text);
  effects.buildsValues = true;
}

Term Scope::expect(const Expr& expr, Sort::Kind kind) {
  Term term = check(expr);
  if (term.sort.kind != kind) mistake(expr.where, "expected {}, but this is {}", describe({kind}), describe(term.sort));
  return term;
}

Term Scope::value(const Expr& expr, Type type) {
  Term term = check(expr);
  const Sort::Kind kind = term.sort.kind;
  const bool wrongType = kind == Sort::Value && type && term.sort.type && term.sort.type != type;
  if (wrongType || (kind != Sort::Value && kind != Sort::Int && kind != Sort::Address)) {
    mistake(expr.where, "expected {}, but this is {}", describe({Sort::Value, type}), describe(term.sort));
  }
  return term;
}

Term Scope::typeName(const std::string& text, Location where) {
  return expect({.where = where, .text = text}, Sort::TypeName);
}

Term Scope::name(const Expr& expr) {
  using Kind = Term::Kind;
  const auto term = [&](Kind kind, Sort sort, i64 number = 0) {
    return Term{kind, sort, expr.where, expr.text, number};
  };
  if (const Sort* sort = variable(expr.text)) return term(Kind::Variable, *sort);
  if (const std::optional<Type> type = parseType(expr.text)) return term(Kind::TypeName, {Sort::TypeName, *type});
  if (const Builtin* builtin = checker_.builtin(expr.text)) return callBuiltin(expr, *builtin);
  if (const auto helper = checker_.find<const Helper*>(expr.text, expr.where)) return callHelper(expr, **helper);
  if (const auto number = checker_.find<NamedNumber>(expr.text, expr.where))
    return term(Kind::Number, {Sort::Int}, number->value);
  if (const auto feature = checker_.find<NamedFeature>(expr.text, expr.where)) {
    if (stage_ == Stage::Pure) needFunction(expr);
    effects.needsFeatures = true;
    return term(Kind::Feature, {Sort::Int}, feature->index);
  }
  if (const auto reg = checker_.find<NamedRegister>(expr.text, expr.where)) {
    needFunction(expr);
    const Sort asValue{Sort::Value, Type::integer(checker_.model.registers[reg->index].bits)};
    return term(Kind::Register, stage_ == Stage::Meaning ? asValue : Sort{Sort::Register}, reg->index);
  }
  if (const auto state = checker_.find<NamedState>(expr.text, expr.where)) {
    needValues(expr);
    effects.traits |= kReadsState;
    return term(Kind::State, {Sort::Value, state->type}, state->index);
  }
  if (const auto operand = checker_.find<const OperandType*>(expr.text, expr.where);
      operand && (*operand)->kind == OperandType::Kind::Register) {
    return term(Kind::Number, {Sort::Int}, (*operand)->registerClass->index);
  }
  checker_.unknown(expr.text, expr.where, "a variable or a constant");
}

Term Scope::binary(const Expr& expr) {
  const std::string& op = expr.text;
  if (op == "..") mistake(expr.where, "a range cannot be used here");
  Term term{Term::Kind::Binary, {Sort::Int}, expr.where, op, 0, {check(expr.children[0]), check(expr.children[1])}};
  const Sort left = term.children[0].sort;
  const Sort right = term.children[1].sort;
  const bool comparable = left.kind == Sort::TypeName || left.kind == Sort::Register || left.kind == Sort::Value;
  if (left.kind == right.kind && (left.kind == Sort::Int || (comparable && (op == "==" || op == "!=")))) return term;
  const bool offsets = right.kind == Sort::Int && (op == "+" || op == "-");
  if (left.kind != Sort::Address || !(offsets || (right.kind == Sort::Address && op == "-"))) {
    mistake(
        expr.where, "'{}' cannot take {} and {}{}", op, describe(left), describe(right),
        left.kind == Sort::Value || right.kind == Sort::Value ? "; values need an operation, such as add(a, b)" : "");
  }
  term.sort = left;
  return term;
}

Term Scope::conditional(const Expr& expr) {
  Term term{Term::Kind::Conditional,
            {},
            expr.where,
            {},
            0,
            {integer(expr.children[0]), check(expr.children[1]), check(expr.children[2])}};
  const Sort first = term.children[1].sort;
  const Sort second = term.children[2].sort;
  if (first.kind != second.kind || first.operand != second.operand || first.kind == Sort::TwoValues) {
    mistake(expr.where, "one branch is {} and the other is {}", describe(first), describe(second));
  }
  term.sort = {first.kind, first.type == second.type ? first.type : Type(), first.operand};
  return term;
}

Term Scope::let(const Expr& expr) {
  Term term{Term::Kind::Let, {}, expr.where, {}, 0, {check(expr.children[0])}};
  Sort sort = term.children[0].sort;
  const bool twoNames = expr.children.size() == 3;
  if (sort.kind == Sort::Nothing || twoNames != (sort.kind == Sort::TwoValues)) {
    mistake(expr.where, "{} cannot be bound to {}", describe(sort), twoNames ? "two names" : "one name");
  }
  if (twoNames) sort.kind = Sort::Value;
  for (size_t i = 1; i < expr.children.size(); ++i) {
    bind(expr.children[i].text, sort, expr.children[i].where);
    term.children.push_back(name(expr.children[i]));
  }
  return term;
}

Term Scope::assignment(const Expr& expr) {
  needValues(expr);
  const Traits before = effects.traits;
  const Term target = name({.where = expr.where, .text = expr.text});
  if (target.sort.kind != Sort::Value || (target.kind != Term::Kind::State && stage_ != Stage::Meaning)) {
    mistake(expr.where, "only state, and in 'does' results and registers, can be assigned; use 'let'");
  }
  effects.traits = before | (target.kind == Term::Kind::State      ? kWritesState
                             : target.kind == Term::Kind::Register ? kEffect
                                                                   : 0);
  // A register takes any vector that fills it.
  const Term given = value(expr.children[0]);
  const bool fills = given.sort.type.isVector() && given.sort.type.totalBits() == target.sort.type.totalBits();
  return {Term::Kind::Assignment,
          {},
          expr.where,
          expr.text,
          0,
          {target, fills ? given : value(expr.children[0], target.sort.type)}};
}

Term Scope::sequence(const Expr& expr) {
  for (const Expr& statement : expr.children) {
    if (statement.kind != Expr::Kind::Label) continue;
    if (stage_ != Stage::Allocated) mistake(statement.where, "labels are only for rules that run after allocation");
    bind(statement.text, {Sort::Address}, statement.where);
  }
  Term term{Term::Kind::Sequence, {}, expr.where};
  for (const Expr& statement : expr.children) term.children.push_back(check(statement));
  term.sort = term.children.back().sort;
  return term;
}

Term Scope::check(const Expr& expr) {
  using Kind = Expr::Kind;
  const std::vector<Expr>& parts = expr.children;
  switch (expr.kind) {
    case Kind::Name: return name(expr);
    case Kind::Number: return {Term::Kind::Number, {Sort::Int}, expr.where, expr.text, parseNumber(expr)};
    case Kind::String: return librarySymbol(expr);
    case Kind::Call: return call(expr);
    case Kind::Unary: return {Term::Kind::Unary, {Sort::Int}, expr.where, expr.text, 0, {integer(parts[0])}};
    case Kind::Binary: return binary(expr);
    case Kind::Conditional: return conditional(expr);
    case Kind::Slice:
      return {
          Term::Kind::Slice, {Sort::Int}, expr.where, {}, 0, {integer(parts[0]), integer(parts[1]), integer(parts[2])}};
    case Kind::Tuple:
      if (parts.size() != 2) mistake(expr.where, "a tuple has two values");
      return {Term::Kind::Tuple,
              {Sort::TwoValues},
              expr.where,
              {},
              0,
              {expect(parts[0], Sort::Value), expect(parts[1], Sort::Value)}};
    case Kind::When: {
      Term term = check(parts[0]);
      if (term.kind != Term::Kind::Instruction || !(term.instruction->traits & kPredicable))
        mistake(expr.where, "only a predicable instruction takes 'when'");
      if (term.sort.kind != Sort::Nothing)
        mistake(expr.where, "before allocation, an instruction with a result cannot take 'when'");
      term.qualifier = {integer(parts[1])};
      return term;
    }
    case Kind::Let: return let(expr);
    case Kind::Assignment: return assignment(expr);
    case Kind::Label: return {Term::Kind::Label, {}, expr.where, expr.text};
    case Kind::Sequence: return sequence(expr);
    case Kind::Annotated:
    case Kind::Bound: break;
  }
  mistake(expr.where, "this is a pattern, and belongs on the left of '=>'");
}

const Helper* checkHelper(Checker& checker, const Declaration& declaration) {
  static const std::map<std::string, Sort::Kind> kSorts = {{"int", Sort::Int},
                                                           {"type", Sort::TypeName},
                                                           {"value", Sort::Value},
                                                           {"address", Sort::Address},
                                                           {"register", Sort::Register}};
  Helper helper{declaration.name.text, declaration.where};
  Scope scope(checker, Stage::Values);
  for (const auto& [name, words] : declaration.parameters) {
    const auto sort = kSorts.find(words.empty() ? "int" : words[0].text);
    if (sort == kSorts.end() || words.size() > 1)
      mistake(words[0].where, "expected int, type, value, address or register");
    helper.parameters.emplace_back(name.text, Sort{sort->second});
    scope.bind(name.text, {sort->second}, name.where);
  }
  helper.body = scope.check(*declaration.body);
  helper.effects = scope.effects;
  return &checker.model.helpers.emplace_back(std::move(helper));
}

}  // namespace cg::gen
