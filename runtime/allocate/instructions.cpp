// The allocator's walk through one block.
#include "allocate/allocator.h"
#include "support/error.h"

namespace cg {

/// Goes backwards to find, for each operand, where its value is next used, and which registers values will ask for.
void Allocator::findNextUses(const Block& block) {
  const Liveness::BlockFacts& facts = liveness_[&block];
  liveOut_.clear();
  u64 asked = 0;  // By values that are live at this point.
  liveness_.forEachLiveOut(block, [&](ValueId value, Distance distance) {
    ValueState& live = state(value);
    const Distance earlier = std::exchange(live.nextUse, std::min(live.nextUse, facts.length + distance));
    if (earlier != kNever) return;
    liveOut_.push_back(value);
    live.fixedHint = liveness_[value].callCount == 0 ? liveness_[value].wanted : kNoReg;
    live.avoid = 0;
    if (live.fixedHint) asked |= registers_.roughMask(live.fixedHint);
  });
  const auto ask = [&](ValueId value, Reg reg) {
    state(value).fixedHint = reg;
    if (reg) asked |= registers_.roughMask(reg);
  };
  for (const Edge* edge : block.successors) {
    for (const Instr& phi : edge->to->phis()) {
      const ValueId incoming = phi.input(edge->index);
      const bool isDefinedHere = liveness_.isTracked(incoming) && function_[incoming].definition->block == &block;
      if (isDefinedHere && block.successors.size() <= 2 && webRegister(phi.result()))
        ask(incoming, webRegister(phi.result()));
    }
  }

  nextUses_.clear();
  Distance position = facts.length;
  for (const Instr* instr = block.last; instr && instr->op != Op::Phi; instr = instr->previous) {
    --position;
    const size_t first = nextUses_.size();
    Reg resultHint = kNoReg;
    for (const Operand& def : instr->defs()) {
      if (!def.isValue()) {
        nextUses_.push_back(kNever);
        continue;
      }
      ValueState& defined = state(def.value());
      if (defined.nextUse == kNever) defined.fixedHint = kNoReg;
      if (defined.fixedHint) asked &= ~registers_.roughMask(defined.fixedHint);
      if (def.tied || (target_.traits(instr->op) & kPseudo)) resultHint = defined.fixedHint;
      nextUses_.push_back(std::exchange(defined.nextUse, kNever));
    }
    if (target_.traits(instr->op) & kCall) asked = 0;
    for (const Operand& use : instr->uses()) nextUses_.push_back(use.isValue() ? state(use.value()).nextUse : kNever);
    for (const Operand& use : instr->uses()) {
      if (!use.isValue() || std::exchange(state(use.value()).nextUse, position) != kNever) continue;
      const bool isTied = instr->defCount > 0 && (!instr->def().tied || &use == &instr->use(instr->def().form));
      ask(use.value(), use.reg ? use.reg : isTied ? std::exchange(resultHint, kNoReg) : kNoReg);
    }
    if (!joins_.empty()) noteJoin(*instr, std::span(nextUses_).subspan(first + instr->defCount));
    for (u32 i = 0; i < instr->useCount; ++i) {
      if (instr->use(i).isValue() && nextUses_[first + instr->defCount + i] == kNever)
        state(instr->input(i)).avoid = asked;
    }
  }
}

void Allocator::allocateBlock(Block& block) {
  findNextUses(block);
  current_ = block.afterPhis();
  enterBlock(block);
  size_t remaining = nextUses_.size();
  for (Instr* following = nullptr; current_; current_ = following, ++position_) {
    Instr& instr = *current_;
    following = instr.next;
    remaining -= instr.operands().size();
    const std::span<const Distance> nextUses(nextUses_.data() + remaining, instr.operands().size());
    if (instr.defCount == 1 && instr.def().isValue() && liveness_[instr.result()].isRematerializable) {
      // It is made when it is first needed.
      state(instr.result()).nextUse = nextUses[0];
      erase(instr);
      continue;
    }
    const Clobbers clobbers(function_, instr);
    if (packs_ && placeTuples(instr, nextUses) && !clobbers) {
      allocatePlain(instr, nextUses);
      continue;
    }
    if (!clobbers && canOverwriteInPlace(instr, nextUses)) {
      instr.def().reg = state(instr.input(instr.def().form)).reg;
      allocatePlain(instr, nextUses);
      continue;
    }
    const bool isConstrained = clobbers || std::ranges::any_of(instr.operands(), [](const Operand& operand) {
                                 return operand.isValue() && (operand.reg || operand.tied);
                               });
    isConstrained ? allocateConstrained(instr, nextUses, clobbers) : allocatePlain(instr, nextUses);
  }
  exits_[block.index] = takeSnapshot();
  for (const Resident& resident : exits_[block.index]) release(resident.value);
  residents_.clear();
  for (const ValueId value : liveOut_) state(value).nextUse = kNever;
}

/// Whether the only constraint is a tied result, whose operand is in a register and dies.
bool Allocator::canOverwriteInPlace(const Instr& instr, std::span<const Distance> nextUses) {
  if (instr.defCount != 1 || !instr.def().isValue() || !instr.def().tied || instr.def().early || isGeneric(instr.op))
    return false;
  const u32 tied = instr.def().form;
  const Reg reg = state(instr.input(tied)).reg;
  return reg && nextUses[1 + tied] == kNever && registers_[reg].isIn(classOf(instr.result())) &&
         std::ranges::none_of(instr.operands(),
                              [](const Operand& operand) { return operand.isValue() && operand.reg; });
}

void Allocator::allocatePlain(Instr& instr, std::span<const Distance> nextUses) {
  for (Operand& use : instr.uses()) {
    if (!use.isValue()) continue;
    const ValueId value = use.value();
    if (!state(value).reg) {
      const Reg reg = take(value, nullptr, instr.uses());
      moves_.emitOne(here(), value, reg, placeOf(value, kNoReg));
      occupy(value, reg);
      state(value).isStored = true;
    }
    use.reg = state(value).reg;
  }
  allocateResults(instr, nextUses, nullptr);
}

/// Needs every use to have its register, and every fixed or tied result a free one or that of a use that dies.
void Allocator::allocateResults(Instr& instr, std::span<const Distance> nextUses, const UnitSet* barred) {
  UnitSet inputs;
  if (std::ranges::any_of(instr.defs(), [](const Operand& def) { return def.early; })) {
    if (barred) inputs = *barred;
    for (const Operand& use : instr.uses()) target_.addUnits(inputs, use.reg);
  }
  Reg freed = kNoReg;
  for (u32 i = 0; i < instr.useCount; ++i) {
    if (!instr.use(i).isValue()) continue;
    ValueState& used = state(instr.input(i));
    used.nextUse = nextUses[instr.defCount + i];
    if (used.nextUse != kNever || !used.reg) continue;
    // Short encodings overwrite their first operand.
    if (!freed || !registers_.haveLengths() || registers_.isLong(freed)) freed = used.reg;
    release(instr.input(i));
  }

  for (const bool placed : {true, false}) {
    for (u32 i = 0; i < instr.defCount; ++i) {
      Operand& def = instr.def(i);
      if (!def.isValue() || state(def.value()).reg || (placed && !def.reg)) continue;
      if (!def.reg) {
        def.reg = take(def.value(), def.early ? &inputs : barred, instr.defs(),
                       joins_.empty() ? freed : placeOverOperand(instr, i, freed));
      }
      occupy(def.value(), def.reg);
      state(def.value()).isStored = false;
      state(def.value()).nextUse = nextUses[i];
      definedAt_[def.payload] = position_;
    }
  }
  for (u32 i = 0; i < instr.defCount; ++i) {
    if (nextUses[i] == kNever && instr.def(i).isValue()) release(instr.def(i).value());
  }
}

/// A parameter or a call's result that will have to outlast calls moves to a preserved register once, here, and not
/// on each path that meets one. A value that arrives in a withheld register leaves it, as instructions may not take it.
void Allocator::shelterResults(Instr& instr) {
  constexpr float kWorthAMove = 0.5F;
  for (const Operand& def : instr.defs()) {
    const ValueId value = def.value();
    if (!def.isValue() || !state(value).reg) continue;
    const bool isOutOfClass = !joins_.empty() && !registers_[def.reg].isIn(classOf(value));
    const bool mustLeave = isOutOfClass || target_.anyUnitIn(function_.subtarget->withheld, def.reg);
    if (!mustLeave && (registers_.isPreserved(def.reg) || callsCrossed(value) < kWorthAMove)) continue;
    const Reg reg = findFree(value, nullptr);
    if (!reg && isOutOfClass)
      fail("no register of class {} is free for a result", target_.classes[classOf(value)].name);
    if (!reg || (!mustLeave && !registers_.isPreserved(reg))) continue;
    SpillSlots::Site after = here();
    after.before = instr.next;
    moves_.emitOne(after, value, reg, {def.reg});
    release(value);
    occupy(value, reg);
  }
}

/// Gets a value out of a register that the instruction destroys: into another if that pays, or else into memory.
void Allocator::rescue(ValueId value, const UnitSet& barred) {
  const ValueState& endangered = state(value);
  const Reg from = endangered.reg;
  const Distance distance = endangered.nextUse - (position_ - blockStarts_[current_->block->index] - 1);
  const bool isCheapToLose = liveness_[value].isRematerializable || (endangered.isStored && distance >= kBeyondLoop);
  const Reg to = isCheapToLose ? kNoReg : findFree(value, &barred);
  const bool costsSave = to && !opened_.has(registers_[to].firstUnit) && registers_.isPreserved(to);
  if (!to || (costsSave && liveness_[value].callFrequency < 0.125F)) return evict(value);
  moves_.add(value, {to}, {from});
  release(value);
  occupy(value, to);
}

/// For an instruction with fixed registers, tied results or clobbers. Everything that must be somewhere else by then
/// goes into one parallel move; stores of evicted values come before it.
void Allocator::allocateConstrained(Instr& instr, std::span<const Distance> nextUses, const Clobbers& clobbers) {
  const std::span<Operand> uses = instr.uses();
  const auto survives = [&](u32 index) { return nextUses[instr.defCount + index] != kNever; };
  const std::span<Reg> sources = function_.arena.array<Reg>(uses.size());
  UnitSet destroyed = clobbers.units();                         // Nothing that outlives the instruction can be here.
  UnitSet claimed = clobbers.isCall() ? UnitSet() : destroyed;  // Nor can a use that has a choice be here.
  for (const Operand& def : instr.defs()) {
    target_.addUnits(destroyed, def.reg);
    if (def.early) target_.addUnits(claimed, def.reg);
  }
  for (u32 i = 0; i < uses.size(); ++i) {
    if (!uses[i].isValue()) continue;
    sources[i] = state(uses[i].value()).reg;
    target_.addUnits(claimed, uses[i].reg);
  }

  // A use with a choice stays where it is if it can. A tied one is overwritten, so it stays only if it dies.
  UnitSet taken = claimed;
  for (const bool mayMove : {false, true}) {
    for (u32 i = 0; i < uses.size(); ++i) {
      if (!uses[i].isValue() || uses[i].reg) continue;
      const auto tied = std::ranges::find_if(
          instr.defs(), [&](const Operand& def) { return def.isValue() && def.tied && def.form == i; });
      const bool isTied = tied != instr.defs().end();
      UnitSet barred = mayMove || isTied ? taken : claimed;
      if (isTied) barred |= destroyed;
      if (sources[i] && !target_.anyUnitIn(barred, sources[i]) &&
          !(isTied && (survives(i) || !registers_[sources[i]].isIn(classOf(tied->value()))))) {
        uses[i].reg = sources[i];
      } else if (mayMove) {
        uses[i].reg = take(isTied ? tied->value() : uses[i].value(), &barred, {});
      } else {
        continue;
      }
      target_.addUnits(taken, uses[i].reg);
      if (isTied) target_.addUnits(destroyed, tied->reg = uses[i].reg);
      if (isTied && tied->early) target_.addUnits(claimed, tied->reg);
    }
  }

  for (u32 i = 0; i < uses.size(); ++i) {
    if (!uses[i].isValue()) continue;
    const ValueId value = uses[i].value();
    const auto isSame = [&](const Operand& other) { return other.isValue() && other.reg == uses[i].reg; };
    if (std::ranges::none_of(uses.first(i), isSame)) moves_.add(value, {uses[i].reg}, placeOf(value, sources[i]));
    state(value).nextUse = nextUses[instr.defCount + i];
    if (!survives(i) && state(value).reg) release(value);
  }

  // The values that are left outlive the instruction. Those used soonest get the safe registers.
  UnitSet barred = destroyed;
  barred |= taken;
  Scratch<ValueId> endangered(function_.arena);
  pruneResidents();
  for (const ValueId value : residents_) {
    const Reg reg = state(value).reg;
    const auto isUsedInPlace = [&](const Operand& use) {
      return use.isValue() && use.value() == value && use.reg == reg;
    };
    if (target_.anyUnitIn(destroyed, reg) ||
        (target_.anyUnitIn(taken, reg) && std::ranges::none_of(uses, isUsedInPlace))) {
      endangered.push_back(value);
    } else {
      moves_.keep(reg);
    }
  }
  std::ranges::sort(endangered, {}, [&](ValueId value) {
    return std::pair(evictionRank(value, state(value).nextUse, state(value).isStored), value.index);
  });
  for (const ValueId value : endangered) rescue(value, barred);

  moves_.emit(here());
  const UnitSet clobbered = clobbers.isCall() ? UnitSet() : clobbers.units();
  allocateResults(instr, nextUses, &clobbered);
  if (instr.next) shelterResults(instr);
}

}  // namespace cg
