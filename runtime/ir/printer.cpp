// An example of the notation:
//
//   b1:  ; from b0 b1, frequency 32, loop depth 1
//     %4:i32 = phi [0, b0], [%5, b1]
//     %5:i32 = add nsw %4, 1
//     store %5, slot0+8, align 4
//     br %6 -> b1 (96.9%), b2 (3.1%)
//
// `%4(r0)` is a value in a register, `$sp` a bare register, `#3` an immediate, and `{2}` the form of a compound
// operand.
#include "ir/printer.h"

#include <iterator>

#include "support/error.h"
#include "target/subtarget.h"

namespace cg {
namespace {

class Printer {
 public:
  explicit Printer(const Function& function)
      : function_(function), target_(function.subtarget ? &function.subtarget->target : nullptr) {}

  std::string take() { return std::move(text_); }

  void printFunction() {
    write("function @{}", symbolName(function_.symbol.index));
    printSignature(function_.signature);
    write("\n");
    for (u32 i = 0; i < function_.slots.size(); ++i) printSlot(SlotId(i));
    for (size_t i = 0; i < function_.literals.size(); ++i) {
      write("  literal{}: {} bytes, ", i, function_.literals[i].bytes);
      printReference(function_.literals[i].value);
      write("\n");
    }
    for (const auto& [label, symbol] : function_.exportedLabels) {
      write("  label{}: exported as @{}\n", label.index, symbolName(symbol.index));
    }
    for (const Block* block : function_.blocks) printBlock(*block);
  }

  void printInstr(const Instr& instr) {
    for (u32 i = 0; i < instr.defCount; ++i) {
      printResult(instr.def(i));
      text_ += i + 1 < instr.defCount ? ", " : " = ";
    }
    printOp(instr.op);
    if (instr.isPredicated()) printPredicate(instr.predicate);
    printFlags(instr.flags);
    for (u32 i = 0; i < instr.useCount; ++i) {
      text_ += i ? ", " : " ";
      printUse(instr, i);
    }
    if (traits(instr.op) & (kReads | kWrites) || instr.access.alignmentLog2) {
      write("{} align {}", instr.useCount ? "," : "", instr.access.alignment());
    }
    if (instr.access.addressSpace) write(", space {}", instr.access.addressSpace);
  }

 private:
  template <class... Arguments>
  void write(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Arguments>(arguments)...);
  }

  std::string_view symbolName(u32 index) const {
    const Module* module = function_.module;
    return module && index < module->symbols.size() ? module->symbols[SymbolId(index)].name : "?";
  }

  Traits traits(Op op) const {
    if (isGeneric(op)) return genericInfo(op).traits;
    return target_ ? target_->traits(op) : Traits{kPure};
  }

  void printSlot(SlotId id) {
    constexpr std::string_view kKinds[] = {"local", "spill", "incoming", "outgoing", "frame"};
    const Slot& slot = function_.slots[id];
    write("  slot{}: {}, {} bytes, align {}", id.index, kKinds[static_cast<u8>(slot.kind)], slot.size, slot.alignment);
    if (slot.offset) write(", at {}", slot.offset);
    write("\n");
  }

  void printArguments(std::span<const Argument> arguments) {
    for (const Argument& argument : arguments) {
      write("{}{}", &argument == arguments.data() ? "" : ", ", argument.type.name());
      if (argument.extension == Argument::Extension::Zero) write(" zeroext");
      if (argument.extension == Argument::Extension::Sign) write(" signext");
      if (argument.structReturn) write(" sret");
      if (argument.inRegister) write(" inreg");
      if (argument.nest) write(" nest");
      if (argument.byValue) write(" byval {}", argument.byValueBytes);
      if (argument.byValue || argument.alignment != argument.type.bytes()) write(" align {}", argument.alignment);
      if (argument.offset) write(" at {}", argument.offset);
      if (argument.run != 1) write(" run {}", argument.run);
    }
  }

  void printSignature(const Signature& signature) {
    write("(");
    printArguments(signature.arguments);
    write(")");
    if (!signature.results.empty()) write(" -> ");
    printArguments(signature.results);
    if (signature.variadic) write(" variadic");
    if (signature.convention) write(" convention {}", signature.convention);
    if (signature.tail == Signature::Tail::May) write(" tail");
    if (signature.tail == Signature::Tail::Must) write(" musttail");
    if (signature.returnsTwice) write(" returns_twice");
    if (signature.noReturn) write(" noreturn");
    if (signature.cold) write(" cold");
  }

  void printBlock(const Block& block) {
    write("b{}:", block.index);
    const size_t start = text_.size();
    const auto note = [&] { text_ += text_.size() == start ? "  ; " : ", "; };
    if (!block.predecessors.empty()) {
      note();
      write("from");
      for (const Edge* edge : block.predecessors) write(" b{}", edge->from->index);
    }
    if (block.address) note(), write("label{}", block.address.index);
    if (block.frequency != 1) note(), write("frequency {:.3g}", block.frequency);
    if (block.loop) note(), write("loop depth {}", block.loopDepth());
    for (const Instr& instr : block) {
      write("\n  ");
      printInstr(instr);
    }
    if (!block.successors.empty() && !(block.last && traits(block.last->op) & kTerminator)) write("\n ");
    for (u32 i = 0; i < block.successors.size(); ++i) {
      const Edge& edge = *block.successors[i];
      write("{} b{}", i ? "," : " ->", edge.to->index);
      if (edge.probability >= 0 && block.successors.size() > 1) write(" ({:.3g}%)", edge.probability * 100);
    }
    write("\n");
  }

  void printOp(Op op) {
    if (isGeneric(op)) return write("{}", genericInfo(op).name);
    if (target_) return write("{}", target_->nameOf(op));
    write("op{}", static_cast<u16>(op));
  }

  void printPredicate(u8 predicate) {
    if (target_ && target_->predicate && predicate < target_->predicate->spellings.size()) {
      return write(".{}", target_->predicate->spellings[predicate]);
    }
    write(".{}", predicate);
  }

  void printFlags(u8 flags) {
    constexpr std::pair<InstrFlag, std::string_view> kNames[] = {
        {kNoUnsignedWrap, "nuw"}, {kNoSignedWrap, "nsw"},  {kExact, "exact"},
        {kDisjoint, "disjoint"},  {kVolatile, "volatile"}, {kGlued, "glued"},
    };
    for (const auto& [flag, name] : kNames) {
      if (flags & flag) write(" {}", name);
    }
  }

  void printResult(const Operand& result) {
    if (result.early) write("early ");
    printOperand(result);
    if (result.isValue()) {
      const Value& value = function_[result.value()];
      write(":{}", value.type.name());
      if (target_ && value.registerClass != kNoClass) write(":{}", target_->classes[value.registerClass].name);
    }
    if (result.tied) write(" tied {}", u32{result.form});
  }

  void printUse(const Instr& instr, u32 index) {
    const Operand& use = instr.use(index);
    if (use.kind == Operand::Kind::Immediate && printAttribute(instr, index)) return;
    if (use.form) write("{{{}}}", u32{use.form});
    const bool namesEdge = instr.op == Op::Phi && instr.block && index < instr.block->predecessors.size();
    if (namesEdge) write("[");
    printOperand(use);
    if (namesEdge) write(", b{}]", instr.block->predecessors[index]->from->index);
    if (use.isValue() && needsType(instr, index)) write(":{}", function_.typeOf(use.value()).name());
  }

  /// Whether the use is a constant whose type shows nowhere else on the line.
  bool needsType(const Instr& instr, u32 index) const {
    if (!isGeneric(instr.op) || !function_[function_.resolve(instr.input(index))].isNumber()) return false;
    const std::string_view signature = genericInfo(instr.op).signature;
    const std::string_view letters = signature.substr(signature.find(':') + 1);
    if (index >= letters.size()) return false;
    return letters[index] == 'U' || (letters[index] == 'T' && instr.defCount == 0);
  }

  /// Spells out the attributes that are more than numbers, and returns whether this was one.
  bool printAttribute(const Instr& instr, u32 index) {
    const u32 number = instr.use(index).payload;
    const auto spell = [&](std::span<const std::string_view> names) {
      if (index != 0 || number >= names.size()) return false;
      text_ += names[number];
      return true;
    };
    switch (instr.op) {
      case Op::ICmp:
      case Op::LessPair: return spell(kIntPredicateNames);
      case Op::FCmp: return spell(kFloatPredicateNames);
      case Op::AtomicUpdate: return spell(kAtomicKindNames);
      case Op::Reduce:
      case Op::ReduceOrdered: printOp(static_cast<Op>(number)); return true;
      case Op::LifetimeStart:
      case Op::LifetimeEnd: write("slot{}", number); return true;
      case Op::Call:
      case Op::TailCall:
        if (index != 1 || number >= function_.signatures.size()) return false;
        printSignature(function_.signatures[number]);
        return true;
      case Op::InlineAsm:
      case Op::AsmGoto:
        if (index != 0 || number >= function_.statements.size()) return false;
        printStatement(function_.statements[number]);
        return true;
      default: return false;
    }
  }

  void printStatement(const InlineAsm& statement) {
    write("\"");
    for (const char c : statement.text) c == '\n' ? write("\\n") : write("{}", c);
    write("\" \"{}\"", statement.constraints);
    for (const u32 successor : statement.labels) write(" successor{}", successor);
  }

  void printOperand(const Operand& operand) {
    switch (operand.kind) {
      case Operand::Kind::None: return write("_");
      case Operand::Kind::Value:
        printValue(function_.resolve(operand.value()));
        if (operand.reg != kNoReg) write("({})", registerName(operand.reg));
        return;
      case Operand::Kind::Register: return write("${}", registerName(operand.reg));
      case Operand::Kind::Immediate:
      case Operand::Kind::WideImmediate: return write("#{}", function_.immediate(operand));
      case Operand::Kind::Reference: return printReference(function_.references[operand.reference()]);
      case Operand::Kind::Successor: return write("successor{}", operand.payload);
      case Operand::Kind::Tuple: return write("tuple@{}({})", operand.payload, registerName(operand.reg));
      case Operand::Kind::Parked: return printValue(operand.value());
    }
  }

  std::string registerName(Reg reg) const {
    return target_ ? std::string(target_->registers[reg].name) : fmt::format("reg{}", reg);
  }

  void printValue(ValueId id) {
    const Value& value = function_[id];
    switch (value.kind) {
      case Value::Kind::Result: return write("%{}", id.index);
      case Value::Kind::Number: return printNumber(value);
      case Value::Kind::Undefined: return write("undef");
      case Value::Kind::Symbol: write("@{}", symbolName(value.base())); break;
      case Value::Kind::Slot: write("slot{}", value.base()); break;
      case Value::Kind::Label: write("label{}", value.base()); break;
    }
    if (value.offset()) write("{:+}", value.offset());
  }

  void printNumber(const Value& value) {
    if (value.type == kBool) return write("{}", value.bits != 0);
    if (value.type.isFloat()) return write("{:#x}", zeroExtend(value.bits, value.type.bits()));
    write("{}", value.bits);
  }

  void printReference(const Reference& reference) {
    if (reference.modifier) {
      target_ ? write("{}(", target_->object.modifiers[reference.modifier].name)
              : write("modifier{}(", reference.modifier);
    }
    switch (reference.base) {
      case Reference::Base::None: write("&0"); break;
      case Reference::Base::Symbol: write("&@{}", symbolName(reference.index)); break;
      case Reference::Base::Label: write("&label{}", reference.index); break;
      case Reference::Base::Slot: write("&slot{}", reference.index); break;
      case Reference::Base::Literal: write("&literal{}", reference.index); break;
      case Reference::Base::Successor: write("&successor{}", reference.index); break;
    }
    if (reference.modifier) write(")");
    if (reference.addend) write("{:+}", reference.addend);
    if (reference.anchor) write("-label{}", reference.anchor.index);
  }

  const Function& function_;
  const Target* target_;
  std::string text_;
};

}  // namespace

std::string print(const Function& function) {
  Printer printer(function);
  printer.printFunction();
  return printer.take();
}

std::string print(const Function& function, const Instr& instr) {
  Printer printer(function);
  printer.printInstr(instr);
  return printer.take();
}

}  // namespace cg
