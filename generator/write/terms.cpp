#include "write/terms.h"

#include <fmt/args.h>

#include <utility>

#include "check/builtins.h"

namespace cg::gen {
namespace {

std::string asAddress(const Term& term, const std::string& text) {
  return term.sort.kind == Sort::Int ? fmt::format("Reference{{.addend = {}}}", text) : text;
}

std::string braced(const std::vector<std::string>& items) { return fmt::format("{{{}}}", fmt::join(items, ", ")); }

}  // namespace

std::string cppType(const Sort& sort) {
  switch (sort.kind) {
    case Sort::Nothing: return "void";
    case Sort::Int: return "i64";
    case Sort::TypeName: return "Type";
    case Sort::Value: return "ValueId";
    case Sort::TwoValues: return "TwoValues";
    case Sort::Register:
    case Sort::Successor: return "Operand";
    case Sort::Address: return "Reference";
    case Sort::Text: return "const char*";
    case Sort::Compound: break;
  }
  return fieldsType(*sort.operand);
}

std::string asOperand(Sort::Kind kind, const std::string& text) {
  if (kind == Sort::Value) return fmt::format("Operand::of({})", text);
  return kind == Sort::Int || kind == Sort::Address ? fmt::format("rw.operand({})", text) : text;
}

std::string TermWriter::asValue(const Term& term, const std::string& text, const std::string& type) const {
  if (term.sort.kind == Sort::Int) return fmt::format("rw.number({}, {})", type, text);
  return term.sort.kind == Sort::Address ? fmt::format("rw.address({})", text) : text;
}

std::string TermWriter::expression(const Term& term) {
  Code none;
  return write(term, none);
}

std::string TermWriter::featureTest(const Guard& guard, std::string_view moreParameters) {
  return fmt::format("[](FeatureSet features{}) -> bool {{ return {}; }}", moreParameters,
                     guard ? expression(*guard) : "true");
}

std::string TermWriter::temporary(std::string_view type, const std::string& text, Code& code) {
  std::string name = fmt::format("t{}", ++temporaries_);
  code.line("const {} {} = {};", type, name, text);
  return name;
}

/// Evaluates a call now, so that effects happen from left to right.
std::string TermWriter::result(const Term& term, const std::string& text, Code& code) {
  if (term.sort.kind != Sort::Nothing) return temporary(cppType(term.sort), text, code);
  code.line("{};", text);
  return "";
}

std::vector<std::string> TermWriter::writeChildren(const Term& term, Code& code) {
  return spellEach(term.children, [&](const Term& child) { return write(child, code); });
}

std::string TermWriter::binary(const Term& term, Code& code) {
  static const std::map<std::string, std::string> kFunctions = {{"<<", "shiftLeft"},
                                                                {">>", "shiftRight"},
                                                                {">>>", "shiftRightUnsigned"},
                                                                {"/", "divide"},
                                                                {"%", "arithmetic::remainder"}};
  const std::vector<std::string> parts = writeChildren(term, code);
  if (term.sort.kind == Sort::Address) {
    if (term.children[1].sort.kind == Sort::Address) return fmt::format("relativeTo({}, {})", parts[0], parts[1]);
    return fmt::format("offsetBy({}, {}{})", parts[0], term.text == "-" ? "-" : "", parts[1]);
  }
  if (term.children[0].sort.kind == Sort::Register)
    return fmt::format("({}.reg {} {}.reg)", parts[0], term.text, parts[1]);
  if (kFunctions.contains(term.text)) return fmt::format("{}({}, {})", kFunctions.at(term.text), parts[0], parts[1]);
  return fmt::format("({} {} {})", parts[0], term.text, parts[1]);
}

std::string TermWriter::conditional(const Term& term, Code& code) {
  const std::string condition = write(term.children[0], code);
  Code first;
  Code second;
  const std::string firstText = write(term.children[1], first);
  const std::string secondText = write(term.children[2], second);
  if (first.empty() && second.empty()) return fmt::format("({} ? {} : {})", condition, firstText, secondText);

  std::string name = term.sort.kind == Sort::Nothing ? "" : fmt::format("t{}", ++temporaries_);
  if (!name.empty()) code.line("{} {};", cppType(term.sort), name);
  code.line("if ({}) {{", condition);
  code.append(first);
  if (!name.empty()) code.line("{} = {};", name, firstText);
  code.add("} else {");
  code.append(second);
  if (!name.empty()) code.line("{} = {};", name, secondText);
  code.add("}");
  return name;
}

std::string TermWriter::sequence(const Term& term, Code& code) {
  for (const Term& statement : term.children) {
    if (statement.kind == Term::Kind::Label)
      code.line("const Reference {} = rw.newLabel();", variableName(statement.text));
  }
  return writeChildren(term, code).back();
}

std::string TermWriter::let(const Term& term, Code& code) {
  const std::vector<std::string> parts = writeChildren(term, code);
  if (parts.size() == 3) {
    code.line("const auto [{}, {}] = {};", parts[1], parts[2], parts[0]);
  } else {
    code.line("const {} {} = {};", cppType(term.children[0].sort), parts[1], parts[0]);
  }
  return "";
}

std::string TermWriter::builtin(const Term& term, Code& code) {
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (size_t i = 0; i < term.children.size(); ++i) {
    const std::string text = write(term.children[i], code);
    arguments.push_back(term.builtin->signature[2 + i] == 'a' ? asAddress(term.children[i], text) : text);
  }
  const std::string call = fmt::vformat(term.builtin->code, arguments);
  return term.sort.kind == Sort::Nothing && !call.empty() ? result(term, call, code) : call;
}

void TermWriter::defineHelper(const Helper& helper) {
  if (!defined_.insert(&helper).second) return;
  std::vector<std::string> parameters = spellEach(helper.parameters, [](const auto& parameter) {
    return cppType(parameter.second) + " " + variableName(parameter.first);
  });
  if (helper.effects.needsFunction) parameters.insert(parameters.begin(), "Rewriter& rw");
  const bool takesFeatures = helper.effects.needsFeatures && !helper.effects.needsFunction;
  if (takesFeatures) parameters.insert(parameters.begin(), "FeatureSet features");
  const bool wasAllocated = std::exchange(allocated, false);
  const std::string outerFeatures = std::exchange(features_, takesFeatures ? "features" : "rw.features()");
  Code body;
  const std::string value = write(helper.body, body);
  allocated = wasAllocated;
  features_ = outerFeatures;
  helpers_.cite(helper.where);
  helpers_.line("static {} def_{}({}) {{", cppType(helper.body.sort), helper.name, fmt::join(parameters, ", "));
  helpers_.append(body);
  if (!value.empty()) helpers_.line("return {};", value);
  helpers_.add("}");
  helpers_.add("");
}

std::string TermWriter::helperCall(const Term& term, Code& code) {
  const Helper& helper = *term.helper;
  defineHelper(helper);
  std::vector<std::string> arguments = writeChildren(term, code);
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (helper.parameters[i].second.kind == Sort::Address) arguments[i] = asAddress(term.children[i], arguments[i]);
  }
  if (helper.effects.needsFunction || helper.effects.needsFeatures)
    arguments.insert(arguments.begin(), helper.effects.needsFunction ? "rw" : features_);
  const std::string call = fmt::format("def_{}({})", helper.name, fmt::join(arguments, ", "));
  return helper.effects.buildsValues || term.sort.kind == Sort::Nothing ? result(term, call, code) : call;
}

std::string TermWriter::operation(const Term& term, Code& code) {
  const Operation& op = *term.operation;
  std::vector<std::string> arguments = writeChildren(term, code);
  if (allocated) {
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i] = asOperand(term.children[i].sort.kind, arguments[i]);
    return result(term, fmt::format("rw.emit({}, {}, {})", op.identifier, op.results.size(), braced(arguments)), code);
  }

  std::map<char, std::string> types = {{'B', "kBool"}, {'P', "rw.pointer()"}, {'@', "rw.pointer()"}};
  if (!term.qualifier.empty()) types['T'] = write(term.qualifier[0], code);
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Sort::Kind kind = term.children[i].sort.kind;
    if (kind != Sort::Int)
      types.try_emplace(op.operands[i],
                        kind == Sort::Value ? fmt::format("rw.typeOf({})", arguments[i]) : "rw.pointer()");
  }
  types['H'] = types['T'] + ".half()";
  for (size_t i = 0; i < arguments.size(); ++i) {
    const char letter = op.operands[i];
    arguments[i] = letter == '#' ? asOperand(Sort::Int, arguments[i])
                                 : asOperand(Sort::Value, asValue(term.children[i], arguments[i], types[letter]));
  }
  if (op.results.empty())
    return result(term, fmt::format("rw.perform({}, {})", op.identifier, braced(arguments)), code);
  return result(term,
                fmt::format("rw.{}({}, {}, {}{})", op.results.size() == 2 ? "buildTwo" : "build", op.identifier,
                            types[op.results[0]], braced(arguments), op.results == "TB" ? ", kBool" : ""),
                code);
}

std::string TermWriter::instruction(const Term& term, Code& code) {
  const Instruction& instr = *term.instruction;
  std::vector<std::string> defs;
  std::vector<std::string> uses;
  auto child = term.children.begin();
  for (const Parameter& parameter : instr.parameters) {
    if (!allocated && !parameter.isUse()) continue;
    const OperandType& type = *parameter.type;
    const Term& argument = *child++;
    std::string text = write(argument, code);
    if (type.kind == OperandType::Kind::Compound) {
      if (argument.sort.kind != Sort::Compound)
        text =
            temporary("auto", fmt::format("to{}(rw, {})", type.name, asValue(argument, text, spell(type.type))), code);
      for (u32 i = 0; i < type.width; ++i) uses.push_back(fmt::format("{}[{}]", text, i));
      continue;
    }
    const bool needsValue = type.kind == OperandType::Kind::Register && argument.sort.kind != Sort::Register;
    text = needsValue ? asOperand(Sort::Value, asValue(argument, text, spell(type.type)))
                      : asOperand(argument.sort.kind, text);
    if (allocated && parameter.isResult()) defs.push_back(text);
    if (parameter.isUse()) uses.push_back(text);
  }

  const std::string predicate = term.qualifier.empty() ? "" : ", " + write(term.qualifier[0], code);
  defs.insert(defs.end(), uses.begin(), uses.end());
  if (allocated)
    return result(term, fmt::format("rw.emit({}, {}, {}{})", opcodeOf(instr), instr.defCount, braced(defs), predicate),
                  code);
  const std::string call = fmt::format("rw.select({}, {}{})", opcodeOf(instr), braced(uses), predicate);
  if (term.sort.kind == Sort::Nothing) return result(term, call, code);
  const std::string made = temporary("Instr&", call, code);
  std::vector<std::string> values;
  for (const Parameter& parameter : instr.parameters) {
    if (parameter.isResult() && !parameter.name.starts_with('_'))
      values.push_back(fmt::format("{}.def({}).value()", made, parameter.def));
  }
  return term.sort.kind == Sort::Value ? values[0] : fmt::format("TwoValues{{{}, {}}}", values[0], values[1]);
}

std::string TermWriter::libraryCall(const Term& term, Code& code) {
  std::vector<std::string> arguments = writeChildren(term, code);
  const std::string callee = asValue(term.children[0], arguments[0], "rw.pointer()");
  arguments.erase(arguments.begin());
  const std::string type = term.qualifier.empty() ? "Type()" : write(term.qualifier[0], code);
  return result(term, fmt::format("rw.call({}, {}, {}, {})", type, term.number, callee, braced(arguments)), code);
}

std::string TermWriter::form(const Term& term, Code& code) {
  const OperandType& type = *term.operand;
  std::vector<std::string> fields = writeChildren(term, code);
  // Which of several forms holds a number is known only when the rule fires.
  if (type.width == 1 && term.children[0].sort.kind == Sort::Int && type.forms[term.number].isNumber)
    return temporary("auto", fmt::format("rw.numberForm(operand_{}, {})", type.name, fields[0]), code);
  for (size_t i = 0; i < fields.size(); ++i) fields[i] = asOperand(term.children[i].sort.kind, fields[i]);
  return temporary("auto", fmt::format("inForm<{}>({}, {})", type.width, term.number, braced(fields)), code);
}

std::string TermWriter::assignment(const Term& term, Code& code) {
  const Term& place = term.children[0];
  const std::string value = asValue(term.children[1], write(term.children[1], code), spell(place.sort.type));
  const std::string number = place.kind == Term::Kind::State      ? std::to_string(place.number)
                             : place.kind == Term::Kind::Register ? registerName(model_, place.number)
                                                                  : variableName(place.text) + "result";
  return result(term,
                fmt::format("rw.perform(Op::{}, {{Operand::of({}), rw.operand({})}})",
                            place.kind == Term::Kind::State ? "WriteState" : "WriteRegister", value, number),
                code);
}

std::string TermWriter::librarySymbol(const std::string& name) const {
  const bool fitsInComment = name.find_first_of("*\\\n") == std::string::npos;
  return fmt::format("rw.library({}{})", std::distance(model_.librarySymbols.begin(), model_.librarySymbols.find(name)),
                     fitsInComment ? " /* " + name + " */" : "");
}

std::string TermWriter::write(const Term& term, Code& code) {
  using Kind = Term::Kind;
  const auto format = [&](std::string_view pattern) {
    fmt::dynamic_format_arg_store<fmt::format_context> parts;
    for (const std::string& part : writeChildren(term, code)) parts.push_back(part);
    return fmt::vformat(pattern, parts);
  };
  switch (term.kind) {
    case Kind::Number: return term.number < 0 ? "(" + spell(term.number) + ")" : spell(term.number);
    case Kind::Variable: return variableName(term.text);
    case Kind::TypeName: return spell(term.sort.type);
    case Kind::Register:
      if (term.sort.kind == Sort::Register)
        return fmt::format("Operand::physical({})", registerName(model_, term.number));
      return result(term,
                    fmt::format("rw.build(Op::ReadRegister, {}, {{rw.operand({})}})", spell(term.sort.type),
                                registerName(model_, term.number)),
                    code);
    case Kind::Feature: return fmt::format("has({}, feature_{})", features_, term.text);
    case Kind::Symbol: return librarySymbol(term.text);
    case Kind::Text: return gen::quoted(term.text);
    case Kind::Unary: return format(term.text == "!" ? "!{}" : "(" + term.text + "i64{{{}}})");
    case Kind::Binary: return binary(term, code);
    case Kind::Conditional: return conditional(term, code);
    case Kind::Slice: return format("slice({}, {}, {})");
    case Kind::Tuple: return format("TwoValues{{{}, {}}}");
    case Kind::Constant: {
      const std::vector<std::string> parts = writeChildren(term, code);
      return asValue(term.children[1], parts[1], parts[0]);
    }
    case Kind::Fits: return format("fits" + term.operand->name + "({})");
    case Kind::Modified: return format(fmt::format("modified({{}}, {})", term.number));
    case Kind::Form: return form(term, code);
    case Kind::Builtin: return builtin(term, code);
    case Kind::Helper: return helperCall(term, code);
    case Kind::Matcher: return result(term, format("matcher_" + term.matcher->name + "(rw, {})"), code);
    case Kind::Operation: return operation(term, code);
    case Kind::Instruction: return instruction(term, code);
    case Kind::LibraryCall: return libraryCall(term, code);
    case Kind::Refusal: return result(term, fmt::format("rw.refuse({})", gen::quoted(term.text)), code);
    case Kind::Let: return let(term, code);
    case Kind::Label: return result(term, fmt::format("rw.place({})", variableName(term.text)), code);
    case Kind::Sequence: return sequence(term, code);
    case Kind::State:
      return result(term,
                    fmt::format("rw.build(Op::ReadState, {}, {{rw.operand({})}})", spell(term.sort.type), term.number),
                    code);
    case Kind::Assignment: return assignment(term, code);
  }
  return "";
}

}  // namespace cg::gen
