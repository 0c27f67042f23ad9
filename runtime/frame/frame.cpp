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
      : Rewriter(Stage::Allocated),
        frame_(function.subtarget->target.frame),
        framePointer_(function.subtarget->mode->framePointer),
        references_(function.arena) {
    start(function);
  }

  void run() {
    usage_.slots = function().arena.array<bool>(function().slots.size());
    usage_.parking = findParking();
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
    if (usage_.parking && instr.op == Op::InlineAsm && mentions(instr.operands(), usage_.parking))
      usage_.parking = kNoReg;
    if (const Clobbers clobbers(function(), instr); clobbers) usage_.written |= clobbers.units();
    for (u32 i = 0; i < instr.useCount; ++i) {
      const Reference* reference = slotReference(instr.use(i));
      if (!reference) continue;
      references_.push_back({&instr, i});
      if (reference->index < usage_.slots.size()) usage_.slots[reference->index] = true;
      if (instr.op == Op::SlotAddress) continue;
      const i64 addend = reference->addend + immediate(instr.use(i + 1));
      const i64 alignment = i64{function().slots[SlotId(reference->index)].alignment} | addend;
      i64 reach = frame_.stackPointer ? reachFrom(frame_.stackPointer, instr, i, alignment).maximum : INT64_MAX;
      if (function().frame.needsFramePointer || !frame_.stackPointer) {
        const Reach fromFrame = reachFrom(framePointer_, instr, i, alignment);
        reach = std::min({reach, fromFrame.maximum, -fromFrame.minimum});
      }
      usage_.shortestReach = std::min(usage_.shortestReach, reach);
      usage_.largestAddend = std::max(usage_.largestAddend, std::abs(addend));
    }
  }

  Reg findParking() const {
    if (subtarget().withheld == UnitSet()) return kNoReg;
    const UnitSet& preserved = subtarget().convention(function().signature).preserved;
    for (const Reg reg : target().classes[subtarget().classOf(pointer())].registers) {
      if (target().anyUnitIn(subtarget().withheld, reg) && !target().anyUnitIn(preserved, reg) &&
          reg != frame_.returnAddress)
        return reg;
    }
    return kNoReg;
  }

  /// Calls `visit` with each type of offset that some encoding takes with this base, until it returns true.
  template <class Visit>
  bool anyOffset(Reg base, const Instr& instr, u32 index, Visit&& visit) const {
    const u8 form = instr.use(index).form;
    for (const InstrInfo& encoding : target().encodingsOf(instr.op)) {
      if (!encoding.available(features())) continue;
      const Parameter* field = &*std::ranges::find_if(
          encoding.parameters, [&](const Parameter& each) { return !each.isResult && each.index == index; });
      if (field->type->kind == OperandType::Kind::Compound) {
        if (!field->type->forms[form].hasBits) continue;
        field = field->type->forms[form].fields.data();
      } else if (field->form != form) {
        continue;
      }
      const bool takesBase =
          field->fixed ? field->fixed == base : target().registers[base].isIn(field->type->registerClass);
      if ((takesBase || encoding.encodingNumber == 0) && visit(*field[1].type)) return true;
    }
    return false;
  }

  bool holds(const Instr& instr, u32 index, Reg base, i64 offset) const {
    return anyOffset(base, instr, index, [&](const OperandType& type) { return type.fits(offset); });
  }

  struct Reach {
    i64 minimum = 0, maximum = 0;
  };

  /// Of the offsets whose low bits are clear where those of `alignment` are.
  Reach reachFrom(Reg base, const Instr& instr, u32 index, i64 alignment) const {
    Reach reach;
    anyOffset(base, instr, index, [&](const OperandType& type) {
      if (alignment % type.multiple == 0)
        reach = {std::min(reach.minimum, type.minimum), std::max(reach.maximum, type.maximum)};
      return false;
    });
    return reach;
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
    const Address fromFrame = {function().frame.needsFramePointer || !frame_.stackPointer ? framePointer_ : kNoReg,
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
    for (const Address& address : addressesOf(instr, index)) {
      if (!address.base || !holds(instr, index, address.base, address.offset)) continue;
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
    const ClassId id = target().typeOfUse(instr, index)->registerClass;
    Reg spare = findRegister(instr, id, true);
    if (!spare) {
      if (!usage_.parking &&
          (!layout_.emergency || SlotId(slotReference(instr.use(index))->index) == layout_.emergency))
        fail("no register is free for a stack offset of {}", address.offset);
      spare = findRegister(instr, id, false);
      borrow(Operand::physical(spare), instr);
    }
    const u64 farthest = reachFrom(spare, instr, index, address.offset).maximum;
    i64 low = address.offset & static_cast<i64>(lowMask(std::bit_width(farthest)));
    if (!holds(instr, index, spare, low)) low = 0;
    addOffset(spare, address.base, address.offset - low);
    setAddress(instr, index, {spare, low});
  }

  /// Keeps a register's value elsewhere while an instruction runs.
  void borrow(Operand reg, Instr& instr) {
    const Operand place =
        usage_.parking ? Operand::physical(usage_.parking) : operand(Reference::to(layout_.emergency));
    usage_.parking ? emit(Op::Copy, 1, {place, reg}) : emit(Op::Spill, 0, {reg, place});
    moveTo(*instr.next);
    emit(usage_.parking ? Op::Copy : Op::Reload, 1, {reg, place});
    moveTo(instr);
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

  /// A probe changes registers, so it can come only after they are saved.
  void allocate(i64 bytes, bool mayProbe) {
    if (mayProbe && subtarget().probeBytes != 0 && bytes >= subtarget().probeBytes)
      return emit(Op::GrowStack, 0, {operand(bytes)});
    addOffset(frame_.stackPointer, frame_.stackPointer, -bytes);
  }

  void writePrologue() {
    moveTo(*function().blocks[0]->first);
    bool isSaved = false;
    for (const auto& [kind, id, amount] : function().prologue) {
      const auto bytes = static_cast<i64>(amount);
      isSaved |= kind == FrameStep::Kind::Save;
      switch (kind) {
        case FrameStep::Kind::Allocate: allocate(bytes, isSaved); break;
        case FrameStep::Kind::Save: emit(Op::Save, 0, {operand(id), operand(bytes)}); break;
        case FrameStep::Kind::SetFramePointer: addOffset(framePointer_, frame_.stackPointer, bytes); break;
        case FrameStep::Kind::CheckStack:
          emit(Op::CheckStack, 0, {operand(bytes), operand(function().frame.incomingBytes)});
          break;
      }
    }
  }

  void writeEpilogue(Instr& exit) {
    moveTo(exit);
    std::span<const FrameStep> steps = function().prologue;
    if (function().frame.movesStackPointer) {
      addOffset(frame_.stackPointer, framePointer_, -layout_.savedBytes - layout_.framePointerOffset);
      if (layout_.size > layout_.savedBytes) steps = steps.first(steps.size() - 1);
    }
    for (const auto& [kind, id, amount] : std::views::reverse(steps)) {
      if (kind == FrameStep::Kind::Allocate)
        addOffset(frame_.stackPointer, frame_.stackPointer, static_cast<i64>(amount));
      if (kind == FrameStep::Kind::Save) emit(Op::Restore, 0, {operand(id), operand(static_cast<i64>(amount))});
    }
  }

  const FrameInfo& frame_;
  Reg framePointer_;
  FrameUsage usage_;
  FrameLayout layout_;
  Scratch<SlotUse> references_;
};

}  // namespace

void lowerFrame(Function& function) { FrameLowering(function).run(); }

}  // namespace cg
