// Gives each load and store an address that selection, which looks only so far, can fold.
#include "optimize/optimize.h"
#include "optimize/probe.h"

namespace cg {
namespace {

/// Any access holds an offset up to this, or makes it with one instruction that there is no point in sharing.
constexpr i64 kShortOffset = 255;

class AddressSinker final : Rewriter {
 public:
  explicit AddressSinker(Function& function) : Rewriter(Stage::Legalize), probe_(function) { start(function); }

  void visit(Instr& access) {
    const i32 index = addressUse(access);
    if (index < 0) return;
    prepare(access);
    ValueId address = access.input(index);
    if ((opOf(address) == Op::Phi || opOf(address) == Op::Select) && factorOut(definition(address))) {
      prepare(access);
      address = access.input(index);
    }
    if (opOf(address) != Op::Add) return;
    Instr& sum = definition(address);
    prepare(sum);
    moveTo(access);
    const ValueId better = kindOf(sum.input(1)) == Value::Kind::Number ? shareFarBase(access, sum) : sink(access, sum);
    if (!better) return;
    --function()[address].uses;
    ++function()[better].uses;
    access.use(index) = Operand::of(better);
  }

 private:
  ValueId binary(Op op, ValueId left, ValueId right) {
    return build(op, pointer(), {Operand::of(left), Operand::of(right)});
  }

  /// A choice among sums with one number becomes a choice among their bases, plus that number.
  bool factorOut(Instr& choice) {
    prepare(choice);
    const std::span<Operand> inputs = choice.uses().subspan(choice.op == Op::Select ? 1 : 0);
    const auto numberIn = [&](const Operand& input) {
      if (opOf(input.value()) != Op::Add || !hasOneUse(input.value())) return ValueId();
      const ValueId right = definition(input.value()).input(1);
      return kindOf(right) == Value::Kind::Number ? right : ValueId();
    };
    const ValueId offset = numberIn(inputs.front());
    if (!offset || !hasOneUse(choice.result()) ||
        !std::ranges::all_of(inputs, [&](const Operand& input) { return numberIn(input) == offset; }))
      return false;
    for (Operand& input : inputs) {
      Instr& sum = definition(input.value());
      input = Operand::of(function().resolve(sum.input(0)));
      erase(sum);
    }
    const ValueId whole = choice.result();
    function().define(choice, 0, function().newValue(typeOf(whole)));
    moveTo(choice.op == Op::Phi ? *choice.block->afterPhis() : *choice.next);
    function().replace(whole, binary(Op::Add, choice.result(), offset));
    return true;
  }

  /// Fields that lie too far into an object are reached from one base among them.
  ValueId shareFarBase(const Instr& access, const Instr& sum) {
    const i64 offset = bits(sum.input(1));
    const auto holds = [&](i64 near) {
      return near == static_cast<i32>(near) && probe_.costOf(access, {static_cast<i32>(near)}) == 0;
    };
    if (offset <= kShortOffset || holds(offset)) return {};
    const ValueId object = sum.input(0);
    for (const Instr* base : farBases_) {
      if (!base || base->input(0) != object || !base->block->dominates(access.block)) continue;
      if (const i64 near = offset - bits(base->input(1)); holds(near))
        return binary(Op::Add, base->result(), number(pointer(), near));
    }
    // A round distance is the likeliest to be an immediate. One in the middle of a page serves both sides.
    for (const i64 reach : {0x100, 0x20}) {
      const i64 near = offset % reach;
      if (!holds(near)) continue;
      const ValueId base = binary(Op::Add, object, number(pointer(), offset - near));
      farBases_[farBaseCount_++ % farBases_.size()] = &definition(base);
      return binary(Op::Add, base, number(pointer(), near));
    }
    return {};
  }

  /// Works a sum from another block out again at the access, if that is free and keeps no more values alive.
  ValueId sink(const Instr& access, const Instr& sum) {
    if (sum.block == access.block || (hasOneUse(sum.result()) && sum.block->loop == access.block->loop)) return {};
    const auto isScaled = [&](ValueId value) {
      return opOf(value) == Op::Shl && kindOf(definition(value).input(1)) == Value::Kind::Number;
    };
    const u32 side = isScaled(sum.input(0)) ? 0 : 1;
    const ValueId base = sum.input(1 - side);
    const ValueId scaled = sum.input(side);
    const ValueId index = isScaled(scaled) ? function().resolve(definition(scaled).input(0)) : scaled;
    const i32 shift = index == scaled ? 0 : static_cast<i32>(bits(definition(scaled).input(1)));
    if (function()[base].isConstant() || function()[index].isConstant() || probe_.costOf(access, {.shift = shift}) > 0)
      return {};
    const int kept = isLiveAnyway(base, *access.block) + isLiveAnyway(index, *access.block);
    if (kept < (access.block->loop == sum.block->loop ? 1 : 2)) return {};
    return binary(Op::Add, base, index == scaled ? index : binary(Op::Shl, index, number(pointer(), shift)));
  }

  /// An estimate: it is used in this block or a later one, or anywhere in a loop that it comes into.
  bool isLiveAnyway(ValueId value, const Block& block) {
    if (lastUsers_.empty()) findLastUsers();
    const Block* last = value.index < lastUsers_.size() ? lastUsers_[value.index] : nullptr;
    return last && (last->index >= block.index || (block.loop && block.loop->contains(last->loop) &&
                                                   !block.loop->contains(definition(value).block->loop)));
  }

  void findLastUsers() {
    lastUsers_ = function().arena.array<const Block*>(function().values.size());
    for (const Block* block : function().blocks) {
      for (const Instr& instr : *block) {
        for (const Operand& use : instr.uses()) {
          if (use.isValue()) lastUsers_[use.payload] = block;
        }
      }
    }
  }

  Probe probe_;
  std::array<const Instr*, 8> farBases_{};  ///< The latest.
  u32 farBaseCount_ = 0;
  std::span<const Block*> lastUsers_;
};

}  // namespace

void sinkAddresses(Function& function) {
  if (function.subtarget->target.isVerified) return;
  AddressSinker sinker(function);
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) sinker.visit(instr);
  }
}

}  // namespace cg
