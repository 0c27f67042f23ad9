#include "emit/dwarf/listing.h"

namespace cg::dwarf {

Listing::Listing(const Function& listed, Arena& arena)
    : function(listed), target(listed.subtarget->target), steps(arena), prologueLeft_(listed.prologue.size()) {
  const std::span<const AllocatedBlock*> allocated = arena.array<const AllocatedBlock*>(function.blocks.size());
  for (const AllocatedBlock& known : function.source.allocated) {
    const u32 index = known.block->index;
    if (index < allocated.size() && function.blocks[index] == known.block) allocated[index] = &known;
  }
  size_t count = function.blocks.size();
  for (const Block* block : function.blocks) {
    for (const Instr* instr = block->first; instr; instr = instr->next) ++count;
  }
  steps.reserve(count);

  for (const Block* block : function.blocks) {
    block_ = allocated[block->index];
    last_ = steps.emplace_back(Step{.block = block_, .offset = size});
    for (const Instr& instr : *block) {
      isGeneric(instr.op) ? addDirective(instr) : addCode(instr, target.bytesOf(instr));
      if (!isWhole) return;
    }
  }
}

void Listing::addDirective(const Instr& instr) {
  if (instr.op == Op::Align) {
    size = alignUp(size, instr.attribute(0));
  } else if (instr.op == Op::Label) {
    steps.push_back({.instr = &instr, .offset = size, .role = Step::Role::Label});
  } else if (instr.op == Op::Text && static_cast<u32>(instr.attribute(1)) == function.source.firstPaddedStatement) {
    isWhole = false;
  } else if (instr.has(kVolatile)) {
    if (instr.attribute(0) > 0) addCode(instr, instr.attribute(0));
  } else if (instr.op == Op::Data) {
    size = steps
               .emplace_back(
                   Step{&instr, nullptr, nullptr, size, static_cast<u32>(instr.attribute(0)), 0, 0, Step::Role::Data})
               .end();
  }
}

void Listing::addCode(const Instr& instr, u32 bytes) {
  Step step = {&instr, nullptr, nullptr, size, bytes, last_.location, 0, Step::Role::Body, last_.standing};
  size = step.end();
  if (instr.location) {
    const SourcePoint& own = function.source.points[instr.location - 1];
    if (own.original && (own.original->op == Op::InlineAsm || own.original->op == Op::AsmGoto))
      step.role = Step::Role::Assembly;
    if (own.isExit) step.role = Step::Role::Exit;
    step.location = instr.location;
    step.original = own.original;
    // Only merging makes blocks after allocation.
    step.standing = !block_ || !own.home      ? Step::Standing::Shared
                    : own.home == instr.block ? Step::Standing::Home
                                              : Step::Standing::Moved;
  }
  if (prologueLeft_ > 0) {
    step.role = Step::Role::Prologue;
    if (!instr.has(kGlued)) --prologueLeft_;
  }
  if (step.role != Step::Role::Assembly) {
    step.traits = target.traits(instr.op);
  } else if (Step& before = steps.back(); before.role == Step::Role::Assembly && before.location == step.location) {
    before.bytes += bytes;
    return;
  }
  last_ = steps.emplace_back(step);
}

LabelId Listing::labelOf(const Step& step) const {
  if (step.isCode() && !(step.traits & kJumps)) return {};
  for (const Operand& use : step.instr->uses()) {
    if (!use.isReference()) continue;
    const Reference& reference = function.references[use.reference()];
    if (reference.base == Reference::Base::Label) return LabelId(reference.index);
  }
  return {};
}

}  // namespace cg::dwarf
