// Writes the functions that give an instruction's bytes, and say which of its encodings can hold its operands.
#include <algorithm>
#include <ranges>

#include "write/terms.h"
#include "write/writers.h"

namespace cg::gen {
namespace {

/// The C++ for the encoding of one operand.
std::string encodingOf(const OperandType& type, const std::string& operand) {
  switch (type.kind) {
    case OperandType::Kind::Register: return fmt::format("encodeRegister(function, {})", operand);
    case OperandType::Kind::Compound: return fmt::format("encode{}(function, &{}, resolved)", type.name, operand);
    default: break;
  }
  const std::string number = type.symbolic
                                 ? fmt::format("({0}.isReference() ? resolved : function.immediate({0}))", operand)
                                 : fmt::format("function.immediate({})", operand);
  return type.decoded ? fmt::format("codeOf{}({})", type.name, number) : number;
}

u64 fixedBits(const Word& word) {
  u64 fixed = 0;
  u32 position = 0;
  for (auto field = word.rbegin(); field != word.rend(); position += field++->width) {
    if (field->value.kind == Term::Kind::Number) fixed |= static_cast<u64>(field->value.number) << position;
  }
  return fixed;
}

/// `fixed` is the C++ for the bits that do not depend on operands.
std::string concatenate(const Word& word, const std::string& fixed, TermWriter& terms) {
  u32 position = 0;
  std::vector<std::string> parts;
  for (auto field = word.rbegin(); field != word.rend(); position += field++->width) {
    if (field->value.kind == Term::Kind::Number) continue;
    parts.push_back(fmt::format("zeroExtend({}, {}) << {}", terms.expression(field->value), field->width, position));
  }
  parts.push_back(fixed);
  return fmt::format("{}", fmt::join(parts.rbegin(), parts.rend(), " | "));
}

class EncoderWriter {
 public:
  explicit EncoderWriter(const Model& model)
      : model_(model),
        terms_(model, "function.subtarget->features"),
        bigEndian_(model.bigEndian ? fmt::format("has(function.subtarget->features, {})", model.bigEndian) : "false") {}

  std::string write() {
    writeSupport();
    for (const OperandType& type : model_.operandTypes) {
      if (type.kind == OperandType::Kind::Compound) writeOperand(type);
    }
    writeEncode();
    writeChoice();
    Code all = terms_.helpers();
    all.append(code_);
    return sourceFile(model_, "Instruction encodings.", {"support/error.h", "tables.h", "target/subtarget.h"}, all);
  }

 private:
  size_t opcodeCount() const {
    return model_.instructions.size() + std::ranges::count(model_.operations, true, &Operation::ofTarget);
  }

  void writeSupport() {
    code_.array("u16", "kEncodings",
                spellEach(model_.registers, [](const Register& reg) { return std::to_string(reg.encoding); }));
    code_.add("");
    code_.add("static i64 encodeRegister(const Function& function, const Operand& operand) {");
    const auto firstVector = std::ranges::find_if(model_.registers, &Register::perLane);
    if (firstVector != model_.registers.end()) {
      code_.add("// Before allocation, only the bank is known.");
      code_.line("if (!operand.reg && operand.isValue() && function[operand.value()].isPerLane()) return {};",
                 firstVector->encoding);
    }
    code_.add("return kEncodings[operand.reg];");
    code_.add("}");
    code_.add("");
    code_.add("template <u32 size>");
    code_.add("static void storeWord(u8* bytes, u64 word, bool bigEndian) {");
    code_.add("#pragma GCC unroll 8");
    code_.add("for (u32 i = 0; i < size; ++i) bytes[bigEndian ? size - 1 - i : i] = static_cast<u8>(word >> (8 * i));");
    code_.add("}");
    code_.add("");
  }

  template <class Finish>
  void writeForms(const OperandType& type, bool onlyTrailing, Finish&& finish) {
    code_.add("switch (fields[0].form) {");
    for (const Form& form : type.forms) {
      if (onlyTrailing && form.trailing.empty()) continue;
      code_.cite(form.where);
      code_.line("case {}: {{", &form - type.forms.data());
      for (const Parameter& field : form.fields)
        code_.line("const i64 {} = {};", variableName(field.name),
                   encodingOf(*field.type, fmt::format("fields[{}]", field.use)));
      const Word& word = onlyTrailing ? form.trailing : form.bits;
      finish(word, concatenate(word, fmt::format("{:#x}", fixedBits(word)), terms_));
      code_.add("}");
    }
    code_.add(onlyTrailing ? "default: return;" : "default: __builtin_unreachable();");
    code_.add("}");
    code_.add("}");
    code_.add("");
  }

  void writeOperand(const OperandType& type) {
    code_.line("static i64 encode{}(const Function& function, const Operand* fields, i64 resolved) {{", type.name);
    writeForms(type, false, [&](const Word&, const std::string& bits) { code_.line("return {};", bits); });
    if (!type.mayTrail()) return;
    code_.line("static void trail{}(const Function& function, const Operand* fields, i64 resolved, u8* bytes) {{",
               type.name);
    writeForms(type, true, [&](const Word& word, const std::string& bits) {
      code_.line("return storeWord<{}>(bytes, {}, {});", widthOf(word) / 8, bits, bigEndian_);
    });
  }

  static Code encodeParameters(const Instruction& instruction) {
    Code body;
    for (const Parameter& parameter : instruction.parameters)
      body.line("const i64 {} = {};", variableName(parameter.name), encodingOf(*parameter.type, operandOf(parameter)));
    return body;
  }

  /// The constant bits come from a table, so that the members of a family share their code.
  void writeEncode() {
    Cases cases;
    std::vector<std::string> fixed;
    size_t mostWords = 1;
    for (const Instruction& instruction : model_.instructions) {
      mostWords = std::max(mostWords, instruction.words.size());
      const auto spellFixed = [](const Word& word) { return fmt::format("{:#x}", fixedBits(word)); };
      fixed.push_back(fmt::format("{{{}}}", fmt::join(spellEach(instruction.words, spellFixed), ", ")));
      if (!instruction.hasBits()) continue;
      Code body = encodeParameters(instruction);
      u32 offset = 0;
      for (size_t i = 0; const Word& word : instruction.words) {
        body.line("storeWord<{}>(bytes + {}, {}, {});", widthOf(word) / 8, offset,
                  concatenate(word, fmt::format("kFixedBits[index][{}]", i++), terms_), bigEndian_);
        offset += widthOf(word) / 8;
      }
      for (const Parameter& parameter : instruction.parameters) {
        if (parameter.type->mayTrail())
          body.line("trail{}(function, &{}, resolved, bytes + {});", parameter.type->name, operandOf(parameter),
                    offset);
      }
      body.add("return;");
      cases.add(opcodeOf(instruction), instruction.where, body);
    }
    code_.array(fmt::format("std::array<u64, {}>", mostWords), "kFixedBits", fixed);
    code_.add("void encode(const Function& function, const Instr& instr, i64 resolved, u8* bytes) {");
    code_.add("const u32 index = static_cast<u16>(instr.op) - static_cast<u16>(Op::FirstOfTarget);");
    writePredicate();
    cases.writeByOpcode("instr.op", opcodeCount(),
                        "fail(\"'{}' has no encoding\", function.subtarget->target.nameOf(instr.op));", code_);
    code_.add("}");
    code_.add("");
  }

  /// The C++ for what the types of an encoding's operands require.
  std::vector<std::string> operandTests(const Instruction& encoding) const {
    std::vector<std::string> tests;
    for (const Parameter& parameter : encoding.parameters) {
      if (parameter.form) tests.push_back(fmt::format("{}.form == {}", operandOf(parameter), *parameter.form));
    }
    for (const Parameter& parameter : encoding.parameters) {
      const OperandType& type = *parameter.type;
      const std::string operand = operandOf(parameter);
      for (const Form& form : type.forms) {
        if (form.bits.empty()) tests.push_back(fmt::format("{}.form != {}", operand, &form - type.forms.data()));
      }
      if (!parameter.isNarrowed) continue;
      if (parameter.fixed) {
        tests.push_back(fmt::format("{}.reg == {}", operand, registerName(model_, parameter.fixed)));
      } else if (type.kind == OperandType::Kind::Register) {
        tests.push_back(
            fmt::format("registers[{}.reg].isIn({} /* {} */)", operand, type.registerClass->index, type.name));
      } else {
        tests.push_back(
            fmt::format("({0}.isImmediate() ? fits{1}(function.immediate({0})) : canRefer(function, operand_{1}, {0}))",
                        operand, type.name));
      }
    }
    return tests;
  }

  void writeChoice() {
    terms_.useFeatures("features");
    Cases cases;
    const auto holds = [&](const Guard& guard) { return guard ? terms_.expression(*guard) : "true"; };
    for (auto instruction = model_.instructions.begin(); instruction != model_.instructions.end(); ++instruction) {
      if (instruction->encodingCount == 0) continue;
      const auto sharesOperands = [&](u32 i) {
        return instruction[i].condition && operandTests(instruction[i]).empty();
      };
      Code body;
      if (instruction->condition ||
          std::ranges::any_of(std::views::iota(1U, instruction->encodingCount + 1), sharesOperands))
        body = encodeParameters(*instruction);
      body.line("u32 possible = {} ? 1 : 0;", holds(instruction->condition));
      for (u32 i = 1; i <= instruction->encodingCount; ++i) {
        const Instruction& encoding = instruction[i];
        std::vector<std::string> tests = operandTests(encoding);
        tests.insert(tests.begin(), holds(encoding.guard));
        body.line("if ({}) {{", fmt::join(tests, " && "));
        if (encoding.condition && !sharesOperands(i)) body.append(encodeParameters(encoding));
        body.line("if ({}) possible |= 1U << {};", holds(encoding.condition), i);
        body.add("}");
      }
      body.add("return possible;");
      cases.add(opcodeOf(*instruction), instruction->where, body);
    }
    code_.add("u32 encodingsFor(const Function& function, const Instr& instr, FeatureSet features) {");
    code_.add("const RegisterInfo* registers = function.subtarget->target.registers.data();");
    code_.add("const i64 resolved = 0;");
    writePredicate();
    cases.writeByOpcode("function.subtarget->target.unencoded(instr.op)", opcodeCount(), "return 1;", code_);
    code_.add("}");
  }

  void writePredicate() {
    if (model_.predicate)
      code_.line("const i64 cond_ = instr.isPredicated() ? instr.predicate : {};", model_.alwaysPredicate);
  }

  const Model& model_;
  TermWriter terms_;
  std::string bigEndian_;
  Code code_;
};

}  // namespace

std::string writeEncoder(const Model& model) { return EncoderWriter(model).write(); }

}  // namespace cg::gen
