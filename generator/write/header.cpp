// Writes the header that the other generated files share.
#include "write/terms.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

void writeFits(const OperandType& type, TermWriter& terms, Code& code) {
  std::vector<std::string> conditions;
  if (type.decoded) {
    code.line("i64 codeOf{}(i64 value);  ///< Negative if it has none.", type.name);
    conditions.push_back(fmt::format("codeOf{}(value_) >= 0", type.name));
  } else {
    conditions.push_back(fmt::format("{} <= value_ && value_ <= {}", spell(type.minimum), spell(type.maximum)));
  }
  if (type.multiple > 1) conditions.push_back(fmt::format("value_ % {} == 0", type.multiple));
  if (type.condition) conditions.push_back(terms.expression(*type.condition));
  code.line("static bool fits{}(i64 value_) {{ return {}; }}", type.name, fmt::join(conditions, " && "));
}

}  // namespace

std::string writeHeader(const Model& model) {
  Code code;
  code.add("using namespace arithmetic;");
  code.add("");
  u32 opcode = 0;
  const auto declareOpcode = [&](const std::string& name) {
    code.line("constexpr Op {} = targetOp({});", name, opcode++);
  };
  for (const Instruction& instruction : model.instructions) declareOpcode(opcodeOf(instruction));
  for (const Operation& operation : model.operations) {
    if (operation.ofTarget) declareOpcode(operation.identifier);
  }
  code.add("");
  for (u32 i = 1; i < model.registers.size(); ++i) code.line("constexpr Reg {} = {};", registerName(model, i), i);
  code.add("");
  for (size_t i = 0; i < model.features.size(); ++i)
    code.line("constexpr FeatureSet feature_{} = FeatureSet{{1}} << {};", model.features[i].name, i);
  code.add("constexpr bool has(FeatureSet features, FeatureSet feature) { return (features & feature) != 0; }");
  code.add("");
  for (const OperandType& type : model.operandTypes) code.line("extern const OperandType operand_{};", type.name);
  code.line("extern const InstrInfo kInstrs[{}];", std::max(opcode, 1U));
  code.line("extern const Traits kTraits[{}];", std::size(kOperations) + opcode);
  for (const char* set : kRuleSets) code.line("bool {}Rules(Rewriter& rw, Instr& root);", set);
  code.add("void lift(Rewriter& rw, const Instr& instr);");
  code.add("u32 encodingsFor(const Function& function, const Instr& instr, FeatureSet features);");
  if (model.lanes) code.add("i64 scalarBudget(Rewriter& rw), vectorBudget(Rewriter& rw), vectorGoal(Rewriter& rw);");
  code.add("void encode(const Function& function, const Instr& instr, i64 resolved, u8* bytes);");
  code.add("");

  TermWriter terms(model, "");
  Code fits;
  for (const OperandType& type : model.operandTypes) {
    if (type.kind == OperandType::Kind::Immediate || type.kind == OperandType::Kind::Enumeration)
      writeFits(type, terms, fits);
  }
  // The other files define the helpers that they need, which may be the same ones.
  code.add("namespace immediates {");
  code.append(terms.helpers());
  code.append(fits);
  code.add("}  // namespace immediates");
  for (const OperandType& type : model.operandTypes) {
    if (type.decoded) code.line("using immediates::codeOf{};", type.name);
    if (type.kind == OperandType::Kind::Immediate || type.kind == OperandType::Kind::Enumeration)
      code.line("using immediates::fits{};", type.name);
  }
  return sourceFile(model, "Opcodes, registers, features and immediates.",
                    {"#pragma once", "target/rule_arithmetic.h", "target/target.h"}, code);
}

}  // namespace cg::gen
