#include "allocate/allocator.h"

#include <optional>

#include "allocate/allocate.h"
#include "allocate/checker.h"
#include "allocate/redundant_moves.h"
#include "allocate/renaming.h"
#include "support/error.h"

namespace cg {

Allocator::Allocator(Function& function)
    : function_(function),
      target_(function.subtarget->target),
      registers_(function),
      liveness_(function, registers_),
      slots_(function, liveness_),
      moves_(function, registers_, slots_),
      states_(function.arena.array<ValueState>(function.values.size())),
      occupants_(function.arena.array<ValueId>(target_.unitCount)),
      residents_(function.arena),
      webRegisters_(function.arena.array<Reg>(liveness_.webCount())),
      definedAt_(function.arena.array<u32>(function.values.size())),
      blockStarts_(function.arena.array<u32>(function.blocks.size() + 1)),
      entries_(function.arena.array<Snapshot>(function.blocks.size())),
      exits_(function.arena.array<Snapshot>(function.blocks.size())),
      hasMoveBeforeBranch_(function.arena.array<bool>(function.blocks.size())),
      demands_(function.arena.array<LoopDemand>(function.loops.size())),
      candidates_(function.arena),
      candidateOf_(function.arena.array<u32>(function.values.size())),
      nextUses_(function.arena),
      liveOut_(function.arena),
      expected_(function.arena),
      packs_(target_.hasLanes),
      promises_(function.arena),
      tupleStarts_(function.arena.array<u16>(liveness_.tupleUses().size())),
      joins_(function.arena.array<const Instr*>(function.keepsVectors ? function.values.size() : 0)) {}

void Allocator::run() {
  if (packs_ ? function_.lanes.isKernel : target_.frame.saved.empty()) opened_ = ~UnitSet();
  measureLoops();
  const size_t count = function_.blocks.size();
  for (size_t i = 0; i < count; ++i) {
    blockStarts_[i] = position_++;
    allocateBlock(*function_.blocks[i]);
    ++position_;
  }
  blockStarts_[count] = position_;
  for (size_t i = 0; i < count; ++i) connectPredecessors(*function_.blocks[i]);
  slots_.finish(definedAt_, blockStarts_);
  if (function_.subtarget->optimize) removeRedundantMoves(function_, liveness_);
}

void Allocator::evict(ValueId value) {
  ValueState& leaving = state(value);
  if (!leaving.isStored && !liveness_[value].isRematerializable) slots_.save(here(), value, leaving.reg);
  leaving.isStored = true;
  release(value);
}

ParallelMove::Place Allocator::placeOf(ValueId value, Reg reg) {
  return {reg, reg || liveness_[value].isRematerializable ? SlotId() : slots_.slotOf(value)};
}

bool Allocator::isAvailable(Reg reg, ValueId value, const UnitSet* barred) const {
  return reg && isFree(reg) && registers_[reg].isIn(classOf(value)) && !(barred && target_.anyUnitIn(*barred, reg)) &&
         !registers_.isReserved(reg);
}

/// Per run of this point. Each call also counts a little for the space that saving the value around it would take.
float Allocator::callsCrossed(ValueId value) const {
  constexpr float kForSpace = 0.1F;
  return liveness_[value].callFrequency / current_->block->frequency +
         kForSpace * static_cast<float>(liveness_[value].callCount);
}

Reg Allocator::findFree(ValueId value, const UnitSet* barred, Reg suggestion) {
  const ValueState& wanting = state(value);
  const bool wantsPreserved = crossesCalls(value);
  if (packs_) return findLowest(value, barred, suggestion);
  const bool isInWeb = liveness_[value].web != value;
  for (const Reg hint :
       {wanting.fixedHint, isInWeb ? webRegister(value) : kNoReg, joins_.empty() ? kNoReg : placeInJoin(value)}) {
    if (isAvailable(hint, value, barred) && (!wantsPreserved || registers_.isPreserved(hint))) return hint;
  }

  // The commonest case: a short-lived result takes over the register of an operand.
  if (suggestion && !barred && !wantsPreserved && !registers_.isPreserved(suggestion) &&
      !registers_.isLong(suggestion) && !((wanting.avoid | loopRegisters_) & registers_.roughMask(suggestion)) &&
      isAvailable(suggestion, value, nullptr)) {
    return suggestion;
  }

  Reg best = kNoReg;
  u32 lowest = ~u32{0};
  const Reg previous = webRegister(value);
  const u32 leastPossible = isAvailable(suggestion, value, barred) || isAvailable(previous, value, barred) ? 0 : 1;
  for (const Reg reg : registers_.order(classOf(value))) {
    if (!isFree(reg) || (barred && target_.anyUnitIn(*barred, reg))) continue;
    const u64 mask = registers_.roughMask(reg);
    const bool isPreserved = registers_.isPreserved(reg);
    const bool costsSave = !opened_.has(registers_[reg].firstUnit) &&
                           (isPreserved || (reg == target_.frame.returnAddress && !function_.frame.makesCalls));
    const u32 cost = (wantsPreserved ? (isPreserved ? 0 : 64)
                      : isPreserved  ? 2
                                     : 0) +
                     (wanting.avoid & mask ? 16 : 0) + (loopRegisters_ & mask ? 8 : 0) + (costsSave ? 4 : 0) +
                     (registers_.isLong(reg) ? 15 : 0) + (reg == suggestion || reg == previous ? 0 : 1);
    if (cost >= lowest) continue;
    best = reg;
    lowest = cost;
    if (cost <= leastPossible) break;
  }
  return best;
}

/// The greater, the better a value is to evict: it is used late, and costs little to bring back.
u64 Allocator::evictionRank(ValueId value, Distance distance, bool isStored) const {
  return (u64{distance} + 2) * (liveness_[value].isRematerializable ? 4 : isStored ? 3 : 2);
}

Reg Allocator::makeRoom(ValueId value, const UnitSet* barred, std::span<const Operand> pinned) {
  const Distance now = position_ - blockStarts_[current_->block->index] - 1;
  const auto isPinned = [&](ValueId occupant) {
    return std::ranges::any_of(
        pinned, [&](const Operand& operand) { return operand.isValue() && operand.value() == occupant; });
  };
  Reg best = kNoReg;
  u64 highest = 0;
  for (const Reg reg : registers_.order(classOf(value))) {
    if (barred && target_.anyUnitIn(*barred, reg)) continue;
    u64 rank = ~u64{0};
    for (const u32 unit : registers_.unitsOf(reg)) {
      if (const ValueId occupant = occupants_[unit])
        rank = std::min(rank, evictionRank(occupant, state(occupant).nextUse - now, state(occupant).isStored));
    }
    if (rank <= highest || std::ranges::any_of(registers_.unitsOf(reg), [&](u32 unit) {
          return occupants_[unit] && isPinned(occupants_[unit]);
        }))
      continue;
    best = reg;
    highest = rank;
  }
  if (!best)
    fail("'{}' needs more registers of class {} than there are", target_.nameOf(current_->op),
         target_.classes[classOf(value)].name);
  for (const u32 unit : registers_.unitsOf(best)) {
    if (occupants_[unit]) evict(occupants_[unit]);
  }
  return best;
}

/// Frees a register for the value if need be, though not one that holds an operand in `pinned`.
Reg Allocator::take(ValueId value, const UnitSet* barred, std::span<const Operand> pinned, Reg suggestion) {
  Reg reg = findFree(value, barred, suggestion);
  if (!reg) reg = makeRoom(value, barred, pinned);
  if (!webRegister(value) || liveness_[value].web == value) webRegister(value) = reg;
  return reg;
}

namespace {

void allocateValues(Function& function) {
  std::optional<AllocationChecker> checker;
  if (function.subtarget->machine.options->verify) checker.emplace(function);
  Allocator(function).run();
  if (checker) checker->check();
}

void erasePhis(Function& function) {
  for (Block* block : function.blocks) {
    for (Instr& phi : block->phis()) erase(phi);
  }
}

template <class Visit>
void forEachOperand(Function& function, Visit&& visit) {
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) std::ranges::for_each(instr.operands(), visit);
  }
}

}  // namespace

void allocateRegisters(Function& function) {
  std::optional<Renaming> renaming;
  if (function.subtarget->optimize && function.subtarget->mode->shortRegisters != kNoClass) renaming.emplace(function);
  allocateValues(function);
  if (renaming) renaming->apply();
  noteAllocation(function);
  erase(*function.blocks[0]->first);
  erasePhis(function);
}

void allocateVectorRegisters(Function& function) {
  const Target& target = function.subtarget->target;
  const auto isScalar = [&](ValueId value) {
    return !Target::isPerLane(target.classes[function[value].registerClass]);
  };
  Scratch<std::pair<Block*, Instr*>> scalarPhis(function.arena);
  for (Block* block : function.blocks) {
    for (Instr& phi : block->phis()) {
      if (!isScalar(phi.result())) continue;
      scalarPhis.emplace_back(block, &phi);
      erase(phi);
    }
  }
  forEachOperand(function, [&](Operand& operand) {
    if (operand.isValue() && function[operand.value()].kind != Value::Kind::Undefined && isScalar(operand.value()))
      operand.kind = Operand::Kind::Parked;
  });
  function.lanes.allocatesVectors = true;
  allocateValues(function);
  function.lanes.allocatesVectors = false;
  erasePhis(function);
  forEachOperand(function, [](Operand& operand) {
    if (operand.isValue()) operand.kind = Operand::Kind::Register;
    if (operand.kind == Operand::Kind::Parked) operand.kind = Operand::Kind::Value;
  });
  for (const auto& [block, phi] : scalarPhis) block->insert(block->first, phi);
}

}  // namespace cg
