#include "ir/dead_code.h"

#include "target/subtarget.h"

namespace cg {

// Going backwards meets each use before its definition, but for a phi's operand along a back edge. So an instruction
// that looks dead is only set aside, and a use that turns up later revives it.
void removeDeadCode(Function& function) {
  constexpr u8 kSetAside = 0x80;
  const Target& target = function.subtarget->target;
  for (Value& value : function.values) value.uses = 0;
  ArenaList<Instr*> setAside;
  ArenaList<Instr*> revived;

  const auto countUses = [&](Instr& instr) {
    for (Operand& use : instr.uses()) {
      if (!use.isValue()) continue;
      use.payload = function.resolve(use.value()).index;
      Value& value = function[use.value()];
      if (value.uses++ > 0 || value.isConstant() || !(value.definition->flags & kSetAside)) continue;
      value.definition->flags &= ~kSetAside;
      revived.push(function.arena, value.definition);
    }
  };

  for (size_t i = function.blocks.size(); i-- > 0;) {
    for (Instr* instr = function.blocks[i]->last; instr; instr = instr->previous) {
      const auto isUsed = [&](const Operand& def) { return !def.isValue() || function[def.value()].uses > 0; };
      if (std::ranges::any_of(instr->defs(), isUsed) || hasEffects(*instr, target.traits(instr->op))) {
        countUses(*instr);
      } else {
        instr->flags |= kSetAside;
        setAside.push(function.arena, instr);
      }
    }
  }
  while (!revived.empty()) {
    Instr* instr = revived.back();
    revived.truncate(revived.size() - 1);
    countUses(*instr);
  }
  for (Instr* instr : setAside) {
    if (instr->flags & kSetAside) erase(*instr);
  }
}

void removeDeadValues(Function& function) {
  removeDeadCode(function);
  if (function.subtarget->target.hasLanes && function.debugDetail != DebugDetail::Variables) function.renumberValues();
}

}  // namespace cg
