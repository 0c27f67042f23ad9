#include "allocate/parallel_move.h"

namespace cg {

ParallelMove::ParallelMove(Function& function, Registers& registers, SpillSlots& slots)
    : function_(function),
      target_(function.subtarget->target),
      registers_(registers),
      slots_(slots),
      moves_(function.arena),
      unitReaders_(function.arena.array<u32>(registers.unitCount())),
      slotReaders_(function.arena) {}

void ParallelMove::add(ValueId value, Place to, Place from) {
  if (to == from) {
    if (to.reg) keep(to.reg);
    return;
  }
  moves_.push_back({value, to, from});
  countReaders(from, 1);
  if (to.reg) target_.addUnits(awaited_, to.reg);
}

void ParallelMove::countReaders(const Place& place, i32 change) {
  if (place.slot) {
    if (slotReaders_.size() <= place.slot.index) slotReaders_.resize(place.slot.index + 1);
    slotReaders_[place.slot.index] += change;
  }
  for (const u32 unit : registers_.unitsOf(place.reg)) unitReaders_[unit] += change;
}

bool ParallelMove::isRead(const Place& place) const {
  if (place.slot) return place.slot.index < slotReaders_.size() && slotReaders_[place.slot.index] > 0;
  return std::ranges::any_of(registers_.unitsOf(place.reg), [&](u32 unit) { return unitReaders_[unit] > 0; });
}

/// A register that is still to be written can serve for a moment, but not to hold a value while other moves happen.
Reg ParallelMove::findSpare(ClassId id, bool toHold) const {
  for (const Reg reg : registers_.order(id)) {
    if (!isRead({reg}) && !target_.anyUnitIn(kept_, reg) && !(toHold && target_.anyUnitIn(awaited_, reg))) return reg;
  }
  return kNoReg;
}

void ParallelMove::emitOne(const SpillSlots::Site& site, ValueId value, Reg to, Place from) {
  if (from.slot) return slots_.reload(site, Operand::of(value, to), from.slot);
  Instr* instr = from.reg ? function_.create(Op::Copy, {{}}, {Operand::of(value, from.reg)})
                          : function_.clone(*function_[value].definition);
  instr->def() = Operand::of(value, to);
  site.block->insert(site.before, instr);
}

void ParallelMove::perform(const SpillSlots::Site& site, const Move& move) {
  if (move.to.reg) return emitOne(site, move.value, move.to.reg, move.from);
  if (move.from.reg) {
    slots_.spill(site, Operand::of(move.value, move.from.reg), move.to.slot);
    return;
  }
  const ClassId id = function_[move.value].registerClass;
  const Reg spare = findSpare(id, false);
  // With no register spare, one is borrowed and given back.
  const Reg through = spare ? spare : registers_.order(id).front();
  const SlotId borrowed = spare ? SlotId() : slots_.newSlot(id);
  if (borrowed) slots_.spill(site, Operand::physical(through), borrowed);
  emitOne(site, move.value, through, move.from);
  slots_.spill(site, Operand::of(move.value, through), move.to.slot);
  if (borrowed) slots_.reload(site, Operand::physical(through), borrowed);
}

/// Every destination is still to be read. Setting one source aside frees a move.
void ParallelMove::breakCycle(const SpillSlots::Site& site) {
  const Place blocked = moves_.front().to;
  const auto blocks = [&](const Move& move) {
    return blocked.slot ? move.from.slot == blocked.slot
                        : move.from.reg && registers_[move.from.reg].overlaps(registers_[blocked.reg]);
  };
  const Move reader = *std::ranges::find_if(moves_, blocks);
  const ClassId id = function_[reader.value].registerClass;
  const Reg spare = findSpare(id, true);
  const Place aside = {spare, spare ? SlotId() : slots_.newSlot(id)};
  perform(site, {reader.value, aside, reader.from});
  for (Move& move : moves_) {
    if (move.from != reader.from) continue;
    countReaders(move.from, -1);
    countReaders(move.from = aside, 1);
  }
}

void ParallelMove::emit(const SpillSlots::Site& site) {
  // Stores go first, while the most registers are spare.
  if (moves_.size() > 1) std::ranges::partition(moves_, [](const Move& move) { return !move.to.reg; });
  while (!moves_.empty()) {
    const size_t done = std::erase_if(moves_, [&](const Move& move) {
      if (isRead(move.to)) return false;
      perform(site, move);
      countReaders(move.from, -1);
      if (move.to.reg) keep(move.to.reg);
      return true;
    });
    if (done == 0) breakCycle(site);
    // A chain that runs against the order would otherwise take a round per move.
    std::ranges::reverse(moves_);
  }
  kept_ = awaited_ = {};
}

}  // namespace cg
