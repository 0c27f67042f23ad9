// Prints the checked model. A term or a pattern is a nested list that starts with its operator.
#include <nlohmann/json.hpp>
#include <span>

#include "check/expressions.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

using Json = nlohmann::ordered_json;

template <class Range, class Convert>
Json each(const Range& items, Convert&& convert) {
  Json list = Json::array();
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Json termJson(const Term& term) {
  using Kind = Term::Kind;
  static const std::map<Kind, const char*> kHeads = {
      {Kind::Conditional, "?"}, {Kind::Slice, "slice"}, {Kind::Tuple, "tuple"},  {Kind::Constant, "constant"},
      {Kind::Form, "form"},     {Kind::Let, "let"},     {Kind::Assignment, "="}, {Kind::Sequence, "do"}};
  if (term.kind == Kind::Number) return term.number;
  if (term.kind <= Kind::Text) return term.text;
  Json list = {kHeads.contains(term.kind) ? kHeads.at(term.kind) : term.text};
  if (term.kind == Kind::Form) list.push_back(term.number);
  for (const Term& child : term.children) list.push_back(termJson(child));
  for (const Term& qualifier : term.qualifier)
    list.push_back({{term.instruction ? "when" : "type", termJson(qualifier)}});
  return list;
}

Json optionalJson(const std::optional<Term>& term) { return term ? termJson(*term) : Json(); }

Json patternJson(const Pattern& pattern) {
  if (pattern.kind == Pattern::Kind::Literal) return pattern.number;
  Json details = Json::object();
  if (!pattern.variable.empty()) details = {{"variable", pattern.variable}, {"is", describe(pattern.sort)}};
  if (pattern.type || !pattern.typeVariable.empty())
    details["type"] = pattern.type ? pattern.type.name() : pattern.typeVariable;
  if (pattern.operand) details["operand"] = pattern.operand->name;
  if (!pattern.operation && !pattern.instruction && pattern.children.empty()) return details;
  Json list = {pattern.operation ? pattern.operation->name : pattern.instruction ? pattern.instruction->name : "form"};
  for (const Pattern& child : pattern.children) list.push_back(patternJson(child));
  if (!details.empty()) list.push_back(details);
  return list;
}

Json ruleJson(const Rule& rule) {
  return {{"at", rule.where.brief()},
          {"patterns", each(rule.patterns, patternJson)},
          {"if", optionalJson(rule.guard)},
          {"result", termJson(rule.result)}};
}

Json parameterJson(const Parameter& parameter) {
  return {{"name", parameter.name},
          {"type", parameter.type->name},
          {"read", parameter.isUse()},
          {"written", parameter.isResult()}};
}

Json wordJson(const Word& word) {
  return each(word,
              [](const BitField& field) { return Json{{"width", field.width}, {"value", termJson(field.value)}}; });
}

std::string syntaxText(const std::vector<SyntaxPiece>& syntax, const std::vector<Parameter>& parameters) {
  std::string text;
  for (const auto& [literal, parameter] : syntax) {
    text += literal;
    if (parameter != SyntaxPiece::kNothing) text += "{" + (parameter < 0 ? "cond" : parameters[parameter].name) + "}";
  }
  return text;
}

Json operandJson(const OperandType& type) {
  Json json = {{"name", type.name}, {"bits", type.bits}};
  if (!type.spellings.empty()) json["spellings"] = type.spellings;
  if (type.decoded) json["means"] = termJson(*type.decoded);
  if (type.kind == OperandType::Kind::Immediate && !type.decoded) json["range"] = {type.minimum, type.maximum};
  for (const Form& form : type.forms) {
    json["forms"].push_back({{"fields", each(form.fields, parameterJson)},
                             {"syntax", syntaxText(form.syntax, form.fields)},
                             {"bits", wordJson(form.bits)},
                             {"pattern", form.pattern ? patternJson(*form.pattern) : Json()}});
  }
  return json;
}

Json instructionJson(const Instruction& instruction) {
  return {{"name", instruction.name},
          {"at", instruction.where.brief()},
          {"pseudo", (instruction.traits & kPseudo) != 0},
          {"parameters", each(instruction.parameters, parameterJson)},
          {"syntax", syntaxText(instruction.syntax, instruction.parameters)},
          {"words", each(instruction.words, wordJson)},
          {"does", optionalJson(instruction.meaning)},
          {"latency", instruction.latency},
          {"if", optionalJson(instruction.guard)}};
}

}  // namespace

std::string dumpJson(const Model& model) {
  const auto names = [&](const Registers& list) {
    return each(list, [&](u32 index) { return model.registers[index].name; });
  };
  const auto features = [&](u64 set) {
    Json list = Json::array();
    for (; set != 0; set &= set - 1) list.push_back(model.features[std::countr_zero(set)].name);
    return list;
  };
  const auto placement = [&](const Placement& p) {
    return Json{{"type", p.type.name()},
                {"as", p.passedAs ? Json(p.passedAs.name()) : Json()},
                {"registers", names(p.registers)}};
  };

  Json json = {{"name", model.name}, {"pointerBits", model.pointerBits}};
  json["features"] = each(model.features, [&](const Feature& f) {
    return Json{{"name", f.name}, {"spelt", f.spelling}, {"implies", features(f.implies)}};
  });
  json["processors"] = each(
      model.processors, [&](const Processor& p) { return Json{{"name", p.name}, {"features", features(p.features)}}; });
  json["registers"] = each(std::span(model.registers).subspan(1), [](const Register& r) {
    return Json{{"name", r.name},
                {"bits", r.bits},
                {"firstUnit", r.firstUnit},
                {"units", r.unitCount},
                {"encoding", r.encoding}};
  });
  json["classes"] = each(model.classes, [&](const RegisterClass& c) {
    return Json{
        {"name", c.name}, {"types", each(c.types, std::mem_fn(&Type::name))}, {"registers", names(c.registers)}};
  });
  json["legalTypes"] = each(model.legalTypes, [](const LegalType& l) {
    return Json{{"type", l.type.name()}, {"class", l.registerClass->name}, {"if", optionalJson(l.guard)}};
  });
  json["operands"] = each(model.operandTypes, operandJson);
  json["instructions"] = each(model.instructions, instructionJson);
  json["conventions"] = each(model.conventions, [&](const Convention& c) {
    return Json{{"name", c.name},
                {"pass", each(c.arguments, placement)},
                {"return", each(c.results, placement)},
                {"preserves", names(c.preserved)}};
  });
  for (const Helper& helper : model.helpers) json["helpers"][helper.name] = termJson(helper.body);
  for (const Matcher& matcher : model.matchers) json["matchers"][matcher.name] = each(matcher.rules, ruleJson);
  for (const auto& [set, rules] : model.rules) json["rules"][set] = each(rules, ruleJson);
  return json.dump(1) + "\n";
}

}  // namespace cg::gen
