// Turns the constraints of an inline assembly statement into operands that the allocator understands.
#include <charconv>
#include <optional>

#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {
namespace {

/// One entry of LLVM's constraint string, such as "=&r", "*m", "0", "{r4}" or "~{memory}".
struct Constraint {
  std::string_view text;
  bool isOutput = false, isClobber = false, isLabel = false, isIndirect = false, isEarly = false;
  std::string_view codes;  ///< Of the first alternative.

  explicit Constraint(std::string_view entry) : text(entry) {
    const size_t start = std::min(entry.find_first_not_of("=~!*&%"), entry.size());
    const auto has = [&](char mark) { return entry.substr(0, start).find(mark) != std::string_view::npos; };
    isOutput = has('=');
    isClobber = has('~');
    isLabel = has('!');
    isIndirect = has('*');
    isEarly = has('&');
    codes = entry.substr(start, entry.find('|') - start);
  }

  bool allows(std::string_view letters) const {
    return !namesRegister() && codes.find_first_of(letters) != std::string_view::npos;
  }
  bool namesRegister() const { return codes.starts_with('{') && codes.ends_with('}'); }
  /// `kNoReg` for "memory", "cc" and the like, which hold nothing from one operation to the next.
  Reg namedRegister(const Target& target) const {
    return namesRegister() ? target.findRegister(codes.substr(1, codes.size() - 2)) : kNoReg;
  }
  bool allowsMemory() const { return allows("moQVUg<>X"); }
  std::optional<u32> tiedOutput() const {
    u32 index = 0;
    return std::from_chars(codes.begin(), codes.end(), index).ec == std::errc() ? std::optional(index) : std::nullopt;
  }
};

/// How a value travels to or from the statement in registers.
struct Binding {
  ClassId registerClass = kNoClass;
  Reg fixed = kNoReg;
  Type part;
  u32 count = 0;
};

/// The type of a class that can carry a value: its own if the class holds it, and otherwise the class's first.
Binding bindTo(const Subtarget& subtarget, ClassId id, Type type, Reg fixed = kNoReg) {
  const std::span<const Type> types = subtarget.target.classes[id].types;
  const Type part = type != kBool && std::ranges::count(types, type) > 0 ? type : types.front();
  return {id, fixed, part, (type.totalBits() + part.totalBits() - 1) / part.totalBits()};
}

/// A class of tuples holds no legal type, so the parts of the value are pinned to a tuple that is still free.
void pinToTuple(const Target& target, const RegisterClass& tuples, Binding& binding, UnitSet& taken) {
  const auto tuple = std::ranges::find_if(tuples.registers, [&](Reg reg) { return !target.anyUnitIn(taken, reg); });
  if (tuple == tuples.registers.end()) return;
  target.addUnits(taken, *tuple);
  for (const Reg reg : target.classes[binding.registerClass].registers) {
    if (target.registers[reg].firstUnit == target.registers[*tuple].firstUnit) binding.fixed = reg;
  }
}

/// No class if the constraint allows no register.
Binding findBinding(const Subtarget& subtarget, const Constraint& constraint, Type type, UnitSet& taken) {
  const Target& target = subtarget.target;
  if (constraint.namesRegister()) {
    const Reg reg = constraint.namedRegister(target);
    if (target.registers[reg].home == kNoClass) fail("the constraint '{}' names no register", constraint.text);
    return bindTo(subtarget, target.registers[reg].home, type, reg);
  }
  Binding best;
  for (const AsmConstraint& candidate : target.constraints) {
    if (candidate.registerClass == kNoClass || !(constraint.allows(candidate.code) || constraint.allows("gXp")) ||
        !candidate.applies(subtarget.features))
      continue;
    const Binding binding = bindTo(subtarget, candidate.registerClass, type);
    const auto isExact = [&](const Binding& b) { return b.part.totalBits() == type.totalBits(); };
    if (best.count > 0 && (!isExact(binding) || isExact(best) || best.fixed)) continue;
    if (best.count > 1 && !subtarget.isLegal(binding.part)) {
      pinToTuple(target, target.classes[binding.registerClass], best, taken);
    } else {
      best = binding;
    }
  }
  return best;
}

bool acceptsConstant(const Subtarget& subtarget, const Constraint& constraint, const Value& value) {
  if (constraint.allows("iXg") || constraint.allows(value.isNumber() ? "nEF" : "s")) return true;
  return value.isNumber() && std::ranges::any_of(subtarget.target.constraints, [&](const AsmConstraint& candidate) {
           return candidate.immediate && constraint.allows(candidate.code) && candidate.applies(subtarget.features) &&
                  candidate.immediate->fits(value.bits);
         });
}

/// Part `index` of a value that starts in a named register goes in the register so many after it.
Reg registerOfPart(const Target& target, const Binding& binding, u32 index) {
  if (!binding.fixed) return kNoReg;
  const Reg reg = target.registerWithEncoding(binding.registerClass, target.registers[binding.fixed].encoding + index);
  if (!reg) fail("a value does not fit in the registers from '{}' on", target.registers[binding.fixed].name);
  return reg;
}

}  // namespace

void Legalizer::lowerInlineAsm(Instr& statement) {
  InlineAsm& details = function().statements[statement.attribute(0)];
  if (details.text.find_first_not_of(" \t\n") == std::string_view::npos) details.text = {};
  auto* clobbers = function().arena.make<UnitSet>();
  details.clobbers = clobbers;
  const std::string_view constraints = details.constraints;

  struct Output {
    Binding binding;
    u32 firstDef = 0;
    ValueId result;
    ValueId memory;  ///< For an output in memory.
  };
  Scratch<Output> outputs(function().arena);
  Scratch<Operand> defs(function().arena);
  Scratch<Operand> uses({statement.use(0)}, function().arena);
  Scratch<InlineAsm::Argument> arguments(function().arena);
  UnitSet taken = subtarget().reserved;
  taken |= subtarget().withheld;
  target().addUnits(taken, subtarget().mode->framePointer);
  for (const auto piece : std::views::split(constraints, ',')) {
    const Reg reg = Constraint(std::string_view(piece.begin(), piece.end())).namedRegister(target());
    target().addUnits(taken, reg);
  }
  u32 nextLabel = 0;
  u32 nextResult = 0;
  u32 nextArgument = 1;
  const auto usePart = [&](ValueId value, const Binding& binding, u32 index) {
    const Type whole = Type::integer(binding.count * binding.part.totalBits());
    if (binding.count > 1) value = binary(Op::LShr, reinterpret(value, whole), i64{index} * binding.part.totalBits());
    const ValueId part = typeOf(value) == binding.part ? value : reinterpret(value, binding.part);
    if (!target().hasLanes) constrain(part, target().classes[binding.registerClass].allocatedAs);
    uses.push_back(Operand::of(part, registerOfPart(target(), binding, index)));
  };

  const auto useMemory = [&](ValueId address, InlineAsm::Argument& argument) {
    argument.registerClass = subtarget().classOf(typeOf(address));
    argument.isMemory = true;
    uses.push_back(Operand::of(address));
  };

  for (const auto piece : std::views::split(constraints, ',')) {
    const Constraint constraint(std::string_view(piece.begin(), piece.end()));
    if (constraint.isClobber) {
      target().addUnits(*clobbers, constraint.namedRegister(target()));
      continue;
    }
    InlineAsm::Argument& argument = arguments.emplace_back(InlineAsm::Argument{static_cast<u32>(uses.size())});
    if (constraint.isLabel) {
      if (nextLabel == details.labels.size()) fail("the constraint '{}' has no label", constraint.text);
      uses.push_back(Operand::successor(details.labels[nextLabel++]));
      continue;
    }
    const bool isResult = constraint.isOutput && !constraint.isIndirect;
    if (isResult ? nextResult == statement.defCount : nextArgument == statement.useCount)
      fail("the constraint '{}' has no operand", constraint.text);
    const ValueId value = isResult ? statement.def(nextResult++).value() : statement.input(nextArgument++);
    if (constraint.isOutput) outputs.emplace_back();
    if (constraint.isIndirect) {
      if (!constraint.allowsMemory()) fail("the constraint '{}' is not supported", constraint.text);
      if (constraint.isOutput) outputs.back().memory = value;
      useMemory(value, argument);
      continue;
    }

    if (const std::optional<u32> tied = constraint.tiedOutput()) {
      if (*tied >= outputs.size()) fail("the constraint '{}' names no output", constraint.text);
      const Output& output = outputs[*tied];
      argument = arguments[*tied];
      if (output.memory) store(value, {output.memory}, 0);
      for (u32 i = 0; i < output.binding.count; ++i) {
        Operand& def = defs[output.firstDef + i];
        if (uses.size() >= Operand::kMostForms) fail("the statement has too many operands");
        def.tied = def.reg == kNoReg;
        def.early &= def.tied;
        def.form = def.tied ? uses.size() : 0;
        usePart(value, output.binding, i);
      }
      continue;
    }
    const bool isOffsetSymbol = opOf(value) == Op::Add && kindOf(definition(value).input(0)) == Value::Kind::Symbol &&
                                kindOf(definition(value).input(1)) == Value::Kind::Number;
    const ValueId constant = isOffsetSymbol ? definition(value).input(0) : value;
    if (!isResult && kindOf(constant) != Value::Kind::Result && kindOf(constant) != Value::Kind::Slot &&
        acceptsConstant(subtarget(), constraint, function()[constant])) {
      uses.push_back(
          kindOf(value) == Value::Kind::Number
              ? operand(bits(value))
              : operand(offsetBy(referenceTo(constant), isOffsetSymbol ? bits(definition(value).input(1)) : 0)));
      continue;
    }
    const Binding binding = findBinding(subtarget(), constraint, typeOf(value), taken);
    if (binding.count == 0) {
      if (!constraint.allowsMemory()) fail("an operand does not meet the constraint '{}'", constraint.text);
      const ValueId memory = temporary(typeOf(value).bytes());
      useMemory(memory, argument);
      isResult ? void(outputs.back() = {.result = value, .memory = memory}) : store(value, {memory}, 0);
      continue;
    }
    argument = {static_cast<u32>(isResult ? defs.size() : uses.size()), binding.count, binding.registerClass, isResult};
    if (isResult) outputs.back() = {binding, static_cast<u32>(defs.size()), value};
    for (u32 i = 0; i < binding.count; ++i) {
      if (!isResult) {
        usePart(value, binding, i);
        continue;
      }
      Operand& def =
          defs.emplace_back(Operand::of(function().newValue(binding.part), registerOfPart(target(), binding, i)));
      def.early = constraint.isEarly;
      constrain(def.value(), target().classes[binding.registerClass].allocatedAs);
    }
  }
  if (nextResult != statement.defCount) fail("a result of inline assembly has no constraint");

  details.arguments = function().arena.copy<InlineAsm::Argument>(arguments);
  const Instr& lowered = insertWith(statement.op, defs, uses);
  for (const Output& output : outputs) {
    if (!output.result) continue;
    const Type type = typeOf(output.result);
    const u32 partBits = output.binding.part.totalBits();
    ValueId value = output.memory ? load(type, {output.memory}, 0) : defs[output.firstDef].value();
    for (u32 i = 1; i < output.binding.count; ++i) {
      const Type whole = Type::integer((i + 1) * partBits);
      const ValueId high = binary(Op::Shl, reinterpret(defs[output.firstDef + i].value(), whole), i64{i} * partBits);
      value = binary(Op::Or, unary(Op::ZExt, whole, reinterpret(value, Type::integer(i * partBits))), high);
    }
    function().replace(output.result, typeOf(value) == type ? value : reinterpret(value, type));
  }
  // Nothing can follow a terminator. A wrapper that gives an illegal type need not, as its users look through it.
  while (statement.op == Op::AsmGoto && lowered.next != &statement) {
    Instr& wrapper = *lowered.next;
    if (wrapper.defCount != 1 || subtarget().isLegal(typeOf(wrapper.result())))
      fail("an output of 'asm goto' that needs converting is not supported");
    erase(wrapper);
    wrapper.block = statement.block;
  }
  remove();
}

}  // namespace cg
