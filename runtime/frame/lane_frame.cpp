// The frame of a function with lanes. Each lane has its own, which grows upwards:
//
//   arguments on the stack
//   local objects, the smallest first
//   spill slots, then saved registers
//   the vector registers that hold spilled and saved scalars, saved for all lanes
//
// The outgoing arguments are the start of the callee's frame.
#include "frame/frame.h"
#include "support/error.h"
#include "target/budget.h"
#include "target/clobbers.h"
#include "target/rewriter.h"

namespace cg {
namespace {

constexpr u32 kWordBytes = 4;
constexpr u64 kLargestFrame = (1 << 17) - 16;

u32 take(u32& end, u64 bytes, u32 alignment) {
  const u64 start = alignUp(end, alignment);
  if (start + bytes > kLargestFrame) fail("the stack frame is over its limit of {} bytes for each lane", kLargestFrame);
  end = start + bytes;
  return start;
}

class LocalPlacer final : Rewriter {
 public:
  explicit LocalPlacer(Function& function) : Rewriter(Stage::Legalize) { start(function); }

  void run() {
    layOut();
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) visit(instr);
    }
  }

 private:
  void layOut() {
    auto& slots = function().slots;
    const std::span<bool> isUsed = function().arena.array<bool>(slots.size());
    for (const Block* block : slots.empty() ? std::span<Block*>() : function().blocks) {
      for (const Instr& instr : *block) {
        for (const Operand& use : instr.uses()) {
          const Value* value = use.isValue() ? &function()[function().resolve(use.value())] : nullptr;
          if (!value || value->kind != Value::Kind::Slot) continue;
          const SlotId home = slots[SlotId(value->base())].home;
          isUsed[home ? home.index : value->base()] = true;
        }
      }
    }
    Scratch<Slot*> owned(function().arena);
    for (u32 i = 0; Slot& slot : slots) {
      if (isUsed[i++] && slot.kind == Slot::Kind::Local) owned.push_back(&slot);
    }
    std::ranges::stable_sort(owned, {}, &Slot::size);
    u32& end = function().lanes.localBytes = function().frame.incomingBytes;
    for (Slot* slot : owned) slot->offset = take(end, slot->size, slot->alignment);
    for (Slot& slot : slots) {
      if (slot.home) slot.offset += slots[slot.home].offset;
    }
  }

  ValueId sum(ValueId left, ValueId right, u8 flags) {
    if (kindOf(right) == Value::Kind::Number && bits(right) == 0) return left;
    builtFlags_ = flags;
    return build(Op::Add, typeOf(left), {Operand::of(left), Operand::of(right)});
  }

  /// A constant address as the sum of a base, if it needs one, and a number.
  TwoValues lowered(ValueId constant) {
    const Type type = typeOf(constant);
    if (kindOf(constant) != Value::Kind::Slot)
      return {build(Op::SymbolAddress, type, {Operand::of(constant)}), number(type, 0)};
    const Slot& slot = function().slots[SlotId(function()[constant].base())];
    const ValueId offset = number(type, slot.offset + function()[constant].offset());
    if (slot.kind == Slot::Kind::Outgoing) return {build(Op::StackTop, type, {}), offset};
    return {function().lanes.isKernel ? ValueId() : build(Op::FrameBase, type, {}), offset};
  }

  void visit(Instr& instr) {
    function().resolveUses(instr);
    for (u32 i = 0; i < instr.useCount; ++i) {
      const Value::Kind kind = instr.use(i).isValue() ? kindOf(instr.input(i)) : Value::Kind::Result;
      if (kind == Value::Kind::Label) fail("the address of a block is not supported for {}", target().name);
      if ((kind != Value::Kind::Slot && kind != Value::Kind::Symbol) || instr.op == Op::SymbolAddress) continue;
      moveTo(instr.op == Op::Phi ? *instr.block->predecessors[i]->from->last : instr);
      const auto [base, offset] = lowered(instr.input(i));
      instr.use(i).payload = (base ? sum(base, offset, kNoUnsignedWrap) : offset).index;
    }
    if (instr.op == Op::Add) moveConstantOutwards(instr);
  }

  /// (a + k) + b is (a + b) + k, where an access can take the number. So is it for an address in shared memory.
  void moveConstantOutwards(Instr& add) {
    prepare(add);
    moveTo(add);
    const Type type = typeOf(add.result());
    if (type != function().module->stackPointer) return;
    if (kindOf(add.input(1)) == Value::Kind::Number) {
      const ValueId inner = add.input(0);
      if (kindOf(inner) == Value::Kind::Number) return void(replace(number(type, bits(inner) + bits(add.input(1)))));
      if (bits(add.input(1)) == 0) return void(replace(inner));
      if (constantPart(inner) == 0 || stepsLoop(inner)) return;
      replace(sum(variablePart(inner), number(type, constantPart(inner) + bits(add.input(1))),
                  add.flags & definition(inner).flags));
      return;
    }
    const ValueId inner = add.input(0);
    if (constantPart(inner) == 0 || opOf(variablePart(inner)) != Op::FrameBase) return;
    replace(sum(sum(variablePart(inner), add.input(1), add.flags), number(type, constantPart(inner)), add.flags));
  }
};

class LaneFrame final : Rewriter {
 public:
  explicit LaneFrame(Function& function)
      : Rewriter(Stage::Allocated),
        places_(function.arena.array<u32>(function.slots.size())),
        spills_(function.arena),
        holders_(function.arena),
        savedScalars_(function.arena),
        savedVectors_(function.arena),
        end_(function.lanes.localBytes) {
    start(function);
  }

  void run() {
    Instr* exit = nullptr;
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) survey(instr);
      if (block->successors.empty()) exit = block->last;
    }
    if (!function().lanes.isKernel) planSaves();
    function().lanes.vectorBudget = vectorBudget(function()).size();
    findHolders();
    const bool needsAlignment = function().frame.makesCalls;
    function().lanes.frameBytes = needsAlignment ? alignUp(end_, target().frame.alignment) : end_;

    moveTo(*function().blocks[0]->first);
    writePrologue();
    for (Instr* instr : spills_) lowerSpill(*instr);
    if (!exit) return;
    moveTo(*exit);
    writeEpilogue();
  }

 private:
  struct Saved {
    Reg reg;
    u32 place;  ///< An offset in the frame, or for a scalar its first lane among all the holders'.
  };

  u32 newPlace(Reg reg) {
    if (target().isPerLane(reg)) return take(end_, kWordBytes, kWordBytes);
    return std::exchange(laneCount_, laneCount_ + target().registers[reg].unitCount);
  }
  u32& placeOf(const Instr& spill) const {
    const SlotId slot(reference(spill.uses().back()).index);
    return places_[function().slots[slot].home ? function().slots[slot].home.index : slot.index];
  }

  void survey(Instr& instr) {
    for (const Operand& def : instr.defs()) target().addUnits(written_, def.reg);
    for (const Operand& use : instr.uses()) target().addUnits(read_, use.reg);
    if (const Clobbers clobbers(function(), instr); !clobbers.isCall() && clobbers) written_ |= clobbers.units();
    if (instr.op != Op::Spill && instr.op != Op::Reload) return;
    spills_.push_back(&instr);
    const Reg reg = instr.operands()[0].reg;
    if (placeOf(instr) == 0) placeOf(instr) = newPlace(reg) + 1;
    (target().isPerLane(reg) ? function().lanes.vectorSpills : function().lanes.scalarSpills) += instr.op == Op::Spill;
  }

  void planSaves() {
    const UnitSet& preserved = subtarget().convention(function().signature).preserved;
    if (function().frame.makesCalls) target().addUnits(written_, target().frame.framePointer);
    for (const bool perLane : {false, true}) {
      for (const Reg reg : target().classes[subtarget().classOf(subtarget().widened(1), perLane)].registers) {
        if (target().anyUnitIn(written_, reg) && target().anyUnitIn(preserved, reg) &&
            (target().registers[reg].needs & ~features()) == 0)
          (perLane ? savedVectors_ : savedScalars_).push_back({reg, newPlace(reg)});
      }
    }
  }

  void findHolders() {
    const u32 needed = (laneCount_ + subtarget().laneCount - 1) / subtarget().laneCount;
    for (const Reg reg : vectorBudget(function())) {
      if (holders_.size() == needed) return;
      if (target().anyUnitIn(written_, reg) || target().anyUnitIn(read_, reg) || !outlastsCalls(function(), reg))
        continue;
      holders_.push_back({reg, function().lanes.isKernel ? 0 : newPlace(reg)});
    }
    if (holders_.size() == needed) return;
    if (function().lanes.spareRegisters > vectorBudget(function()).size())
      fail("too few registers are allowed to hold the spilled scalars");
    // NOLINTNEXTLINE(bugprone-std-exception-baseclass): it is no error, and is always caught
    throw SpareRegistersNeeded{needed};
  }

  void transfer(Reg reg, u32 place, bool saves) {
    if (target().isPerLane(reg))
      return emit(saves ? Op::Spill : Op::Reload, saves ? 0 : 1, {Operand::physical(reg), operand(place)});
    for (u32 i = 0; i < target().registers[reg].unitCount; ++i, ++place) {
      const Operand part =
          target().registers[reg].unitCount > 1 ? partOf(Operand::physical(reg), i) : Operand::physical(reg);
      emit(saves ? Op::SpillToLane : Op::ReloadFromLane, saves ? 0 : 1,
           {part, Operand::physical(holders_[place / subtarget().laneCount].reg),
            operand(place % subtarget().laneCount)});
    }
  }

  void lowerSpill(Instr& instr) {
    moveTo(instr);
    transfer(instr.operands()[0].reg, placeOf(instr) - 1, instr.op == Op::Spill);
    remove();
  }

  void writePrologue() {
    for (const auto& [reg, place] : function().lanes.isKernel ? std::span<Saved>() : holders_)
      emit(Op::SpillAllLanes, 0, {Operand::physical(reg), operand(place)});
    for (const auto& [reg, place] : savedScalars_) transfer(reg, place, true);
    emit(Op::OpenFrame, 0, {operand(function().lanes.frameBytes)});
    for (const auto& [reg, place] : savedVectors_) transfer(reg, place, true);
  }

  void writeEpilogue() {
    for (const auto& [reg, place] : savedVectors_) transfer(reg, place, false);
    emit(Op::CloseFrame, 0, {operand(function().lanes.frameBytes)});
    for (const auto& [reg, place] : savedScalars_) transfer(reg, place, false);
    for (const auto& [reg, place] : function().lanes.isKernel ? std::span<Saved>() : holders_)
      emit(Op::ReloadAllLanes, 1, {Operand::physical(reg), operand(place)});
  }

  std::span<u32> places_;  ///< By slot: one more than its place.
  Scratch<Instr*> spills_;
  Scratch<Saved> holders_, savedScalars_, savedVectors_;
  UnitSet written_, read_;
  u32 end_;
  u32 laneCount_ = 0;
};

}  // namespace

void placeLocals(Function& function) { LocalPlacer(function).run(); }

void lowerLaneFrame(Function& function) { LaneFrame(function).run(); }

}  // namespace cg
