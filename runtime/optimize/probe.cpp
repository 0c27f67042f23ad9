#include "optimize/probe.h"

namespace cg {
namespace {

class Finisher final : public Rewriter {
 public:
  explicit Finisher(Function& function) : Rewriter(Stage::Allocated) { start(function); }

  void built(Instr& instr) override {
    if ((target().traits(instr.op) & (kMachine | kPseudo)) != kMachine) apply(target().expand, instr);
  }
};

}  // namespace

Probe::Probe(Function& function) : Rewriter(Stage::Select) { start(function); }

/// Gives a word to work on.
ValueId Probe::startTrial() {
  trial_ = function().arena.make<Block>();
  trial_->append(function().create(Op::Unreachable, 0, 0));
  moveTo(*trial_->last);
  return newInput(pointer());
}

ValueId Probe::newInput(Type type) {
  Instr* source = function().create(Op::Entry, 1, 0);
  source->block = trial_;
  function().define(*source, 0, function().newValue(type));
  return source->result();
}

/// Leaves the machine instructions in the trial's block, and returns the base.
ValueId Probe::selectAccess(const Instr& access, AddressShape shape) {
  const auto combined = [&](Op op, ValueId left, ValueId right) {
    return build(op, pointer(), {Operand::of(left), Operand::of(right)});
  };
  const ValueId base = startTrial();
  ValueId address = base;
  if (shape.shift != AddressShape::kNoIndex) {
    const ValueId index = newInput(pointer());
    address =
        combined(Op::Add, base, shape.shift > 0 ? combined(Op::Shl, index, number(pointer(), shape.shift)) : index);
  }
  if (shape.offset != 0) address = combined(Op::Add, address, number(pointer(), shape.offset));
  Instr& copy = *function().clone(access);
  copy.use(0) = Operand::of(newInput(typeOf(access.input(0))));
  copy.use(addressUse(access)) = Operand::of(address);
  if (copy.defCount > 0) function().define(copy, 0, function().newValue(typeOf(access.result())));
  apply(target().select, insert(&copy));

  for (Instr* done = trial_->last; Instr* instr = done->previous;) {
    const bool isSelected = target().traits(instr->op) & kMachine;
    if (!isSelected && instr->defCount == 1 && function()[instr->result()].uses == 0) {
      discard(*instr);
    } else if (isSelected || !apply(target().select, *instr)) {
      done = instr;
    }
  }
  return base;
}

Probe::Answer& Probe::lookUp(const Instr& access, AddressShape shape) {
  const Type type = typeOf(access.defCount > 0 ? access.result() : access.input(0));
  const i32 bits = access.uses().back().isImmediate() ? access.attribute(access.useCount - 1) : 0;
  const u64 key = ((static_cast<u64>(access.op) * 31 + bits) * 31 + shape.offset) * 31 + shape.shift;
  Answer& answer = answers_[hashToBits(key, floorLog2(answers_.size()))];
  if (answer.op != access.op || answer.type != type || answer.bits != bits || answer.shape != shape)
    answer = {access.op, type, bits, shape};
  return answer;
}

u32 Probe::costOf(const Instr& access, AddressShape shape) {
  if (shape == AddressShape()) return 0;
  Answer& answer = lookUp(access, shape);
  if (answer.cost != kUnknown) return answer.cost;

  selectAccess(access, shape);
  u32 count = 0;
  for (const Instr* instr = trial_->first; instr != trial_->last; instr = instr->next) {
    count += 1 + std::ranges::count_if(instr->uses(), [&](const Operand& use) {
               return use.isValue() && function()[use.value()].isConstant();
             });
  }
  return answer.cost = std::max(count, 1U) - 1;
}

bool Probe::canStep(const Instr& access, i64 step) {
  if (step != static_cast<i8>(step)) return false;  // Adding more might take a literal.
  Answer& answer = lookUp(access, {static_cast<i32>(step), kStepping});
  if (answer.cost == kUnknown) answer.cost = tryStep(access, step) ? 0 : 1;
  return answer.cost == 0;
}

bool Probe::tryStep(const Instr& access, i64 step) {
  const ValueId base = selectAccess(access, {});
  Instr& selected = *trial_->first;
  if (isGeneric(selected.op) || selected.next != trial_->last) return false;
  Operand stepped;
  for (u32 taken = 0; Operand& each : selected.operands()) {
    if (!each.isValue()) continue;
    const ClassId id = function()[each.value()].registerClass;
    if (id == kNoClass || taken >= target().classes[id].registers.size()) return false;
    each.reg = target().classes[id].registers[taken++];
    if (each.value() == base) stepped = Operand::physical(each.reg);
  }
  Finisher finisher(function());
  finisher.moveTo(*trial_->last);
  finisher.emit(Op::AddOffset, 1, {stepped, stepped, operand(step)});
  return finisher.apply(target().peephole, selected) && trial_->first->next == trial_->last;
}

bool Probe::isLegal(Op op) {
  const ValueId input = startTrial();
  return !apply(target().legalize, definition(build(op, pointer(), {Operand::of(input)})));
}

}  // namespace cg
