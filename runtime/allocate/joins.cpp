// A pseudo-instruction that joins registers into a wider one, or takes one apart, expands to copies. These hints place
// the values so that there is nothing to copy.
#include "allocate/allocator.h"

namespace cg {

void Allocator::noteJoin(const Instr& instr, std::span<const Distance> nextUses) {
  if (!(target_.traits(instr.op) & kPseudo) || instr.defCount != 1 || instr.def().tied || instr.useCount > 2) return;
  const ClassId whole = classOf(instr.result());
  const auto isHalf = [&](const Operand& use) {
    return use.isValue() && registers_.bankOf(classOf(use.value())) == registers_.bankOf(whole) &&
           2 * registers_.unitsIn(classOf(use.value())) == registers_.unitsIn(whole);
  };
  if (!std::ranges::all_of(instr.uses(), isHalf)) return;
  for (u32 i = 0; i < instr.useCount; ++i) {
    if (nextUses[i] == kNever) joins_[instr.input(i).index] = &instr;
  }
}

/// The first half to be placed chooses a register for the whole, and leaves that as a hint.
Reg Allocator::placeInJoin(ValueId value) {
  const Instr* join = joins_[value.index];
  if (!join) return kNoReg;
  const ValueId whole = join->result();
  const u32 units = registers_.unitsIn(classOf(value));
  const u32 index = join->input(0) == value ? 0 : 1;
  Reg& planned = state(whole).fixedHint;
  if (!planned && join->useCount == 2) {
    const ValueState& other = state(join->input(1 - index));
    if (const Reg reg = other.reg ? other.reg : other.fixedHint)
      planned = target_.registerAt(classOf(whole), registers_[reg].firstUnit - (1 - index) * units);
  }
  if (!planned) planned = placeInJoin(whole);
  if (!planned) planned = findFree(whole, nullptr);
  return planned ? target_.registerAt(classOf(value), registers_[planned].firstUnit + index * units) : kNoReg;
}

/// Where result `index` lies if the results fill the registers from the first operand's on.
Reg Allocator::placeOverOperand(const Instr& instr, u32 index, Reg otherwise) {
  if (!(target_.traits(instr.op) & kPseudo) || instr.useCount == 0 || !instr.use(0).isValue()) return otherwise;
  const RegisterInfo& source = registers_[instr.use(0).reg];
  const ClassId id = classOf(instr.def(index).value());
  const u32 units = registers_.unitsIn(id);
  if (source.bank != registers_.bankOf(id) || source.unitCount == units) return otherwise;
  const Reg part = target_.registerAt(id, source.firstUnit + index * units);
  // A part that is only going to be joined again stays, and the new whole forms around it.
  const Instr* join = joins_[instr.def(index).payload];
  if (join && part && source.unitCount > units && !state(join->result()).fixedHint) {
    const u32 before = join->input(0) == instr.def(index).value() ? 0 : units;
    state(join->result()).fixedHint = target_.registerAt(classOf(join->result()), registers_[part].firstUnit - before);
  }
  return part;
}

}  // namespace cg
