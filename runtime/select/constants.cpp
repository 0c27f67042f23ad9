#include "select/select.h"
#include "support/error.h"
#include "target/rewriter.h"

namespace cg {
namespace {

/// A constant is shared with later blocks only this far, so that it does not join the live set of a whole function.
constexpr u32 kFarthestSharing = 12;
constexpr u32 kLongestPerLaneGap = 24;

class ConstantPlacer final : public Rewriter {
 public:
  explicit ConstantPlacer(Function& function)
      : Rewriter(Stage::Select), states_(function.values.size(), State(), function.arena) {
    start(function);
  }

  void visit(Instr& instr) {
    ++visited_;
    for (const Operand& def : instr.defs()) {
      if (def.isValue()) giveClass(def.value());
    }
    for (Operand& use : instr.uses()) {
      if (!use.isValue()) continue;
      ValueId value = use.value();
      for (; function()[value].replacement; value = function()[value].replacement) {
        if (const ClassId id = function()[value].registerClass; id != kNoClass && !target().hasLanes)
          constrain(function()[value].replacement, id);
      }
      if (kindOf(value) == Value::Kind::Undefined && target().isVerified) value = number(typeOf(value), 0);
      if (function()[value].isConstant() && kindOf(value) != Value::Kind::Undefined) {
        value = instr.op == Op::Phi
                    ? pattern(value, instr).result()
                    : place(value, instr, use.reg != kNoReg,
                            !isGeneric(instr.op) && &use >= &instr.use(target().info(instr.op).useCount));
      }
      use.payload = value.index;
    }
  }

 private:
  struct State {
    Instr* pattern = nullptr;  ///< The selected instruction, in no block.
    Instr* latest = nullptr;
    u32 lastUse = 0;
  };

  void giveClass(ValueId value) {
    if (function()[value].registerClass != kNoClass) return;
    const ClassId id = subtarget().classOf(typeOf(value), function()[value].isPerLane());
    if (id == kNoClass) fail("{} has no register for a value of type {}", target().name, typeOf(value).name());
    function()[value].registerClass = id;
  }

  Instr& pattern(ValueId constant, Instr& user) {
    if (states_.size() <= constant.index) states_.resize(constant.index + 1);
    State& state = states_[constant.index];
    if (state.pattern) return *state.pattern;
    giveClass(constant);
    const ClassId id = function()[constant].registerClass;
    moveTo(user);
    if (kindOf(constant) == Value::Kind::Slot) {
      build(Op::SlotAddress, typeOf(constant), {operand(referenceTo(constant))});
    } else {
      // A boolean that shares the registers of an integer is that integer's 0 or 1.
      const Type integer = subtarget().widened(1);
      const bool isInteger = typeOf(constant) == kBool && subtarget().classOf(kBool) == subtarget().classOf(integer);
      const ValueId input = isInteger ? number(integer, bits(constant) & 1) : constant;
      const ValueId made = build(Op::Constant, typeOf(input), {Operand::of(input)});
      function()[made].spread = function()[constant].spread;
      const bool isVector = typeOf(input).isVector() && subtarget().hasVectorRegisters;
      if (!apply(isVector ? target().selectVector : target().select, definition(made))) {
        fail("{} cannot make a constant of type {}", target().name, typeOf(input).name());
      }
    }
    state.pattern = user.previous;
    erase(*state.pattern);
    constrain(state.pattern->result(), id);
    return *state.pattern;
  }

  /// A wave may leave a loop without passing a block that each of its lanes passed in some earlier round.
  bool reaches(const Block& from, const Block& to) const {
    return from.dominates(&to) && to.index - from.index <= kFarthestSharing &&
           (!target().hasLanes || !from.loop || from.loop->contains(to.loop));
  }

  ValueId place(ValueId constant, Instr& user, bool isFixed, bool isInTuple) {
    const Instr& original = pattern(constant, user);
    State& state = states_[constant.index];
    // The address of the outgoing arguments moves with the stack pointer.
    const bool moves = kindOf(constant) == Value::Kind::Slot &&
                       function().slots[SlotId(function()[constant].base())].kind == Slot::Kind::Outgoing;
    // Copying a short constant into a fixed register is no better than making it there.
    const bool isShort = !isGeneric(original.op) && (target().info(original.op).bytes == subtarget().mode->alignment ||
                                                     target().info(original.op).encodingCount > 0);
    const bool shares = !moves && !((isFixed || isInTuple) && (isShort || target().hasLanes)) && subtarget().optimize;
    // Vector registers are not spilled to make room but simply used, so a constant holds one only briefly.
    const bool isPerLane = function()[constant].isPerLane();
    if (isPerLane && visited_ - std::exchange(state.lastUse, visited_) > kLongestPerLaneGap) state.latest = nullptr;
    Block* block = user.block;
    while (shares && !isPerLane && block->loop && block->loop->header->dominator->frequency * 2 < block->frequency)
      block = block->loop->header->dominator;
    if (shares && state.latest && reaches(*state.latest->block, *block)) return state.latest->result();

    Instr* copy = function().clone(original);
    if (shares) state.latest = copy;
    const ValueId value = function().newValue(typeOf(original.result()));
    function()[value].registerClass = function()[original.result()].registerClass;
    function()[value].spread = function()[constant].spread;
    function().define(*copy, 0, value);
    block->insert(block == user.block ? &user : block->last, copy);
    return value;
  }

  Scratch<State> states_;
  u32 visited_ = 0;
};

}  // namespace

void placeConstants(Function& function) {
  ConstantPlacer placer(function);
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) placer.visit(instr);
  }
}

}  // namespace cg
