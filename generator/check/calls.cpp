// Checks everything written as a call: operations, instructions, helpers and built-in functions.
#include <algorithm>

#include "check/builtins.h"
#include "check/expressions.h"

namespace cg::gen {
namespace {

Sort::Kind builtinSort(char letter) {
  static const std::map<char, Sort::Kind> kSorts = {{'i', Sort::Int},     {'t', Sort::TypeName}, {'v', Sort::Value},
                                                    {'a', Sort::Address}, {'r', Sort::Register}, {'s', Sort::Successor},
                                                    {'n', Sort::Nothing}, {'q', Sort::Text}};
  return kSorts.at(letter);
}

Term callTerm(Term::Kind kind, Sort sort, const Expr& expr) { return {kind, sort, expr.where, expr.text}; }

bool unify(const Expr& meaning, const Expr& expr, const Form& form, FormMatch& match,
           const std::function<bool(const Expr&, const OperandType&)>& accepts) {
  const auto field = std::ranges::find(form.fields, meaning.text, &Parameter::name);
  if (meaning.kind == Expr::Kind::Name && field != form.fields.end()) {
    match.fields[field - form.fields.begin()] = &expr;
    return accepts(expr, *field->type);
  }
  if (meaning.kind != expr.kind || meaning.text != expr.text || meaning.children.size() != expr.children.size())
    return false;
  for (size_t i = 0; i < expr.children.size(); ++i) {
    if (!unify(meaning.children[i], expr.children[i], form, match, accepts)) return false;
  }
  return true;
}

}  // namespace

void expectArguments(const Expr& call, size_t count) {
  if (call.children.size() != count)
    mistake(call.where, "'{}' takes {} argument{} here, not {}", call.text, count, count == 1 ? "" : "s",
            call.children.size());
}

std::optional<FormMatch> matchForm(const OperandType& type, const Expr& expr,
                                   const std::function<bool(const Expr&, const OperandType&)>& accepts) {
  for (size_t i = 0; i < type.forms.size(); ++i) {
    const Form& form = type.forms[i];
    FormMatch match{i, std::vector<const Expr*>(form.fields.size())};
    if (unify(form.meaning, expr, form, match, accepts)) return match;
    if (form.isBasePlusOffset && accepts(expr, *form.fields[0].type)) return FormMatch{i, {&expr, nullptr}};
  }
  return std::nullopt;
}

/// A number can stand for an address.
Term Scope::argument(const Expr& expr, Sort::Kind kind) {
  if (kind == Sort::Text) return {Term::Kind::Text, {kind}, expr.where, Checker::string(expr)};
  if (kind != Sort::Address) return expect(expr, kind);
  const Term term = check(expr);
  return term.sort.kind == Sort::Int ? term : expect(expr, kind);
}

Term Scope::librarySymbol(const Expr& expr) {
  needFunction(expr);
  const std::string symbol = Checker::string(expr);
  checker_.model.librarySymbols.insert(symbol);
  return {Term::Kind::Symbol, {Sort::Address}, expr.where, symbol};
}

Term Scope::callBuiltin(const Expr& expr, const Builtin& builtin) {
  if (!builtin.evaluate) needFunction(expr);
  const std::string_view parameters = builtin.signature.substr(2);
  expectArguments(expr, parameters.size());
  Term term = callTerm(Term::Kind::Builtin, {builtinSort(builtin.signature[0])}, expr);
  term.builtin = &builtin;
  for (size_t i = 0; i < parameters.size(); ++i)
    term.children.push_back(argument(expr.children[i], builtinSort(parameters[i])));
  return term;
}

Term Scope::callHelper(const Expr& expr, const Helper& helper) {
  if (helper.effects.needsFunction || (helper.effects.needsFeatures && stage_ == Stage::Pure)) needFunction(expr);
  if (helper.effects.buildsValues) needValues(expr);
  if ((helper.effects.traits & kMachine) && !allowsInstructions)
    mistake(expr.where, "'{}' uses machine instructions, which only selection may", expr.text);
  effects.add(helper.effects);
  expectArguments(expr, helper.parameters.size());
  Term term = callTerm(Term::Kind::Helper, helper.body.sort, expr);
  term.helper = &helper;
  for (size_t i = 0; i < expr.children.size(); ++i)
    term.children.push_back(argument(expr.children[i], helper.parameters[i].second.kind));
  return term;
}

/// call.T(convention, callee, arguments...), where the type and the convention are optional.
Term Scope::callLibrary(const Expr& expr) {
  needValues(expr);
  effects.traits |= kCall | kEffect | kReads | kWrites;
  Term term = callTerm(Term::Kind::LibraryCall, {}, expr);
  if (!expr.suffix.empty()) {
    term.qualifier = {typeName(expr.suffix, expr.where)};
    term.sort = {Sort::Value, term.qualifier[0].sort.type};
  }
  for (const Expr& child : expr.children) {
    const bool mayNameConvention = &child == &expr.children.front() && child.kind == Expr::Kind::Name;
    if (const auto convention =
            mayNameConvention ? checker_.find<const Convention*>(child.text, child.where) : std::nullopt) {
      term.number = (*convention)->uses[0].numbers[0];
    } else {
      term.children.push_back(term.children.empty() ? value(child) : expect(child, Sort::Value));
    }
  }
  if (term.children.empty()) mistake(expr.where, "'call' needs something to call");
  return term;
}

Term Scope::callAllocatedOperation(const Expr& expr, const Operation& operation) {
  const std::string letters = operation.results + operation.operands;
  if (letters.find('*') != std::string::npos) mistake(expr.where, "a rule cannot build '{}'", expr.text);
  expectArguments(expr, letters.size());
  Term term = callTerm(Term::Kind::Operation, {}, expr);
  term.operation = &operation;
  for (size_t i = 0; i < letters.size(); ++i)
    term.children.push_back(argument(expr.children[i], allocatedSort(letters[i])));
  return term;
}

Term Scope::callOperation(const Expr& expr, const Operation& operation) {
  if (operation.name == "call") return callLibrary(expr);
  if (stage_ == Stage::Allocated) return callAllocatedOperation(expr, operation);
  needValues(expr);
  const std::string& letters = operation.operands;
  if ((operation.results + letters).find_first_of("*R") != std::string::npos)
    mistake(expr.where, "a rule cannot build '{}' here", expr.text);
  expectArguments(expr, letters.size());
  effects.traits |= operation.traits & (kReads | kWrites | kEffect | kJumps | kConditional);

  Term term = callTerm(Term::Kind::Operation, {}, expr);
  term.operation = &operation;
  std::map<char, Type> types = {{'B', kBool}};  // The letters whose types will be known, if only at run time.
  if (!expr.suffix.empty()) {
    term.qualifier = {typeName(expr.suffix, expr.where)};
    types['T'] = term.qualifier[0].sort.type;
  }
  for (size_t i = 0; i < letters.size(); ++i) {
    const char letter = letters[i];
    const Term& child = term.children.emplace_back(
        letter == '#' ? integer(expr.children[i])
                      : value(expr.children[i], types.contains(letter) ? types[letter] : Type()));
    if (child.sort.kind != Sort::Int && letter != 'P' && letter != '@' && !types[letter])
      types[letter] = child.sort.type;
  }
  for (const char letter : {'T', 'U'}) {
    if (types.contains(letter) || (operation.results + letters).find(letter) == std::string::npos) continue;
    if (letter == 'T') mistake(expr.where, "the type is not known; write it as in {}.i32(...)", expr.text);
    mistake(expr.where, "the type of the constant is not known; write it as in i32(0)");
  }
  if (operation.results.empty()) return term;
  const Type main = types['T'];
  const char result = operation.results[0];
  term.sort = {operation.results.size() == 2 ? Sort::TwoValues : Sort::Value, operation.results == "TB" ? Type()
                                                                              : result == 'H' && main ? main.half()
                                                                                                      : types[result]};
  return term;
}

Term Scope::formArgument(const Expr& expr, const OperandType& type) {
  const auto isOperation = [&](const Expr& part) {
    return part.kind == Expr::Kind::Call && checker_.find<const Operation*>(part.text, part.where);
  };
  if (!isOperation(expr)) {
    if (Term whole = check(expr); whole.sort.operand == &type) return whole;
  }
  const std::optional<FormMatch> match = matchForm(type, expr, [&](const Expr& leaf, const OperandType& field) {
    if (isOperation(leaf)) return false;
    const Term checked = check(leaf);
    const Sort::Kind kind = checked.sort.kind;
    if (checked.kind == Term::Kind::Modified) return field.symbolic;
    if (field.kind == OperandType::Kind::Register)
      return kind == Sort::Register || (kind == Sort::Address && &leaf == &expr && !checker_.hasLanes);
    return kind == Sort::Int || (kind == Sort::Address && field.symbolic);
  });
  if (!match) mistake(expr.where, "no form of '{}' means this", type.name);
  Term term{Term::Kind::Form, {Sort::Compound, {}, &type}, expr.where, {}, static_cast<i64>(match->form)};
  term.operand = &type;
  for (const Expr* field : match->fields)
    term.children.push_back(field ? check(*field) : Term{Term::Kind::Number, {Sort::Int}});
  return term;
}

Term Scope::operandArgument(const Expr& expr, const OperandType& type) {
  using Kind = OperandType::Kind;
  if (type.kind == Kind::Compound && stage_ == Stage::Allocated) return formArgument(expr, type);
  Term term = check(expr);
  // A register or an address with a modifier is no value, so it can only be a field.
  if (type.kind == Kind::Compound && (term.kind == Term::Kind::Modified || term.sort.kind == Sort::Register))
    return formArgument(expr, type);
  const Sort::Kind kind = term.sort.kind;
  if (type.kind == Kind::Immediate || type.kind == Kind::Enumeration) {
    if (term.kind == Term::Kind::Number && !type.decoded &&
        (term.number < type.minimum || term.number > type.maximum)) {
      mistake(expr.where, "{} does not fit '{}'", term.number, type.name);
    }
    return type.symbolic && (kind == Sort::Address || kind == Sort::Successor) ? term : integer(expr);
  }
  if (kind == Sort::Register && type.kind == Kind::Register) {
    if (term.kind == Term::Kind::Register && std::ranges::count(type.registerClass->registers, term.number) == 0) {
      mistake(expr.where, "'{}' is not in '{}'", term.text, type.name);
    }
    return term;
  }
  if (stage_ == Stage::Allocated) return expect(expr, Sort::Register);
  if (term.sort.operand == &type) return term;
  const bool held = type.kind == Kind::Register && std::ranges::count(type.registerClass->types, term.sort.type) > 0;
  return value(expr, held ? term.sort.type : type.type);
}

Term Scope::callInstruction(const Expr& expr, const Instruction& instruction) {
  if (!allowsInstructions || stage_ == Stage::Meaning)
    mistake(expr.where, "'{}' is a machine instruction; only generic operations can be used here", expr.text);
  if (stage_ != Stage::Allocated) needValues(expr);
  effects.traits |= kMachine;
  std::vector<const Parameter*> given;
  std::vector<Type> results;
  for (const Parameter& parameter : instruction.parameters) {
    if (parameter.isUse() || stage_ == Stage::Allocated) given.push_back(&parameter);
    if (parameter.isResult() && stage_ != Stage::Allocated) results.push_back(parameter.type->type);
  }
  expectArguments(expr, given.size());
  // A class holds several types, so the type of a result is left open. A result named `_x` is only a temporary.
  const size_t count = std::ranges::count_if(
      instruction.parameters, [](const Parameter& p) { return p.isResult() && !p.name.starts_with('_'); });
  Term term = callTerm(Term::Kind::Instruction,
                       {results.empty() || count == 0 ? Sort::Nothing
                        : count == 1                  ? Sort::Value
                                                      : Sort::TwoValues},
                       expr);
  term.instruction = &instruction;
  for (size_t i = 0; i < given.size(); ++i) term.children.push_back(operandArgument(expr.children[i], *given[i]->type));
  return term;
}

Term Scope::call(const Expr& expr) {
  const std::string& callee = expr.text;
  if (const auto operation = checker_.find<const Operation*>(callee, expr.where))
    return callOperation(expr, **operation);
  if (!expr.suffix.empty() && checker_.lookUp(callee, expr.where))
    mistake(expr.where, "only an operation takes a type after a dot");
  if (const auto instruction = checker_.find<const Instruction*>(callee, expr.where))
    return callInstruction(expr, **instruction);

  const Builtin* builtin = checker_.builtin(callee);
  const auto helper = checker_.find<const Helper*>(callee, expr.where);
  const bool namesType = parseType(callee) || (variable(callee) && variable(callee)->kind == Sort::TypeName) ||
                         (builtin && builtin->signature == "t:");
  if (namesType) {
    needValues(expr);
    expectArguments(expr, 1);
    const Term type = typeName(callee, expr.where);
    return {Term::Kind::Constant,
            {Sort::Value, type.sort.type},
            expr.where,
            {},
            0,
            {type, argument(expr.children[0], Sort::Address)}};
  }
  if (builtin) return callBuiltin(expr, *builtin);
  if (helper) return callHelper(expr, **helper);

  Term term = callTerm(Term::Kind::Refusal, {}, expr);
  const auto matcher = checker_.find<const Matcher*>(callee, expr.where);
  const auto modifier = checker_.find<NamedModifier>(callee, expr.where);
  const auto operand = checker_.find<const OperandType*>(callee, expr.where);
  const bool isImmediate = operand && (*operand)->kind == OperandType::Kind::Immediate;
  if (!matcher && !modifier && !isImmediate && callee != "refuse")
    checker_.unknown(callee, expr.where, "an operation, an instruction or a function");
  expectArguments(expr, 1);
  if (isImmediate) {
    term = {Term::Kind::Fits, {Sort::Int}, expr.where, callee, 0, {integer(expr.children[0])}};
    term.operand = *operand;
  } else if (modifier) {
    term = {Term::Kind::Modified, {Sort::Address},
            expr.where,           callee,
            modifier->index,      {expect(expr.children[0], Sort::Address)}};
  } else if (matcher) {
    needValues(expr);
    if (!allowsInstructions) mistake(expr.where, "only selection may use a matcher");
    effects.traits |= kMachine;
    term = {Term::Kind::Matcher, {Sort::Int}, expr.where, callee, 0, {expect(expr.children[0], Sort::Value)}};
    term.matcher = *matcher;
  } else {
    needFunction(expr);
    term.text = Checker::string(expr.children[0]);
  }
  return term;
}

}  // namespace cg::gen
