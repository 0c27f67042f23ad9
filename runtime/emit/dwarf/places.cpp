#include "emit/dwarf/places.h"

#include "ir/dwarf.h"
#include "target/clobbers.h"

namespace cg::dwarf {
namespace {

/// Registers with lower numbers have operations of their own.
constexpr u32 kShortRegisters = 32;

}  // namespace

Places::Places(const Listing& listing, std::span<const u32> followed, Arena& arena)
    : current(listing.target.registers.size() + listing.function.slots.size(), arena),
      listing_(listing),
      function_(listing.function),
      target_(listing.target),
      registerCount_(target_.registers.size()),
      followed_(followed),
      preserved_(function_.subtarget->ownConvention(function_.signature).preserved),
      flow_(arena),
      nodes_(arena),
      effects_(arena),
      clobbers_(arena),
      named_(arena),
      isNamed_(arena.array<bool>(registerCount_)) {
  findNodes(arena);
  findEffects();
  const auto pass = [&](u32 node) {
    for (u32 i = nodes_[node].firstEffect; i < nodes_[node + 1].firstEffect; ++i) apply(effects_[i]);
  };
  flow_.addEntrance(0);
  flow_.solve(current, pass);
  // Code that nothing seems to lead to is entered in some other way, as after `longjmp`.
  for (u32 node = 0; node < flow_.size(); ++node) {
    if (flow_.isReached(node)) continue;
    flow_.addEntrance(node);
    flow_.solve(current, pass);
  }
}

// The graph

/// The predicated instructions before a predicated exit do not run if control goes on. Gives the first of them.
u32 Places::startOfSideExit(u32 index) const {
  const auto isOnTheWay = [&](const Step& step) {
    return step.isCode() && step.standing == Step::Standing::Moved &&
           step.instr->predicate == listing_.steps[index].instr->predicate;
  };
  u32 first = index;
  while (first > nodes_.back().firstStep && isOnTheWay(listing_.steps[first - 1])) --first;
  return first;
}

void Places::findNodes(Arena& arena) {
  const std::span<u32> labelNodes = arena.array<u32>(function_.labelCount);
  Scratch<std::pair<u32, LabelId>> jumps(arena);
  u32 fallsFrom = kNone;
  bool hasCode = false, hasEnded = false, isDeadEnd = false;
  const auto startNode = [&](u32 index) {
    const u32 node = flow_.addNode();
    nodes_.push_back({index});
    if (fallsFrom != kNone) flow_.connect(fallsFrom, node);
    fallsFrom = node;
    hasCode = hasEnded = false;
  };

  for (u32 index = 0; index < listing_.steps.size(); ++index) {
    const Step& step = listing_.steps[index];
    if (step.role == Step::Role::BlockStart) {
      if (std::exchange(isDeadEnd, step.block && step.block->isDeadEnd)) fallsFrom = kNone;
      startNode(index);
      continue;
    }
    if (hasEnded || (hasCode && step.role == Step::Role::Label)) startNode(index);
    hasCode |= step.role != Step::Role::Label;
    const u32 node = flow_.size() - 1;
    const LabelId label = listing_.labelOf(step);
    if (step.role == Step::Role::Label) {
      labelNodes[label.index] = node;
      if (label.index < function_.addressLabelCount) flow_.addEntrance(node);
      continue;
    }
    if (label) jumps.emplace_back(node, label);
    if (step.role == Step::Role::Data) fallsFrom = kNone;
    if (!(step.traits & kJumps)) continue;
    if (!step.instr->isPredicated() && !(step.traits & kConditional)) {
      fallsFrom = kNone;
    } else if (step.role == Step::Role::Exit && !label) {
      startNode(startOfSideExit(index));
      fallsFrom = node;
    }
    hasEnded = true;
  }
  nodes_.push_back({static_cast<u32>(listing_.steps.size())});
  for (const auto& [node, label] : jumps) flow_.connect(node, labelNodes[label.index]);
  for (const UnwindingCall& call : function_.exceptions.calls) flow_.addEntrance(labelNodes[call.landing.index]);
}

// Instructions

void Places::findEffects() {
  effects_.reserve(listing_.steps.size() * 2);
  for (u32 index = 0; index < listing_.steps.size(); ++index) addEffects(index);

  // Only now is it known which writes matter, and which other registers each one spoils.
  Scratch<Effect> written = std::move(effects_);
  effects_.clear();
  effects_.reserve(written.size() + 1);
  auto node = nodes_.begin();
  for (const Effect& effect : written) {
    for (; node->firstStep <= effect.step; ++node) node->firstEffect = effects_.size();
    if (isRegister(effect.place)) {
      const RegisterInfo& reg = target_.registers[effect.place];
      for (const Reg other : named_) {
        if (other != effect.place && target_.registers[other].overlaps(reg))
          effects_.push_back({effect.step, other, kNone});
      }
      if (!isNamed_[effect.place]) continue;
    }
    effects_.push_back(effect);
  }
  for (; node != nodes_.end(); ++node) node->firstEffect = effects_.size();
  effects_.push_back({kNone, kNone, kNone});
}

void Places::addWrite(u32 index, Reg reg, u32 value) {
  if (target_.registers[reg].dwarf < 0) value = kNone;
  if (value != kNone && !std::exchange(isNamed_[reg], true)) named_.push_back(reg);
  effects_.push_back({index, reg, value});
}

void Places::addClobbers(u32 index, const UnitSet& units) {
  if (clobbers_.empty() || clobbers_.back() != units) clobbers_.push_back(units);
  effects_.push_back({index, kClobbered, static_cast<u32>(clobbers_.size() - 1)});
}

void Places::clobber(const UnitSet& units) {
  current.eraseIf([&](u32 place) { return isRegister(place) && target_.anyUnitIn(units, place); });
}

void Places::addEffects(u32 index) {
  const Step& step = listing_.steps[index];
  if (step.block) {
    for (const Operand& arrival : step.block->arrivals) addWrite(index, arrival.reg, valueOf(arrival));
  }
  if (!step.isCode()) return;
  const Instr& instr = *step.instr;
  if (step.role == Step::Role::Assembly) {
    UnitSet units = Clobbers(function_, *step.original).units();
    for (const Operand& def : step.original->defs()) target_.addUnits(units, def.reg);
    addClobbers(index, units);
  } else {
    if (const Clobbers clobbers(function_, instr); clobbers || (step.traits & kCall))
      addClobbers(index, clobbers ? clobbers.units() : ~UnitSet());
    // An instruction that restores registers does not list them.
    if (step.role == Step::Role::Exit && instr.defCount == 0 && !(step.traits & kJumps) &&
        target_.unencoded(instr.op) != target_.prefix) {
      UnitSet restored = preserved_;
      target_.addUnits(restored, target_.frame.returnAddress);
      addClobbers(index, restored);
    }
    const bool isSure = step.standing == Step::Standing::Home && !step.original;
    for (const Operand& def : instr.defs()) addWrite(index, def.reg, isSure ? valueOf(def) : kNone);
  }
  if (step.original && step.role != Step::Role::Prologue) addOriginalEffects(index);
}

bool Places::isLastOfItsOriginal(u32 index) const {
  const Instr* original = listing_.steps[index].original;
  for (const Step& next : std::span(listing_.steps).subspan(index + 1)) {
    if (next.isCode() || next.role == Step::Role::BlockStart) return next.original != original;
  }
  return true;
}

u32 Places::placeOf(const Operand& slot) const {
  const SlotId id(function_.references[slot.reference()].index);
  return registerCount_ + (function_.slots[id].home ? function_.slots[id].home : id).index;
}

/// What an instruction has been expanded to is finished only at its end.
void Places::addOriginalEffects(u32 index) {
  const Step& step = listing_.steps[index];
  const Instr& original = *step.original;
  const bool isSure = step.standing == Step::Standing::Home && isLastOfItsOriginal(index);
  if (original.op == Op::Spill)
    effects_.push_back({index, placeOf(original.use(1)), isSure ? valueOf(original.use(0)) : kNone});
  if (!isSure) return;
  for (const Operand& def : original.defs()) {
    if (valueOf(def) == kNone) continue;
    if (original.op == Op::Reload) effects_.push_back({index, placeOf(original.use(0)), valueOf(def)});
    // A peephole may have made one instruction of this and the next.
    const auto isSameRegister = [&](const Operand& other) { return other.reg == def.reg; };
    if (!original.next || std::ranges::none_of(original.next->defs(), isSameRegister))
      addWrite(index, def.reg, valueOf(def));
  }
}

// Expressions

u32 Places::durability(u32 place) const {
  return !isRegister(place) ? 2 : preserved_.has(target_.registers[place].firstUnit) ? 1 : 0;
}

bool Places::holdsInteger(u32 place) const {
  return !isRegister(place) || target_.registers[place].home == target_.registers[target_.frame.stackPointer].home;
}

std::pair<u32, u32> Places::writePlace(u32 place, Bytes& out) const {
  if (!isRegister(place)) {
    out.byte(kOpFramePlus).signedNumber(function_.slots[SlotId(place - target_.registers.size())].offset);
    return {};
  }
  // In a caller's frame, a debugger finds only the registers that prologues save, and not their halves.
  const RegisterInfo& own = target_.registers[place];
  const RegisterInfo* named = &own;
  for (const FrameInfo::SavedClass& saved : target_.frame.saved) {
    const RegisterClass& whole = target_.classes[saved.registerClass];
    if (whole.bank != own.bank || own.isIn(saved.registerClass)) continue;
    for (const Reg reg : whole.registers) {
      const RegisterInfo& other = target_.registers[reg];
      if (other.overlaps(own) && other.unitCount > own.unitCount && other.dwarf >= 0) named = &other;
    }
  }
  const u32 number = named->dwarf;
  number < kShortRegisters ? out.byte(kOpFirstRegister + number) : out.byte(kOpRegister).number(number);
  if (named == &own) return {};
  const u32 bits = 8 * target_.classes[own.home].bytes;
  return {bits, (own.firstUnit - named->firstUnit) * bits / own.unitCount};
}

void Places::writeContents(u32 place, Bytes& out) const {
  if (!isRegister(place)) {
    writePlace(place, out);
    out.byte(kOpLoad);
    return;
  }
  const u32 number = target_.registers[place].dwarf;
  number < kShortRegisters ? out.byte(kOpFirstRegisterPlus + number) : out.byte(kOpRegisterPlus).number(number);
  out.signedNumber(0);
}

}  // namespace cg::dwarf
