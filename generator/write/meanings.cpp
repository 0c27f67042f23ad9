// Writes the function that turns an instruction into the generic operations that its `does` states.
#include "write/terms.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

void readParameter(const Parameter& parameter, const std::string& operand, Code& code) {
  const OperandType& type = *parameter.type;
  const std::string name = variableName(parameter.name);
  if (type.kind == OperandType::Kind::Register) {
    code.line("const ValueId {} = rw.build(Op::ReadRegister, {}, {{rw.operand({}.reg)}});", name, spell(type.type),
              operand);
    if (parameter.isResult()) code.line("const Reg {}result = {}.reg;", name, operand);
  } else if (type.kind == OperandType::Kind::Compound) {
    code.line("const ValueId {} = lift{}(rw, &{});", name, type.name, operand);
  } else {
    code.line("const auto {} = rw.{}({});", name, type.symbolic ? "reference" : "immediate", operand);
  }
}

void writeOperand(const OperandType& type, TermWriter& terms, Code& code) {
  Cases cases;
  for (const Form& form : type.forms) {
    Code body;
    for (const Parameter& field : form.fields) readParameter(field, fmt::format("fields[{}]", field.use), body);
    const std::string value = terms.write(form.value, body);
    body.line("return {};", terms.asValue(form.value, value, spell(type.type)));
    cases.add(std::to_string(&form - type.forms.data()), form.where, body);
  }
  code.line("static ValueId lift{}(Rewriter& rw, const Operand* fields) {{", type.name);
  cases.write("fields[0].form", "__builtin_unreachable();", code);
  code.add("}");
  code.add("");
}

}  // namespace

std::string writeMeanings(const Model& model) {
  TermWriter terms(model, "rw.features()");
  Code code;
  for (const OperandType& type : model.operandTypes) {
    if (type.kind == OperandType::Kind::Compound) writeOperand(type, terms, code);
  }
  Code dispatch;
  for (const Instruction& instruction : model.instructions) {
    if (!instruction.meaning || (instruction.traits & kPseudo)) continue;
    code.cite(instruction.where);
    code.line("static void lift_{}(Rewriter& rw, const Instr& instr) {{", instruction.name);
    for (const Parameter& parameter : instruction.parameters) readParameter(parameter, operandOf(parameter), code);
    terms.write(*instruction.meaning, code);
    code.add("}");
    code.add("");
    dispatch.line("case {}: return lift_{}(rw, instr);", opcodeOf(instruction), instruction.name);
  }
  code.add("void lift(Rewriter& rw, const Instr& instr) {");
  code.add("switch (rw.target().unencoded(instr.op)) {");
  code.append(dispatch);
  code.add("default: return;");
  code.add("}");
  code.add("}");

  Code all = terms.helpers();
  all.append(code);
  return sourceFile(model, "What each instruction means.", {"tables.h", "target/rewriter.h"}, all);
}

}  // namespace cg::gen
