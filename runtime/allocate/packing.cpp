// How the allocator chooses for a target with lanes. It takes the lowest register that will do, as the highest one used
// decides how many waves fit. And it makes the parts of a tuple in place, so that they seldom have to be moved there.
#include "allocate/allocator.h"
#include "support/error.h"

namespace cg {
namespace {

constexpr u32 kNoUnit = ~u32{0};
/// Registers are kept for a tuple's other parts for so many instructions.
constexpr u32 kPromiseLength = 40;

bool isClear(const UnitSet& set, u32 first, u32 count) {
  return std::ranges::none_of(std::views::iota(first, first + count), [&](u32 unit) { return set.has(unit); });
}

}  // namespace

/// The first unit of the lowest register of a class that is clear of `busy`. One that is preserved when it need not be
/// costs a save; one that is not when it should be costs more, but still less than a spill.
u32 Allocator::findRun(ClassId id, const UnitSet& busy, bool wantsPreserved) const {
  const std::span<const Reg> members = target_.classes[id].registers;
  const RegisterInfo& lowest = registers_[members.front()];
  const u32 step = registers_[members[1]].firstUnit - lowest.firstUnit;
  const u32 end = registers_[members.back()].endUnit();
  UnitSet unsuitable = wantsPreserved ? ~registers_.preserved() : registers_.preserved();
  if (!wantsPreserved) unsuitable &= ~opened_;
  unsuitable |= busy;
  for (const UnitSet* taken : {&std::as_const(unsuitable), &busy}) {
    for (u32 unit = taken->firstMissing(lowest.firstUnit); unit + lowest.unitCount <= end;
         unit = taken->firstMissing(unit + 1)) {
      if ((unit - lowest.firstUnit) % step == 0 && isClear(*taken, unit, lowest.unitCount)) return unit;
    }
  }
  return kNoUnit;
}

/// Where values would best start if they are to be neighbours, or `kNoUnit` if nothing clear of `busy` is suggested.
u32 Allocator::wishedUnit(std::span<const Operand> parts, ClassId id, const UnitSet& busy) {
  const auto fits = [&](u32 unit) {
    return unit < target_.unitCount && target_.registerAt(id, unit) && isClear(busy, unit, registers_.unitsIn(id));
  };
  for (u32 i = 0; i < parts.size(); ++i) {
    const ValueId value = parts[i].value();
    const Liveness::ValueFacts& facts = liveness_[value];
    for (const Reg hint : {state(value).fixedHint, facts.web != value ? webRegister(value) : kNoReg}) {
      if (hint && fits(registers_[hint].firstUnit - i) && (!crossesCalls(value) || registers_.isPreserved(hint)))
        return registers_[hint].firstUnit - i;
    }
    if (!facts.tuple || crossesCalls(value)) continue;
    const auto& [siblings, tuples] = liveness_.tupleUses()[facts.tuple];
    u16& start = tupleStarts_[facts.tuple];
    for (u32 k = 0; k < siblings.size() && start == 0; ++k) {
      const Reg placed = state(siblings[k].value()).reg;
      if (placed && target_.registerAt(tuples, registers_[placed].firstUnit - k))
        start = registers_[placed].firstUnit - k + 1;
    }
    if (start != 0 && fits(start - 1 + facts.part - i)) return start - 1 + facts.part - i;
    if (start != 0) continue;
    const u32 run = findRun(tuples, withPromises(busy), false);
    if (run == kNoUnit || !fits(run + facts.part - i)) continue;
    start = run + 1;
    for (u32 k = 0; k < siblings.size(); ++k)
      promises_.push_back({run + k, position_ + kPromiseLength, siblings[k].value()});
    return run + facts.part - i;
  }
  return kNoUnit;
}

UnitSet Allocator::withPromises(UnitSet busy) {
  std::erase_if(promises_,
                [&](const Promise& promise) { return promise.until < position_ || state(promise.value).reg; });
  for (const Promise& promise : promises_) busy.add(promise.unit);
  return busy;
}

Reg Allocator::findLowest(ValueId value, const UnitSet* barred, Reg suggestion) {
  const ClassId id = classOf(value);
  UnitSet busy = occupied_;
  busy |= registers_.reserved();
  if (barred) busy |= *barred;
  const Operand alone = Operand::of(value);
  u32 unit = wishedUnit({&alone, 1}, id, busy);
  if (unit != kNoUnit) return target_.registerAt(id, unit);

  const bool wantsPreserved = crossesCalls(value);
  const UnitSet unpromised = withPromises(busy);
  if (suggestion && registers_[suggestion].isIn(id) && !target_.anyUnitIn(unpromised, suggestion) &&
      (!wantsPreserved || registers_.isPreserved(suggestion)) && !(loopRegisters_ & registers_.roughMask(suggestion)))
    return suggestion;
  unit = findRun(id, unpromised, wantsPreserved);
  if (unit == kNoUnit) unit = findRun(id, busy, wantsPreserved);
  return unit == kNoUnit ? kNoReg : target_.registerAt(id, unit);
}

/// The place for a tuple that needs the fewest moves, of its own parts and of the values that are in the way.
u32 Allocator::cheapestRun(const Operand& tuple, std::span<const Operand> parts, const UnitSet& barred,
                           const UnitSet& busy) {
  const ClassId id = registers_[tuple.reg].home;
  u32 best = kNoUnit;
  u32 lowest = ~u32{0};
  const auto consider = [&](u32 first) {
    if (first >= target_.unitCount || !target_.registerAt(id, first)) return;
    u32 cost = 0;
    for (u32 i = 0; i < parts.size(); ++i) {
      if (barred.has(first + i)) return;
      if (occupants_[first + i] != parts[i].value()) cost += busy.has(first + i) ? 3 : 1;
    }
    if (cost < lowest) std::tie(best, lowest) = std::pair(first, cost);
  };
  for (u32 i = 0; i < parts.size(); ++i) {
    if (const Reg reg = state(parts[i].value()).reg) consider(registers_[reg].firstUnit - i);
  }
  if (lowest == 0) return best;
  UnitSet taken = busy;
  taken |= barred;
  const u32 free = findRun(id, withPromises(taken), false);
  consider(free);
  for (const Reg reg : free == kNoUnit ? registers_.order(id) : std::span<const Reg>())
    consider(registers_[reg].firstUnit);
  if (best == kNoUnit) fail("'{}' needs more registers than there are", target_.nameOf(current_->op));
  return best;
}

/// Fixes the parts of each tuple to registers. Returns whether the instruction had tuples and no other constraint, and
/// they need no move.
bool Allocator::placeTuples(Instr& instr, std::span<const Distance> nextUses) {
  const auto isOurs = [&](const Operand& operand) {
    return operand.kind == Operand::Kind::Tuple && target_.isPerLane(operand.reg) == function_.lanes.allocatesVectors;
  };
  if (std::ranges::none_of(instr.operands(), isOurs)) return false;
  UnitSet barred = registers_.reserved();
  barred |= Clobbers(function_, instr).isCall() ? UnitSet() : Clobbers(function_, instr).units();
  bool isInPlace = true;
  for (const Operand& operand : instr.operands()) {
    if (!operand.isValue()) continue;
    target_.addUnits(barred, operand.reg);
    isInPlace &= !operand.reg && !operand.tied;
  }
  const UnitSet fixed = barred;
  const auto fix = [&](Operand& tuple, std::span<Operand> parts, u32 first) {
    const ClassId id = registers_[tuple.reg].home;
    tuple.kind = Operand::Kind::Register;
    tuple.reg = target_.registerAt(id, first);
    for (Operand& part : parts) part.reg = target_.registerAt(target_.classes[id].part, first++);
  };

  for (Operand& tuple : instr.uses()) {
    if (!isOurs(tuple)) continue;
    const std::span<Operand> parts = instr.uses().subspan(tuple.payload, registers_[tuple.reg].unitCount);
    const u32 first = cheapestRun(tuple, parts, barred, occupied_);
    fix(tuple, parts, first);
    target_.addUnits(barred, tuple.reg);
    for (const Operand& part : parts) isInPlace &= state(part.value()).reg == part.reg;
  }

  // A result may take the place of an operand that dies.
  UnitSet live = occupied_;
  for (u32 i = 0; i < instr.useCount; ++i) {
    if (!instr.use(i).isValue()) continue;
    const Reg reg = state(instr.input(i)).reg;
    isInPlace &= reg != kNoReg;
    if (nextUses[instr.defCount + i] != kNever) continue;
    for (const u32 unit : registers_.unitsOf(reg)) live.remove(unit);
  }
  UnitSet results = fixed;
  for (Operand& tuple : instr.defs()) {
    if (!isOurs(tuple)) continue;
    const std::span<Operand> parts = instr.defs().subspan(tuple.payload, registers_[tuple.reg].unitCount);
    const ClassId id = registers_[tuple.reg].home;
    UnitSet unusable = results;
    if (tuple.early) unusable |= barred;
    UnitSet busy = tuple.early ? occupied_ : live;
    busy |= unusable;
    u32 first = tuple.tied ? registers_[instr.use(tuple.form).reg].firstUnit : wishedUnit(parts, id, busy);
    if (first == kNoUnit)
      first = findRun(id, withPromises(busy),
                      std::ranges::any_of(parts, [&](const Operand& part) { return crossesCalls(part.value()); }));
    if (first == kNoUnit) first = cheapestRun(tuple, parts, unusable, busy);
    isInPlace &= isClear(busy, first, parts.size());
    fix(tuple, parts, first);
    target_.addUnits(results, tuple.reg);
    for (const Operand& part : parts) {
      if (!webRegister(part.value())) webRegister(part.value()) = part.reg;
    }
  }
  return isInPlace;
}

}  // namespace cg
