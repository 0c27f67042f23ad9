// Within a block, masks are intervals, and taking the one that ends first fits the most into one register.
#include "lanes/lanes.h"
#include "target/clobbers.h"

namespace cg {

void favourMasks(Function& function) {
  const Target& target = function.subtarget->target;
  const ClassId masks = function.subtarget->classOf(kBool, true);
  const auto favoured =
      std::ranges::find_if(target.lanes.favouredMasks, [&](Reg reg) { return target.registers[reg].isIn(masks); });
  if (favoured == target.lanes.favouredMasks.end()) return;
  const RegisterInfo& wanted = target.registers[*favoured];

  struct Interval {
    u32 start = 0, end = 0;
    const Block* block = nullptr;  ///< Null unless it is a candidate.
    bool isChosen = false;
  };
  const std::span<Interval> intervals = function.arena.array<Interval>(function.values.size());
  const auto isMask = [&](const Operand& operand) {
    return operand.isValue() && function.typeOf(operand.value()) == kBool && function[operand.value()].isPerLane();
  };
  Scratch<u32> conflicts(function.arena);  // Where something else needs the register.
  u32 position = 0;
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      ++position;
      bool readsMask = false;
      for (const Operand& use : instr.uses()) {
        if (!isMask(use)) continue;
        Interval& interval = intervals[use.payload];
        interval.end = position;
        if (interval.block != block || isGeneric(instr.op)) interval.block = nullptr;
        readsMask = true;
      }
      // Only what the vector unit writes is worth it, and what nothing reads only if that completes an instruction.
      const bool isVector = std::ranges::any_of(
          instr.operands(), [&](const Operand& operand) { return operand.reg && target.isPerLane(operand.reg); });
      for (const Operand& def : instr.defs()) {
        if (isMask(def) && isVector && !def.reg) intervals[def.payload] = {position, readsMask ? position : 0, block};
      }
      if (Clobbers(function, instr) || std::ranges::any_of(instr.operands(), [&](const Operand& operand) {
            return target.registers[operand.reg].overlaps(wanted);
          }))
        conflicts.push_back(position);
    }
  }
  // A phi's use comes before its operand's definition in a loop.
  for (const Block* block : function.blocks) {
    for (const Instr& phi : block->phis()) {
      for (const Operand& use : phi.uses()) intervals[use.payload].block = nullptr;
    }
  }

  Scratch<Interval*> candidates(function.arena);
  for (Interval& interval : intervals) {
    const auto conflict = std::ranges::lower_bound(conflicts, interval.start);
    if (interval.block && interval.end != 0 && (conflict == conflicts.end() || *conflict > interval.end))
      candidates.push_back(&interval);
  }
  std::ranges::sort(candidates, {}, [](const Interval* interval) { return std::pair(interval->end, interval->start); });
  for (u32 busyUntil = 0; Interval* interval : candidates) {
    interval->isChosen = interval->start >= busyUntil;
    if (interval->isChosen) busyUntil = interval->end;
  }
  for (const Block* block : function.blocks) {
    for (Instr& instr : *block) {
      for (Operand& operand : instr.operands()) {
        if (!operand.isValue() || !intervals[operand.payload].isChosen) continue;
        operand.kind = Operand::Kind::Register;
        operand.reg = *favoured;
      }
    }
  }
}

}  // namespace cg
