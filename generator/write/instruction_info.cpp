// Writes the tables of operand types and instructions.
#include <algorithm>
#include <span>

#include "check/builtins.h"
#include "write/terms.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

std::string syntaxTable(const std::string& name, const std::vector<SyntaxPiece>& syntax, Code& code) {
  return code.array("SyntaxPiece", name, spellEach(syntax, [](const SyntaxPiece& piece) {
                      return fmt::format("{{{}, {}}}", gen::quoted(piece.text), piece.parameter);
                    }));
}

/// The use of an `inout` parameter is one more entry, after those that the syntax can name.
std::string parameterTable(const Model& model, const std::string& name, const std::vector<Parameter>& parameters,
                           Code& code) {
  std::vector<std::string> entries;
  std::vector<std::string> tiedUses;
  for (const Parameter& parameter : parameters) {
    const bool tied = parameter.direction == Parameter::Direction::InOut;
    const std::string fixed = registerName(model, parameter.fixed);
    entries.push_back(fmt::format("{{&operand_{}, {}, {}, {}, {}, {}, {}}}", parameter.type->name,
                                  parameter.isResult() ? parameter.def : parameter.use, parameter.isResult(),
                                  parameter.early, tied ? static_cast<int>(parameter.use) : -1, fixed,
                                  parameter.form.value_or(0)));
    if (tied)
      tiedUses.push_back(
          fmt::format("{{&operand_{}, {}, false, false, -1, {}}}", parameter.type->name, parameter.use, fixed));
  }
  entries.insert(entries.end(), tiedUses.begin(), tiedUses.end());
  return code.array("Parameter", name, entries);
}

/// The fields that are constant or a slice of an operand. The decoder finds the others by trying.
std::string bitTable(const std::string& name, const std::vector<Word>& words, const std::vector<Parameter>& parameters,
                     Code& code) {
  std::vector<std::string> pieces;
  u32 offset = 0;
  for (const Word& word : words) {
    const u32 bytes = widthOf(word) / 8;
    u32 position = widthOf(word);
    for (const auto& [value, width] : word) {
      position -= width;
      const bool isSlice = value.kind == Term::Kind::Slice;
      const Term& sliced = isSlice ? value.children[0] : value;
      const Term& source = sliced.builtin && sliced.builtin->name == "unsigned" ? sliced.children[0] : sliced;
      if (source.kind != Term::Kind::Number && source.kind != Term::Kind::Variable) continue;
      const auto parameter = std::ranges::find(parameters, source.text, &Parameter::name);
      const std::string which = source.kind == Term::Kind::Number ? "BitPiece::kConstant"
                                : parameter == parameters.end()   ? "BitPiece::kPredicate"
                                                                  : std::to_string(parameter - parameters.begin());
      pieces.push_back(fmt::format("{{{}, {}, {}, {}, {}, {}, {:#x}}}", offset, bytes, position, width, which,
                                   isSlice ? evaluate(value.children[2]) : 0, static_cast<u64>(source.number)));
    }
    offset += bytes;
  }
  return code.array("BitPiece", name, pieces);
}

/// Inverts `means` with a hash table of codes. Of the codes for one value, the least is used.
void writeCodeLookup(const OperandType& type, TermWriter& terms, Code& code) {
  const u32 tableBits = type.bits + 1;
  std::vector<i64> table(size_t{1} << tableBits, -1);
  std::set<i64> seen;
  for (i64 candidate = 0; candidate < i64{1} << type.bits; ++candidate) {
    const i64 value = evaluate(*type.decoded, {{"code", candidate}});
    if (!seen.insert(value).second) continue;
    size_t at = hashToBits(value, tableBits);
    while (table[at] >= 0) at = (at + 1) % table.size();
    table[at] = candidate;
  }
  code.array("i16", "codes_" + type.name, spellEach(table, [](i64 entry) { return std::to_string(entry); }));
  code.line("i64 immediates::codeOf{}(i64 value) {{", type.name);
  code.line("for (size_t at = hashToBits(value, {});; at = (at + 1) % {}) {{", tableBits, table.size());
  code.line("const i64 code_ = codes_{}[at];", type.name);
  code.line("if (code_ < 0 || {} == value) return code_;", terms.expression(*type.decoded));
  code.add("}");
  code.add("}");
}

void writeOperandType(const Model& model, const OperandType& type, TermWriter& terms, Code& code) {
  constexpr const char* kKinds[] = {"Register", "Immediate", "Enumeration", "Compound"};
  std::vector<std::string> forms;
  for (const Form& form : type.forms) {
    const std::string suffix = fmt::format("{}_{}", type.name, forms.size());
    const std::string fields = parameterTable(model, "fields_" + suffix, form.fields, code);
    const std::string syntax = syntaxTable("form_syntax_" + suffix, form.syntax, code);
    const std::string bits = bitTable("form_bits_" + suffix, {form.bits}, form.fields, code);
    const std::string trailing = bitTable("trailing_" + suffix, {form.trailing}, form.fields, code);
    forms.push_back(fmt::format("{{{}, {}, {}, {}, {}, {}, {}, {}}}", fields, syntax, form.isBasePlusOffset,
                                form.isPlain || form.isNumber, bits, widthOf(form.trailing) / 8, trailing,
                                !form.bits.empty()));
  }
  const std::string formTable = code.array("Form", "forms_" + type.name, forms);
  const std::string spellings =
      code.array("std::string_view", "spellings_" + type.name, spellEach(type.spellings, gen::quoted));
  const std::string relocations =
      code.array("RelocationChoice", "relocations_" + type.name, spellEach(type.relocations, [](const auto& entry) {
                   return fmt::format("{{{}, {}, {}}}", entry.modifier, entry.type, entry.relative);
                 }));
  if (type.decoded) writeCodeLookup(type, terms, code);

  code.line("constexpr OperandType operand_{} = {{", type.name);
  code.line(
      ".name = {}, .kind = OperandType::Kind::{}, .width = {}, .registerClass = {}, .forms = {}, .spellings = {},",
      gen::quoted(type.name), kKinds[static_cast<int>(type.kind)], type.width,
      type.registerClass ? std::to_string(type.registerClass->index) : "kNoClass", formTable, spellings);
  code.line(".notation = OperandType::Notation::{}, .minimum = {}, .maximum = {}, .multiple = {}, .accepts = {},",
            type.notation, spell(type.minimum), spell(type.maximum), type.multiple,
            type.decoded || type.condition ? "fits" + type.name : "nullptr");
  code.line(".relative = {}, .bias = {}, .originAlignment = {}, .relocations = {},", type.bias.has_value(),
            type.bias.value_or(0), type.originAlignment, relocations);
  code.line(".relocationOffset = {}, .bits = {},", type.relocationOffset, type.bits);
  if (type.decoded) code.line(".decode = [](i64 code_) -> i64 {{ return {}; }},", terms.expression(*type.decoded));
  code.add("};");
  code.add("");
}

}  // namespace

std::string writeInstructionInfo(const Model& model) {
  TermWriter terms(model, "features");
  Code code;
  for (const OperandType& type : model.operandTypes) writeOperandType(model, type, terms, code);

  std::vector<std::string> entries;
  std::vector<std::string> traits =
      spellEach(std::span(kOperations), [](const OperationInfo& info) { return std::to_string(info.traits); });
  std::map<std::string, std::string> tests;  // Most instructions share their condition with many others.
  std::string name;
  std::string ownParameters;
  for (const Instruction& instruction : model.instructions) {
    code.cite(instruction.where);
    if (instruction.encodingNumber == 0) {
      name = instruction.name;
      ownParameters = parameterTable(model, "parameters_" + name, instruction.parameters, code);
      if (!instruction.clobbers.empty())
        code.line("constexpr UnitSet clobbers_{} = {};", name, spellUnits(model, instruction.clobbers));
    }
    const bool narrows = std::ranges::any_of(
        instruction.parameters, [](const Parameter& parameter) { return parameter.isNarrowed || parameter.form; });
    const std::string parameters =
        narrows ? parameterTable(model, "parameters_" + instruction.name, instruction.parameters, code) : ownParameters;
    const std::string syntax = syntaxTable("syntax_" + instruction.name, instruction.syntax, code);
    const std::string bits = bitTable("bits_" + instruction.name, instruction.words, instruction.parameters, code);
    const auto [test, isNew] =
        tests.try_emplace(terms.featureTest(instruction.guard), fmt::format("test{}", tests.size()));
    if (isNew) code.line("constexpr FeatureTest {} = {};", test->second, test->first);
    const bool mayTrail = std::ranges::any_of(instruction.parameters, &OperandType::mayTrail, &Parameter::type);
    entries.push_back(fmt::format(
        "{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {:#x}, {}, {}, {}, {}, {}, {}, {}}}", gen::quoted(name),
        instruction.traits, instruction.bytes(), instruction.latency, instruction.defCount, instruction.useCount,
        parameters, syntax, test->second, instruction.clobbers.empty() ? "nullptr" : "&clobbers_" + name,
        instruction.kinds, instruction.encodingCount, instruction.encodingNumber, mayTrail, instruction.allLanes, bits,
        instruction.holdsPredicate(), instruction.substitute ? opcodeOf(*instruction.substitute) : "Op::None"));
    traits.push_back(std::to_string(instruction.traits));
  }
  for (const Operation& operation : model.operations) {
    if (!operation.ofTarget) continue;
    entries.push_back(fmt::format("{{{}, {}, 0, 0, {}, {}}}", gen::quoted(operation.name), operation.traits,
                                  operation.results.size(), operation.operands.size()));
    traits.push_back(std::to_string(operation.traits));
  }
  code.add("");
  code.array("InstrInfo", "kInstrs", entries);
  code.array("Traits", "kTraits", traits);

  Code all = terms.helpers();
  all.append(code);
  return sourceFile(model, "Operand types and instructions.", {"tables.h"}, all);
}

}  // namespace cg::gen
