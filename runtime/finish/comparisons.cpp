// Drops a comparison whose outcome is still in the flags.
#include "finish/finish.h"
#include "target/clobbers.h"

namespace cg {
namespace {

/// Live flags rule out the short encodings that set them.
constexpr u32 kFarthestReuse = 8;

bool isComparison(const Target& target, const Instr& instr) {
  return (target.traits(instr.op) & (kWritesState | kReadsState | kReads | kWrites | kEffect)) == kWritesState &&
         instr.defCount == 0 && !instr.isPredicated();
}

bool comparesSame(const Instr& a, const Instr& b) {
  return a.op == b.op && !a.isPredicated() &&
         std::ranges::equal(a.uses(), b.uses(), [](const Operand& x, const Operand& y) {
           return x.reg == y.reg && x.form == y.form && (x.reg || (x.kind == y.kind && x.payload == y.payload));
         });
}

/// Flags reach another block only through a branch that reads them, which is how later passes see that they are live.
Instr* instructionBefore(const Instr& instr) {
  if (instr.previous) return instr.previous;
  const Block& block = *instr.block;
  if (block.predecessors.size() != 1 || block.address) return nullptr;
  Instr* branch = block.predecessors[0]->from->last;
  return branch->isPredicated() ? branch : nullptr;
}

Instr* findEarlier(const Function& function, const Instr& comparison) {
  const Target& target = function.subtarget->target;
  const auto isCompared = [&](const Operand& def) {
    return std::ranges::any_of(comparison.uses(), [&](const Operand& use) {
      return use.reg && target.registers[use.reg].overlaps(target.registers[def.reg]);
    });
  };
  Instr* instr = instructionBefore(comparison);
  for (u32 steps = 0; instr && instr != &comparison && steps < kFarthestReuse;
       ++steps, instr = instructionBefore(*instr)) {
    if (target.traits(instr->op) & kWritesState) return comparesSame(*instr, comparison) ? instr : nullptr;
    const bool isOpaque = isGeneric(instr->op) || (target.traits(instr->op) & (kEffect | kJumps)) == kEffect;
    if (isOpaque || Clobbers(function, *instr) || std::ranges::any_of(instr->defs(), isCompared)) break;
  }
  return nullptr;
}

}  // namespace

void reuseComparisons(Function& function) {
  const Target& target = function.subtarget->target;
  // Without predicates, instructions that say nothing of the flags may yet get encodings that set them.
  if (!target.predicate || !target.predicatesBlocks(function.subtarget->features)) return;
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) {
      if (!isComparison(target, instr) || instr.has(kGlued) || (instr.previous && instr.previous->has(kGlued)))
        continue;
      Instr* earlier = findEarlier(function, instr);
      if (!earlier) continue;
      earlier->flags |= kVolatile;  // So that no later peephole takes it for a branch's own.
      erase(instr);
    }
  }
}

}  // namespace cg
