#include "emit/code_printer.h"

#include "emit/encoder.h"
#include "support/error.h"

namespace cg {

void CodePrinter::print(const Function& function, u32 number) {
  function_ = &function;
  marker_.start(function);
  labelPrefix_.clear();
  labelPrefix_ << names_.labelPrefix() << number << '_';
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      const bool isContent =
          !isGeneric(instr.op) || instr.op == Op::Data || (instr.op == Op::Text && instr.attribute(0) != 0);
      unfinished_ = isContent ? marker_.note(instr, text_.view().size()) : nullptr;
      isGeneric(instr.op) ? printDirective(instr) : printInstruction(instr);
      text_ << '\n';
    }
  }
  if (needsFiller(function)) text_ << "\t.zero\t" << function.subtarget->mode->alignment << '\n';
  for (const Function::ExportedLabel& exported : function.exportedLabels) {
    text_ << "\t.set\t" << names_[exported.symbol] << ", ";
    printLabel(exported.label);
    text_ << '\n';
  }
}

void CodePrinter::printDirective(const Instr& instr) {
  if (instr.op == Op::Label) {
    printLabel(LabelId(function_->references[instr.use(0).reference()].index));
    text_ << ':';
  } else if (instr.op == Op::Align) {
    text_ << "\t.p2align\t" << floorLog2(instr.attribute(0)) << ", 0";
  } else if (instr.op == Op::Data) {
    printDataDirective(instr);
    printOperand({.kind = OperandType::Kind::Immediate}, instr.use(1));
  } else if (instr.op == Op::Text) {
    text_ << function_->statements[instr.attribute(1)].text;
    for (const Operand& symbol : instr.uses().subspan(2)) used_[function_->references[symbol.reference()].index] = true;
  } else {
    fail("internal error: '{}' has no syntax", target_.nameOf(instr.op));
  }
}

void CodePrinter::printDataDirective(const Instr& data) {
  const u8 modifier = data.use(1).isReference() ? function_->references[data.use(1).reference()].modifier : 0;
  if (target_.platform && modifier != 0) {
    for (const PlatformRelocation& relocation : target_.platform->relocations) {
      if (relocation.modifier != modifier || relocation.directive.empty()) continue;
      text_ << '\t' << relocation.directive << '\t';
      return;
    }
  }
  text_ << dataDirective(data.attribute(0));
}

void CodePrinter::printInstruction(const Instr& instr) {
  const InstrInfo& info = target_.info(instr.op);
  if (!(info.traits & kMachine) || (info.traits & kPseudo)) fail("internal error: '{}' has no syntax", info.name);
  text_ << '\t';
  printSyntax(instr, info.syntax, info.parameters, 0);
}

void CodePrinter::printSyntax(const Instr& instr, std::span<const SyntaxPiece> syntax,
                              std::span<const Parameter> parameters, u32 firstUse) {
  for (const SyntaxPiece& piece : syntax) {
    text_ << piece.text;
    if (piece.parameter == SyntaxPiece::kNothing || piece.parameter == SyntaxPiece::kOptional) continue;
    if (piece.parameter == SyntaxPiece::kPredicate) {
      text_ << target_.predicate->spellings[instr.isPredicated() ? instr.predicate : target_.alwaysPredicate];
      continue;
    }
    const Parameter& parameter = parameters[piece.parameter];
    const u32 use = firstUse + parameter.index;
    if (parameter.type->kind == OperandType::Kind::Compound) {
      const Form& form = parameter.type->forms[instr.use(use).form];
      printSyntax(instr, form.syntax, form.fields, use);
    } else {
      printOperand(*parameter.type, parameter.isResult ? instr.def(parameter.index) : instr.use(use));
    }
  }
}

void CodePrinter::printOperand(const OperandType& type, Operand operand) {
  if (operand.isReference() && unfinished_) {
    unfinished_->hole = text_.view().size();
  } else if (operand.isReference()) {
    if (type.notation == OperandType::Notation::Term) text_ << "+ ";
    printReference(function_->references[operand.reference()], !type.relative);
  } else if (type.kind == OperandType::Kind::Register) {
    text_ << registerName(target_, type.registerClass, operand.reg);
  } else if (type.kind == OperandType::Kind::Enumeration) {
    text_ << type.spellings[function_->immediate(operand)];
  } else {
    printImmediate(type, function_->immediate(operand));
  }
}

void CodePrinter::printImmediate(const OperandType& type, i64 value) {
  switch (type.notation) {
    case OperandType::Notation::Decimal: text_ << value; break;
    case OperandType::Notation::Unsigned32: text_ << static_cast<u32>(value); break;
    case OperandType::Notation::Float32:
      text_ << fmt::format("{:#}", std::bit_cast<float>(static_cast<u32>(value)));
      break;
    case OperandType::Notation::Float64: text_ << fmt::format("{:#}", std::bit_cast<double>(value)); break;
    case OperandType::Notation::Term: text_ << (value < 0 ? "- " : "+ ") << std::abs(value); break;
    case OperandType::Notation::Steps: text_ << (value < 0 ? "" : "+") << value / i64{type.multiple}; break;
    case OperandType::Notation::RegisterList:
      for (u64 mask = value; mask != 0; mask &= mask - 1) {
        text_ << target_.registers[target_.registerWithEncoding(type.registerClass, std::countr_zero(mask))].name;
        if (!std::has_single_bit(mask)) text_ << ", ";
      }
      break;
  }
}

void CodePrinter::printReference(const Reference& reference, bool isAbsolute) {
  if (reference.base == Reference::Base::None && !reference.anchor) {
    text_ << reference.addend;
    return;
  }
  static constexpr Modifier kPlain = {};
  const Modifier& modifier = reference.modifier ? target_.object.modifiers[reference.modifier] : kPlain;
  const bool parenthesize =
      modifier.step > 1 || (!modifier.prefix.empty() && (reference.addend != 0 || reference.anchor));
  text_ << modifier.prefix << (parenthesize ? "(" : "");
  if (reference.base == Reference::Base::Label && isAbsolute && !target_.object.labelTables.empty()) {
    text_ << tableName(tables_.size());
    tables_.emplace_back(reference.index);
  } else if (reference.base == Reference::Base::Label) {
    printLabel(LabelId(reference.index));
  } else if (reference.base == Reference::Base::Symbol) {
    used_[reference.index] = true;
    text_ << names_[nameInCode_[SymbolId(reference.index)]];
  } else {
    fail("internal error: a reference in finished code is to neither a symbol nor a label");
  }
  text_ << modifier.suffix;
  printAddend(text_, reference.addend);
  if (reference.anchor) {
    text_ << (modifier.relative ? "-(" : "-");
    printLabel(reference.anchor);
    if (modifier.relative) text_ << "-.)";
  }
  if (parenthesize) text_ << ')';
  if (modifier.step > 1) text_ << '/' << +modifier.step;
}

std::string CodePrinter::tableName(size_t index) const { return fmt::format("table{}{}", labelPrefix_.view(), index); }

void CodePrinter::printLabelTables(std::string_view codeSection) {
  const u32 bytes = target_.pointerBits / 8;
  for (size_t i = 0; i < tables_.size(); ++i) {
    text_ << "\t.pushsection\t" << target_.object.labelTables << ",\"\",%progbits\n\t.p2align\t" << floorLog2(bytes)
          << '\n';
    const std::string name = tableName(i);
    text_ << "\t.type\t" << name << ",%object\n\t.size\t" << name << ", " << bytes << '\n'
          << name << ":\n"
          << dataDirective(bytes);
    printLabel(tables_[i]);
    text_ << '-';
    printName(text_, codeSection);
    text_ << "\n\t.popsection\n";
  }
  tables_.clear();
}

void CodePrinter::printLabel(LabelId label) { text_ << labelPrefix_.view() << label.index; }

}  // namespace cg
