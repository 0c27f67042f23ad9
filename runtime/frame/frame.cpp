#include "frame/frame.h"

#include "frame/layout.h"
#include "ir/printer.h"
#include "support/error.h"
#include "target/clobbers.h"
#include "target/rewriter.h"

namespace cg {
namespace {

class FrameLowering final : public Rewriter {
 public:
  explicit FrameLowering(Function& function)
      : Rewriter(Stage::Allocated), frame_(function.subtarget->target.frame), references_(function.arena) {
    start(function);
  }

  void run() {
    usage_.slots = function().arena.array<bool>(function().slots.size());
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) survey(instr);
    }
    if (subtarget().naked) {
      if (!references_.empty() || function().frame.outgoingBytes > 0) fail("a naked function cannot use the stack");
      return;
    }
    layout_ = layOutFrame(function(), usage_);
    // Freeing a register adds references to the emergency slot, which are within reach.
    for (size_t i = 0; i < references_.size(); ++i) eliminate(*references_[i].instr, references_[i].index);
    if (function().prologue.empty()) return;
    writePrologue();
    for (Block* block : function().blocks) {
      if (block->successors.empty() && block->last->op != Op::Unreachable) writeEpilogue(*block->last);
    }
  }

 private:
  struct SlotUse {
    Instr* instr;
    u32 index;
  };

  void built(Instr& instr) override { survey(instr); }

  const Reference* slotReference(const Operand& use) const {
    const Reference* reference = use.isReference() ? &function().references[use.reference()] : nullptr;
    return reference && reference->base == Reference::Base::Slot ? reference : nullptr;
  }

  void survey(Instr& instr) {
    if (instr.op == Op::Spill || instr.op == Op::Reload) {
      if (!apply(target().expand, instr))
        fail("{} has no rule to expand `{}`", target().name, print(function(), instr));
      return;
    }
    for (const Operand& def : instr.defs()) target().addUnits(usage_.written, def.reg);
    if (const Clobbers clobbers(function(), instr); clobbers) usage_.written |= clobbers.units();
    for (u32 i = 0; i < instr.useCount; ++i) {
      const Reference* reference = slotReference(instr.use(i));
      if (!reference) continue;
      references_.push_back({&instr, i});
      if (reference->index < usage_.slots.size()) usage_.slots[reference->index] = true;
      if (instr.op == Op::SlotAddress) continue;
      const OperandType& offset = *target().typeOfUse(instr, i + 1);
      const i64 addend = reference->addend + immediate(instr.use(i + 1));
      usage_.shortestReach =
          std::min(usage_.shortestReach, addend % offset.multiple != 0 ||
                                                 function().slots[SlotId(reference->index)].alignment < offset.multiple
                                             ? 0
                                             : std::min(offset.maximum, -offset.minimum));
      usage_.largestAddend = std::max(usage_.largestAddend, std::abs(addend));
    }
  }

  struct Address {
    Reg base;
    i64 offset;
  };

  /// The ways to reach what a use refers to, the better first. Either may have no base.
  std::array<Address, 2> addressesOf(const Instr& instr, u32 index) const {
    const Reference& reference = *slotReference(instr.use(index));
    const Slot& slot = function().slots[SlotId(reference.index)];
    const i64 offset =
        slot.offset + reference.addend + (instr.op == Op::SlotAddress ? 0 : immediate(instr.use(index + 1)));
    const Address fromStack = {frame_.stackPointer, offset + layout_.size};
    const Address fromFrame = {
        function().frame.needsFramePointer || !frame_.stackPointer ? frame_.framePointer : kNoReg,
        offset - layout_.framePointerOffset};
    if (slot.kind == Slot::Kind::Outgoing) return {fromStack};
    if (function().frame.movesStackPointer || !frame_.stackPointer || slot.kind == Slot::Kind::Frame)
      return {fromFrame};
    return {fromStack, fromFrame};
  }

  void setAddress(Instr& instr, u32 index, Address address) const {
    const u8 form = instr.use(index).form;
    instr.use(index) = Operand::physical(address.base);
    instr.use(index).form = form;
    instr.use(index + 1) = operand(address.offset);
  }

  bool tryOffsets(Instr& instr, u32 index) const {
    const OperandType& offset = *target().typeOfUse(instr, index + 1);
    for (const Address& address : addressesOf(instr, index)) {
      if (!address.base || !offset.fits(address.offset)) continue;
      setAddress(instr, index, address);
      return true;
    }
    return false;
  }

  void addOffset(Reg to, Reg from, i64 offset) {
    emit(Op::AddOffset, 1, {Operand::physical(to), Operand::physical(from), operand(offset)});
  }

  void eliminate(Instr& instr, u32 index) {
    if (instr.op != Op::SlotAddress && tryOffsets(instr, index)) return;
    const Address address = addressesOf(instr, index)[0];
    moveTo(instr);
    if (instr.op == Op::SlotAddress) {
      addOffset(instr.def().reg, address.base, address.offset);
      remove();
      return;
    }

    // The instruction takes the low part of the offset, and a spare register the rest.
    const OperandType& offset = *target().typeOfUse(instr, index + 1);
    const ClassId id = target().typeOfUse(instr, index)->registerClass;
    i64 low = address.offset & static_cast<i64>(std::bit_floor(static_cast<u64>(offset.maximum) + offset.multiple) - 1);
    if (!offset.fits(low)) low = 0;
    Reg spare = findRegister(instr, id, true);
    if (!spare) {
      if (!layout_.emergency || SlotId(slotReference(instr.use(index))->index) == layout_.emergency)
        fail("no register is free for a stack offset of {}", address.offset);
      spare = findRegister(instr, id, false);
      const Operand slot = operand(Reference::to(layout_.emergency));
      emit(Op::Spill, 0, {Operand::physical(spare), slot});
      moveTo(*instr.next);
      emit(Op::Reload, 1, {Operand::physical(spare), slot});
      moveTo(instr);
    }
    addOffset(spare, address.base, address.offset - low);
    setAddress(instr, index, {spare, low});
  }

  bool mentions(std::span<const Operand> operands, Reg reg) const {
    return std::ranges::any_of(operands, [&](const Operand& operand) {
      return target().registers[operand.reg].overlaps(target().registers[reg]);
    });
  }

  /// Whether the next few instructions, from `first`, overwrite a register without reading it.
  bool isDeadAt(const Instr& first, Reg reg) const {
    constexpr u32 kLookAhead = 32;
    const Instr* instr = &first;
    for (u32 i = 0; instr && i < kLookAhead && !mentions(instr->uses(), reg); ++i, instr = instr->next) {
      if (mentions(instr->defs(), reg) || target().anyUnitIn(Clobbers(function(), *instr).units(), reg))
        return !instr->isPredicated();
    }
    return false;
  }

  /// A register that holds nothing needed, or else one that the instruction leaves alone.
  Reg findRegister(const Instr& instr, ClassId id, bool mustBeDead) const {
    for (const Reg reg : target().classes[id].registers) {
      if (target().anyUnitIn(layout_.unsaved, reg) || target().anyUnitIn(subtarget().reserved, reg)) continue;
      if (mustBeDead ? isDeadAt(instr, reg) : !mentions(instr.operands(), reg)) return reg;
    }
    return kNoReg;
  }

  void writePrologue() {
    moveTo(*function().blocks[0]->first);
    for (const auto& [kind, id, amount] : function().prologue) {
      const auto bytes = static_cast<i64>(amount);
      switch (kind) {
        case FrameStep::Kind::Allocate: addOffset(frame_.stackPointer, frame_.stackPointer, -bytes); break;
        case FrameStep::Kind::Save: emit(Op::Save, 0, {operand(id), operand(bytes)}); break;
        case FrameStep::Kind::SetFramePointer: addOffset(frame_.framePointer, frame_.stackPointer, bytes); break;
      }
    }
  }

  void writeEpilogue(Instr& exit) {
    moveTo(exit);
    std::span<const FrameStep> steps = function().prologue;
    if (function().frame.movesStackPointer) {
      addOffset(frame_.stackPointer, frame_.framePointer, -layout_.savedBytes - layout_.framePointerOffset);
      if (layout_.size > layout_.savedBytes) steps = steps.first(steps.size() - 1);
    }
    for (const auto& [kind, id, amount] : std::views::reverse(steps)) {
      if (kind == FrameStep::Kind::Allocate)
        addOffset(frame_.stackPointer, frame_.stackPointer, static_cast<i64>(amount));
      if (kind == FrameStep::Kind::Save) emit(Op::Restore, 0, {operand(id), operand(static_cast<i64>(amount))});
    }
  }

  const FrameInfo& frame_;
  FrameUsage usage_;
  FrameLayout layout_;
  Scratch<SlotUse> references_;
};

}  // namespace

void lowerFrame(Function& function) { FrameLowering(function).run(); }

}  // namespace cg
