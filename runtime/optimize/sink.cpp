// Goes backwards, so that an operation follows its users down.
#include "optimize/optimize.h"
#include "target/subtarget.h"

namespace cg {

void sinkOperations(Function& function) {
  constexpr u32 kMostSteps = 16;
  if (function.blocks.size() == 1) return;
  const Target& target = function.subtarget->target;
  // For each value, a block that dominates the uses seen so far. Giving up leaves the entry, which dominates all.
  const std::span<Block*> needed = function.arena.array<Block*>(function.values.size());
  const auto need = [&](const Operand& use, Block* block) {
    Block*& place = needed[use.payload];
    if (!place) place = block;
    for (u32 steps = 0; !place->dominates(block); ++steps)
      place = steps < kMostSteps ? place->dominator : function.blocks[0];
  };
  for (const Block* block : function.blocks) {
    for (const Instr& phi : block->phis()) {
      for (const Edge* edge : block->predecessors) need(phi.use(edge->index), edge->from);
    }
  }

  for (size_t i = function.blocks.size(); i-- > 0;) {
    Block* block = function.blocks[i];
    for (Instr* next = block->last; next && next->op != Op::Phi;) {
      Instr& instr = *next;
      next = instr.previous;
      Block* place = instr.defCount == 1 && (target.traits(instr.op) & ~(kCommutative | kCostly)) == kPure
                         ? needed[instr.result().index]
                         : nullptr;
      // Out of a loop it would keep its operands alive past the loop's own steps.
      if (place && place != block && block->dominates(place) && place->loop == block->loop &&
          place->frequency < 0.9F * block->frequency) {
        erase(instr);
        place->insert(place->afterPhis(), &instr);
      }
      for (const Operand& use : instr.uses()) {
        if (use.isValue() && !function[use.value()].isConstant()) need(use, instr.block);
      }
    }
  }
}

}  // namespace cg
