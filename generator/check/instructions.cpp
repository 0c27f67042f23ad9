// Checks operands and instructions: their parameters, syntax, bits and meaning.
#include <algorithm>
#include <utility>

#include "check/clauses.h"
#include "check/encodings.h"
#include "check/expressions.h"

namespace cg::gen {
namespace {

constexpr i64 kWidestCode = 13;
constexpr size_t kMostForms = 64;

Parameter checkParameter(Checker& checker, const ParameterSyntax& syntax) {
  if (syntax.words.empty()) mistake(syntax.name.where, "'{}' needs a type", syntax.name.text);
  Parameter parameter{syntax.name.text,
                      checker.get<const OperandType*>(syntax.words.back(), "a class, an immediate or an operand")};
  for (size_t i = 0; i + 1 < syntax.words.size(); ++i) {
    const Expr& word = syntax.words[i];
    if (parameter.type->kind != OperandType::Kind::Register)
      mistake(word.where, "only a register can be '{}'", word.text);
    if (word.text == "out" || word.text == "early") {
      parameter.direction = Parameter::Direction::Out;
      parameter.early = word.text == "early";
    } else if (word.text == "inout") {
      parameter.direction = Parameter::Direction::InOut;
    } else {
      parameter.fixed = checker.get<NamedRegister>(word, "out, early, inout or a register").index;
    }
  }
  return parameter;
}

std::vector<Parameter> checkParameters(Checker& checker, const Declaration& declaration, Scope& meaning) {
  std::vector<Parameter> parameters;
  u32 defs = 0;
  u32 uses = 0;
  for (const ParameterSyntax& syntax : declaration.parameters) {
    Parameter& parameter = parameters.emplace_back(checkParameter(checker, syntax));
    if (parameter.isResult()) parameter.def = defs++;
    if (parameter.isUse()) parameter.use = std::exchange(uses, uses + parameter.type->width);
    meaning.bind(parameter.name, sortOf(*parameter.type, Stage::Meaning), syntax.name.where);
  }
  return parameters;
}

/// Rewrites a meaning as the pattern that selects it, counting the uses of each parameter.
std::optional<Expr> asPattern(Checker& checker, const Expr& meaning, const std::vector<Parameter>& parameters,
                              bool foldCompounds, std::map<std::string, int>& uses) {
  Expr pattern = meaning;
  if (meaning.kind == Expr::Kind::Annotated) {
    ++uses[meaning.text];
    return pattern;
  }
  const auto parameter = std::ranges::find(parameters, meaning.text, &Parameter::name);
  if (meaning.kind == Expr::Kind::Name && parameter != parameters.end()) {
    const OperandType& type = *parameter->type;
    const bool isValue =
        type.kind == OperandType::Kind::Register || (type.kind == OperandType::Kind::Compound && !foldCompounds);
    ++uses[meaning.text];
    pattern.kind = Expr::Kind::Annotated;
    pattern.suffix = isValue ? type.type.name() : type.name;
    return pattern;
  }
  if (meaning.kind == Expr::Kind::Number ||
      (meaning.kind == Expr::Kind::Unary && meaning.children[0].kind == Expr::Kind::Number))
    return pattern;
  if (meaning.kind == Expr::Kind::Name)
    return checker.find<NamedNumber>(meaning.text, meaning.where) ? std::optional(pattern) : std::nullopt;
  if (meaning.kind != Expr::Kind::Call || !checker.find<const Operation*>(meaning.text, meaning.where))
    return std::nullopt;
  for (Expr& child : pattern.children) {
    std::optional<Expr> converted = asPattern(checker, child, parameters, foldCompounds, uses);
    if (!converted) return std::nullopt;
    child = std::move(*converted);
  }
  return pattern;
}

std::optional<Expr> wholePattern(Checker& checker, const Expr& meaning, const std::vector<Parameter>& parameters,
                                 bool foldCompounds) {
  std::map<std::string, int> uses;
  std::optional<Expr> pattern = asPattern(checker, meaning, parameters, foldCompounds, uses);
  const auto isBound = [&](const Parameter& parameter) { return uses.contains(parameter.name) == parameter.isUse(); };
  return std::ranges::all_of(parameters, isBound) ? pattern : std::nullopt;
}

/// An instruction whose meaning is one tree of operations selects that tree. If it has compound operands there are
/// two rules: one for when they absorb something, which is the more specific, and one for when they need not.
void deriveRules(Checker& checker, const Declaration& declaration, const Instruction& instruction) {
  const std::vector<Expr>& statements = declaration.body->children;
  if (statements.size() != 1 || (instruction.traits & (kReadsState | kJumps | kCall))) return;
  Expr meaning = statements[0].kind == Expr::Kind::Assignment ? statements[0].children[0] : statements[0];
  if (meaning.kind != Expr::Kind::Call ||
      instruction.defCount != (statements[0].kind == Expr::Kind::Assignment ? 1 : 0))
    return;

  Expr use{.kind = Expr::Kind::Call, .where = declaration.where, .text = instruction.name};
  bool hasCompound = false;
  std::optional<Expr> guard = declaration.guard;
  for (const Parameter& parameter : instruction.parameters) {
    if (parameter.isUse()) use.children.push_back({.where = declaration.where, .text = parameter.name});
    if (parameter.isResult() && meaning.suffix.empty()) meaning.suffix = parameter.type->type.name();
    hasCompound |= parameter.type->kind == OperandType::Kind::Compound;
    if (!parameter.isResult() || !checker.hasLanes) continue;
    // It is for the values of its own bank.
    const Expr bank{.where = declaration.where, .text = parameter.type->registerClass->scalar ? "scalar" : "per_lane"};
    guard = guard ? Expr{Expr::Kind::Binary, declaration.where, "&&", {}, {*guard, bank}} : bank;
  }
  for (const bool foldCompounds : {true, false}) {
    const std::optional<Expr> pattern = wholePattern(checker, meaning, instruction.parameters, foldCompounds);
    if (!pattern || (foldCompounds && !hasCompound)) continue;
    const Expr body{.kind = Expr::Kind::Sequence, .where = declaration.where, .children = {use}};
    checkRule(checker,
              {.where = declaration.where, .keyword = "select", .items = {*pattern}, .guard = guard, .body = body},
              checker.model.rules["select"]);
  }
}

Form checkForm(Checker& checker, const Declaration& declaration, const OperandType& type) {
  const Clauses clauses(declaration, {"means", "matches", "syntax", "bits", "trailing", "manual"});
  Scope scope(checker, Stage::Meaning);
  Form form{declaration.where, checkParameters(checker, declaration, scope), clauses.require("means").only()};
  for (const Parameter& field : form.fields) {
    if (field.isResult() || field.type->kind == OperandType::Kind::Compound)
      mistake(declaration.where, "a field is a register or an immediate that is read");
  }
  if (form.fields.empty()) mistake(declaration.where, "a form needs a field");
  form.value = scope.value(form.meaning, type.type);
  if (const Clause* matches = clauses.find("matches")) form.meaning = matches->only();
  form.syntax = checkSyntax(clauses.require("syntax").only(), form.fields);
  if (const Clause* bits = clauses.find("bits")) {
    const std::vector<Word> words = checkBits(checker, *bits, form.fields, false);
    if (words.size() != 1 || widthOf(words[0]) > 64)
      mistake(declaration.where, "a form has one word of at most 64 bits");
    form.bits = words[0];
  }
  if (const Clause* trailing = clauses.find("trailing"))
    form.trailing = checkWords(checker, *trailing, form.fields, false).front();
  std::vector<std::string> numbers;
  for (const Parameter& field : form.fields) {
    if (field.type->kind != OperandType::Kind::Register) numbers.push_back(field.name);
  }
  form.guard = checker.featureGuard(declaration.guard, numbers);

  const Expr& meaning = form.meaning;
  const bool startsWithRegister = form.fields[0].type->kind == OperandType::Kind::Register;
  form.isPlain = startsWithRegister && meaning.isName(form.fields[0].name);
  form.isNumber = !startsWithRegister && meaning.isName(form.fields[0].name);
  form.isBasePlusOffset = startsWithRegister && meaning.text == "add" && form.fields.size() == 2 &&
                          meaning.children[0].isName(form.fields[0].name) &&
                          meaning.children[1].isName(form.fields[1].name) &&
                          form.fields[1].type->kind == OperandType::Kind::Immediate;
  if (form.isPlain || clauses.flag("manual")) return form;
  const std::optional<Expr> pattern = wholePattern(checker, meaning, form.fields, false);
  if (!pattern) mistake(meaning.where, "selection cannot match this; add 'matches PATTERN', or 'manual'");
  form.pattern = Scope(checker, Stage::Values).valuePattern(*pattern);
  return form;
}

void checkNotation(Checker& checker, const Clauses& clauses, OperandType& type) {
  static const std::map<std::string, std::string> kNotations = {{"unsigned32", "Unsigned32"},
                                                                {"float32", "Float32"},
                                                                {"float64", "Float64"},
                                                                {"term", "Term"},
                                                                {"steps", "Steps"}};
  if (const Clause* clause = clauses.find("notation")) {
    if (!kNotations.contains(clause->only().text))
      mistake(clause->only().where, "expected unsigned32, float32, float64, term or steps");
    type.notation = kNotations.at(clause->only().text);
  }
  if (const Clause* clause = clauses.find("lists")) {
    type.notation = "RegisterList";
    type.registerClass = checker.registerClass(clause->only());
  }
}

void checkSubstitute(Checker& checker, const Expr& name, const Instruction& substitute) {
  const auto* plain = checker.get<const Instruction*>(name, "an earlier instruction");
  const auto shape = [](const Parameter& parameter) { return std::pair(parameter.type, parameter.direction); };
  if (!std::ranges::equal(plain->parameters, substitute.parameters, {}, shape, shape) || plain->encodingCount == 0 ||
      substitute.encodingCount == 0)
    mistake(name.where, "both instructions need the same operands, and 'encoding' lines");
  std::ranges::find(checker.model.instructions, plain->name, &Instruction::name)->substitute = &substitute;
}

void checkPrefix(Checker& checker, const Instruction& prefix) {
  const std::vector<Parameter>& operands = prefix.parameters;
  if (checker.model.prefix || operands.size() != 2 || operands[0].type != checker.model.predicate ||
      operands[1].type->kind != OperandType::Kind::Enumeration)
    mistake(prefix.where, "there is one prefix, and it takes a predicate and an enumeration of patterns");
  checker.model.prefix = &prefix;
}

}  // namespace

void checkEnumeration(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"is", "silent", "spelt"});
  const Expr& name = clauses.head().only();
  OperandType type{.name = name.text, .kind = OperandType::Kind::Enumeration};
  const std::vector<Expr> spelt = clauses.list("spelt");
  for (const Expr& member : clauses.require("is").items) {
    checker.declare(member, NamedNumber{static_cast<i64>(type.spellings.size())});
    const bool isSilent = clauses.find("silent") && clauses.find("silent")->only().isName(member.text);
    const bool isSpelt = type.spellings.size() < spelt.size();
    type.spellings.push_back(isSpelt    ? Checker::string(spelt[type.spellings.size()])
                             : isSilent ? ""
                                        : lowerCase(member.text));
  }
  type.maximum = static_cast<i64>(type.spellings.size()) - 1;
  type.bits = std::bit_width(static_cast<u64>(type.maximum));
  checker.declare(name, &std::as_const(checker.model.operandTypes.emplace_back(type)));
}

void checkImmediate(Checker& checker, const Declaration& setting) {
  const Clauses clauses(
      setting,
      {"in", "multiple", "bits", "means", "notation", "lists", "relative", "aligned", "symbolic", "with", "at"},
      {"relocation"});
  const Expr& name = clauses.head().only();
  OperandType type{.name = name.text, .minimum = INT64_MIN, .maximum = INT64_MAX};
  if (const Clause* means = clauses.find("means")) {
    const i64 bits = checker.number(clauses.require("bits").only());
    if (bits < 1 || bits > kWidestCode) mistake(means->where, "a coded immediate has 1 to {} bits", kWidestCode);
    Scope scope(checker, Stage::Pure);
    scope.bind("code", {Sort::Int}, means->where);
    type.decoded = scope.integer(means->only());
    type.bits = bits;
    evaluate(*type.decoded, {{"code", 0}});
  } else {
    const Expr& range = clauses.require("in").only();
    if (range.text != "..") mistake(range.where, "expected a range, such as 0..255");
    type.minimum = checker.number(range.children[0]);
    type.maximum = checker.number(range.children[1]);
    if (type.minimum > type.maximum) mistake(range.where, "this range is empty");
    type.bits = std::bit_width(static_cast<u64>(std::max(type.maximum, ~type.minimum))) + (type.minimum < 0);
  }
  if (const Clause* multiple = clauses.find("multiple")) {
    type.multiple = checker.number(multiple->only());
    if (!std::has_single_bit(static_cast<u64>(type.multiple)))
      mistake(multiple->where, "{} is not a power of two", type.multiple);
  }
  if (setting.guard) {
    Scope scope(checker, Stage::Pure);
    scope.bind("value", {Sort::Int}, setting.where);
    type.condition = scope.integer(*setting.guard);
  }
  checkNotation(checker, clauses, type);
  if (const Clause* relative = clauses.find("relative")) type.bias = checker.number(relative->only());
  type.originAlignment = optionalNumber(checker, clauses, "aligned", 1);
  if (!std::has_single_bit(static_cast<u8>(type.originAlignment)) || (clauses.find("aligned") && !type.bias))
    mistake(setting.where, "'aligned' takes a small power of two, and goes with 'relative'");
  for (const Declaration* line : clauses.lines("relocation")) {
    const Clauses relocation(*line, {"with", "relative"});
    const Clause* with = relocation.find("with");
    type.relocations.push_back({0, with ? checker.get<NamedModifier>(with->only(), "a modifier").index : 0,
                                relocation.flag("relative"), checker.number(relocation.head().only())});
  }
  if (const Clause* with = clauses.find("with"))
    type.modifier = checker.get<NamedModifier>(with->only(), "a modifier").index;
  type.relocationOffset = optionalNumber(checker, clauses, "at", 0);
  type.symbolic = clauses.flag("symbolic") || type.modifier != 0 || type.bias || !type.relocations.empty();
  checker.declare(name, &std::as_const(checker.model.operandTypes.emplace_back(type)));
}

void checkOperand(Checker& checker, const Declaration& declaration) {
  OperandType type{
      .name = declaration.name.text, .kind = OperandType::Kind::Compound, .type = checker.type(declaration.items[0])};
  if (declaration.members.empty() || declaration.members.size() > kMostForms)
    mistake(declaration.where, "an operand has 1 to {} forms", kMostForms);
  for (const Declaration& member : declaration.members) {
    const Form& form = type.forms.emplace_back(checkForm(checker, member, type));
    if (type.bits > 0 && !form.bits.empty() && widthOf(form.bits) != type.bits)
      mistake(member.where, "this form has {} bits, but the first has {}", widthOf(form.bits), type.bits);
    type.bits = std::max(type.bits, widthOf(form.bits));
    type.width = std::max<u32>(type.width, form.fields.size());
  }
  checker.declare(declaration.name, &std::as_const(checker.model.operandTypes.emplace_back(std::move(type))));
}

void checkInstruction(Checker& checker, const Declaration& declaration) {
  const Clauses clauses(declaration,
                        {"syntax", "bits", "latency", "clobbers", "predicable", "manual", "kind", "requires",
                         "all_lanes", "replaces", "prefix"},
                        {"encoding"});
  if (!clauses.head().items.empty())
    mistake(clauses.head().items[0].where, "unexpected '{}'", clauses.head().items[0].text);
  Scope scope(checker, Stage::Meaning);
  Instruction instruction{declaration.name.text, declaration.where, checkParameters(checker, declaration, scope)};
  for (const Parameter& parameter : instruction.parameters) {
    instruction.defCount += parameter.isResult();
    instruction.useCount += parameter.isUse() ? parameter.type->width : 0;
  }
  if (!declaration.body) mistake(declaration.where, "this needs a 'does' clause");
  instruction.meaning = scope.check(*declaration.body);
  instruction.traits = kMachine | scope.effects.traits;
  const Term& effect = instruction.meaning->children.back();
  const Operation* operation = effect.kind == Term::Kind::Assignment ? effect.children[1].operation : nullptr;
  const auto isParameter = [](const Term& term) { return term.kind == Term::Kind::Variable; };
  if (operation && (operation->traits & kCommutative) &&
      std::ranges::all_of(effect.children[1].children, isParameter)) {
    instruction.traits |= kCommutative;
  }
  if (clauses.flag("predicable")) {
    if (!checker.model.predicate) mistake(declaration.where, "the description has no 'predicate'");
    instruction.traits |= kPredicable;
  }
  if (const Clause* latency = clauses.find("latency")) instruction.latency = checker.number(latency->only());
  for (const Expr& item : clauses.list("clobbers")) {
    if (checker.find<NamedState>(item.text, item.where)) {
      instruction.traits |= kWritesState;
    } else {
      std::ranges::copy(checker.registers({item}), std::back_inserter(instruction.clobbers));
    }
  }
  instruction.guard = checker.featureGuard(declaration.guard);

  instruction.kinds = kindSet(checker, clauses.list("kind"));
  instruction.allLanes = clauses.flag("all_lanes");

  std::vector<Instruction> encodings;
  if (declaration.keyword == "pseudo") {
    if (clauses.find("syntax") || clauses.find("bits"))
      mistake(declaration.where, "a pseudo has no syntax or bits; an 'expand' rule replaces it");
    instruction.traits |= kPseudo;
  } else {
    encodings = checkEncodings(checker, clauses, instruction);
  }
  const Instruction& stored = checker.model.instructions.emplace_back(std::move(instruction));
  std::ranges::move(encodings, std::back_inserter(checker.model.instructions));
  checker.declare(declaration.name, &stored);
  if (const Clause* replaces = clauses.find("replaces")) checkSubstitute(checker, replaces->only(), stored);
  if (clauses.flag("prefix")) checkPrefix(checker, stored);
  if (!clauses.flag("manual")) deriveRules(checker, declaration, stored);
}

}  // namespace cg::gen
