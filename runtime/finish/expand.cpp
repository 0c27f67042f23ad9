#include "finish/expander.h"
#include "finish/finish.h"
#include "ir/printer.h"
#include "support/error.h"

namespace cg {

/// Returns false for the operations that need a rule.
bool Expander::expandGeneric(Instr& instr) {
  moveTo(instr);
  switch (instr.op) {
    case Op::Jump:
    case Op::Unreachable:
    case Op::Label:
    case Op::Align:
    case Op::Data: return true;
    case Op::Wait: return !expandsWaits_;
    case Op::Copy: return instr.def().reg == instr.use(0).reg && remove();
    case Op::ReadRegister: emit(Op::Copy, 1, {instr.def(), Operand::physical(instr.attribute(0))}); return remove();
    case Op::WriteRegister: emit(Op::Copy, 1, {Operand::physical(instr.attribute(1)), instr.use(0)}); return remove();
    case Op::AsmGoto:
      instr.op = Op::InlineAsm;
      instr.block->append(function().create(Op::Jump, 0, 0));
      instr.next->location = instr.location;
      [[fallthrough]];
    case Op::InlineAsm: return !function().statements[instr.attribute(0)].text.empty() || remove();
    case Op::Table: {
      // The entries are the operands that the jump has kept since selection.
      const std::span<const Operand> entries = outermost_->uses().subspan(target().info(outermost_->op).useCount);
      Instr* table = function().create(Op::Table, 0, instr.useCount + entries.size());
      std::ranges::copy(entries, std::ranges::copy(instr.uses(), table->uses().begin()).out);
      insert(table);
      return remove();
    }
    default: return false;
  }
}

void Expander::expand(Instr& instr) {
  if ((target().traits(instr.op) & (kMachine | kPseudo)) == kMachine) {
    if (function().isEncoded) chooseEncoding(function(), instr);
    return;
  }
  const bool isOutermost = !outermost_;
  if (isOutermost) outermost_ = &instr;
  Block* block = instr.block;
  Instr* before = instr.previous;
  const Instr* after = instr.next;
  if (!expandGeneric(instr) && !target().expand(*this, instr))
    fail("{} has no rule to expand `{}`", target().name, print(function(), instr));
  if (outermost_->op == Op::CheckStack && (instr.op == Op::Save || instr.op == Op::Restore)) {
    const FrameStep registers = {FrameStep::Kind::Save, static_cast<ClassId>(instr.attribute(0)),
                                 static_cast<u64>(immediate(instr.use(1)))};
    function().briefSaves.push_back({after->previous, registers, instr.op == Op::Restore});
  }
  if (!isOutermost) return;
  outermost_ = nullptr;
  for (Instr* made = before ? before->next : block->first; made != after && made->next != after; made = made->next)
    made->flags |= kGlued;
}

void expandPseudos(Function& function) {
  Expander expander(function);
  for (Block* block : function.blocks) {
    if (block->endsInCall()) {
      block->append(function.create(Op::Jump, 0, 0));
      block->last->location = block->last->previous->location;
    }
    for (Instr& instr : *block) expander.expand(instr);
  }
}

void applyPeepholes(Function& function) {
  Expander expander(function);
  const RuleSet rules = function.subtarget->target.peephole;
  for (Block* block : function.blocks) {
    // Backwards, so that a rule can match what another has made of the instructions after it.
    for (Instr* instr = block->last; instr;) {
      Instr* previous = instr->previous;
      if (!instr->has(kGlued) && !(previous && previous->has(kGlued))) expander.apply(rules, *instr);
      instr = previous;
    }
  }
}

}  // namespace cg
