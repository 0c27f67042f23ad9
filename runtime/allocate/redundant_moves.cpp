// The allocator tracks one register per value. But a register that a value has left often still holds it when the
// value is wanted there again, typically an argument that was moved to safety and is then passed on.
#include "allocate/redundant_moves.h"

#include "target/clobbers.h"

namespace cg {

void removeRedundantMoves(Function& function, const Liveness& liveness) {
  struct Held {
    Reg reg;
    ValueId value;
  };
  constexpr size_t kMostTracked = 8;
  using Contents = std::span<Held>;
  const Target& target = function.subtarget->target;
  const std::span<Contents> atExit = function.arena.array<Contents>(function.blocks.size());
  Scratch<Held> held(function.arena);

  const auto visit = [&](Block& block) {
    held.clear();
    if (block.predecessors.size() == 1)
      std::ranges::copy(atExit[block.predecessors[0]->from->index], std::back_inserter(held));
    for (Instr& instr : block) {
      const bool isMove =
          instr.defCount == 1 && instr.def().isValue() &&
          (instr.op == Op::Copy || instr.op == Op::Reload || liveness[instr.result()].isRematerializable);
      if (!held.empty()) {
        if (isMove && std::ranges::any_of(held, [&](const Held& entry) {
              return entry.reg == instr.def().reg && entry.value == instr.result();
            })) {
          erase(instr);
          continue;
        }
        if (Clobbers(function, instr)) held.clear();
        for (const Operand& def : instr.defs()) {
          std::erase_if(
              held, [&](const Held& entry) { return target.registers[entry.reg].overlaps(target.registers[def.reg]); });
        }
      }
      if ((instr.op != Op::Copy && instr.op != Op::Spill) || !instr.use(0).isValue()) continue;
      if (held.size() == kMostTracked) held.erase(held.begin());
      held.push_back({instr.use(0).reg, instr.input(0)});
    }
    if (!held.empty()) atExit[block.index] = function.arena.copy<Held>(held);
  };
  for (Block* block : function.blocks) visit(*block);
}

}  // namespace cg
