#include "allocate/renaming.h"

#include "target/clobbers.h"

namespace cg {

Renaming::Renaming(Function& function) : function_(function), target_(function.subtarget->target) {
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      // Assembly may need a short register for an operand, whichever it is.
      if (instr.op == Op::InlineAsm || instr.op == Op::AsmGoto) pinned_ = ~UnitSet();
      if (const Clobbers clobbers(function, instr); clobbers) pinned_ |= clobbers.units();
      for (const Operand& operand : instr.operands()) {
        if (operand.reg) target_.addUnits(pinned_, operand.reg);
      }
    }
  }
}

void Renaming::apply() {
  const Registers registers(function_);
  const std::span<u32> mentions = function_.arena.array<u32>(target_.registers.size());
  for (const Block* block : function_.blocks) {
    for (const Instr& instr : *block) {
      // A copy is short with any register.
      const u32 weight = instr.op == Op::Copy || instr.op == Op::Phi ? 0 : 1;
      for (const Operand& operand : instr.operands())
        mentions[operand.reg] = std::max(mentions[operand.reg], 1U) + weight;
    }
  }

  // Only registers that are in use take part, so the prologue saves the same ones.
  Scratch<Reg> names(function_.arena);
  const Reg anyShort = target_.classes[function_.subtarget->mode->shortRegisters].registers.front();
  for (const Reg reg : target_.classes[registers[anyShort].home].registers) {
    if (mentions[reg] > 0 && !target_.anyUnitIn(pinned_, reg) && !registers.isReserved(reg)) names.push_back(reg);
  }
  if (std::ranges::none_of(names, [&](Reg reg) { return registers.isLong(reg); })) return;
  Scratch<Reg> parts(names.begin(), names.end(), function_.arena);
  std::ranges::sort(names, {}, [&](Reg reg) { return std::pair(registers.isLong(reg), reg); });
  std::ranges::sort(parts, {}, [&](Reg reg) { return std::pair(~mentions[reg], reg); });

  const std::span<Reg> renamed = function_.arena.array<Reg>(target_.registers.size());
  for (size_t i = 0; i < parts.size(); ++i) renamed[parts[i]] = names[i];
  for (Block* block : function_.blocks) {
    for (Instr& instr : *block) {
      for (Operand& operand : instr.operands()) {
        if (renamed[operand.reg]) operand.reg = renamed[operand.reg];
      }
    }
  }
}

}  // namespace cg
