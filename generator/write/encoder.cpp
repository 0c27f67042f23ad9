// Writes the function that gives an instruction's bytes.
#include "write/terms.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

/// The C++ for the encoding of one operand.
std::string encodingOf(const OperandType& type, const std::string& operand) {
  switch (type.kind) {
    case OperandType::Kind::Register: return fmt::format("kEncodings[{}.reg]", operand);
    case OperandType::Kind::Compound: return fmt::format("encode{}(function, &{}, resolved)", type.name, operand);
    default: break;
  }
  const std::string number = type.symbolic
                                 ? fmt::format("({0}.isReference() ? resolved : function.immediate({0}))", operand)
                                 : fmt::format("function.immediate({})", operand);
  return type.decoded ? fmt::format("codeOf{}({})", type.name, number) : number;
}

std::string concatenate(const Word& word, TermWriter& terms) {
  u64 fixed = 0;
  u32 position = 0;
  std::vector<std::string> parts;
  for (auto field = word.rbegin(); field != word.rend(); position += field++->width) {
    if (field->value.kind == Term::Kind::Number) {
      fixed |= static_cast<u64>(field->value.number) << position;
    } else {
      parts.push_back(fmt::format("zeroExtend({}, {}) << {}", terms.expression(field->value), field->width, position));
    }
  }
  parts.push_back(fmt::format("{:#x}", fixed));
  return fmt::format("{}", fmt::join(parts.rbegin(), parts.rend(), " | "));
}

void writeOperand(const OperandType& type, TermWriter& terms, Code& code) {
  code.line("static i64 encode{}(const Function& function, const Operand* fields, i64 resolved) {{", type.name);
  code.add("switch (fields[0].form) {");
  for (const Form& form : type.forms) {
    code.cite(form.where);
    code.line("case {}: {{", &form - type.forms.data());
    for (const Parameter& field : form.fields)
      code.line("const i64 {} = {};", variableName(field.name),
                encodingOf(*field.type, fmt::format("fields[{}]", field.use)));
    code.line("return {};", concatenate(form.bits, terms));
    code.add("}");
  }
  code.add("default: __builtin_unreachable();");
  code.add("}");
  code.add("}");
  code.add("");
}

void writeInstruction(const Model& model, const Instruction& instruction, TermWriter& terms, Code& code) {
  code.cite(instruction.where);
  code.line("case {}: {{", opcodeOf(instruction));
  for (const Parameter& parameter : instruction.parameters) {
    const std::string operand = parameter.isResult() ? fmt::format("instr.def({})", parameter.def)
                                                     : fmt::format("instr.use({})", parameter.use);
    code.line("const i64 {} = {};", variableName(parameter.name), encodingOf(*parameter.type, operand));
  }
  const std::string bigEndian =
      model.bigEndian ? fmt::format("has(function.subtarget->features, {})", model.bigEndian) : "false";
  u32 offset = 0;
  for (const Word& word : instruction.words) {
    u32 bits = 0;
    for (const BitField& field : word) bits += field.width;
    code.line("storeWord<{}>(bytes + {}, {}, {});", bits / 8, offset, concatenate(word, terms), bigEndian);
    offset += bits / 8;
  }
  code.add("return;");
  code.add("}");
}

}  // namespace

std::string writeEncoder(const Model& model) {
  TermWriter terms(model, "function.subtarget->features");
  Code code;
  code.array("u16", "kEncodings",
             spellEach(model.registers, [](const Register& reg) { return std::to_string(reg.encoding); }));
  code.add("");
  code.add("template <u32 size>");
  code.add("static void storeWord(u8* bytes, u64 word, bool bigEndian) {");
  code.add("#pragma GCC unroll 8");
  code.add("for (u32 i = 0; i < size; ++i) bytes[bigEndian ? size - 1 - i : i] = static_cast<u8>(word >> (8 * i));");
  code.add("}");
  code.add("");
  for (const OperandType& type : model.operandTypes) {
    if (type.kind == OperandType::Kind::Compound) writeOperand(type, terms, code);
  }
  code.add("void encode(const Function& function, const Instr& instr, i64 resolved, u8* bytes) {");
  if (model.predicate)
    code.line("const i64 cond_ = instr.isPredicated() ? instr.predicate : {};", model.alwaysPredicate);
  code.add("switch (instr.op) {");
  for (const Instruction& instruction : model.instructions) {
    if (!(instruction.traits & kPseudo)) writeInstruction(model, instruction, terms, code);
  }
  code.add("default: fail(\"'{}' has no encoding\", function.subtarget->target.nameOf(instr.op));");
  code.add("}");
  code.add("}");

  Code all = terms.helpers();
  all.append(code);
  return sourceFile(model, "Instruction encodings.", {"support/error.h", "tables.h", "target/subtarget.h"}, all);
}

}  // namespace cg::gen
