// Which registers and spill slots hold which values, at each instruction of the finished code.
//
// A place holds a value from the instruction whose result says so until anything writes to it. At a join it must do so
// on every path, so it never shows what the value was on an earlier round of a loop.
#pragma once

#include "emit/dwarf/bytes.h"
#include "emit/dwarf/facts.h"
#include "emit/dwarf/listing.h"

namespace cg::dwarf {

/// A place is a register, or else a slot, numbered on from the registers.
class Places {
 public:
  /// `followed` is that of Bindings. No other value is noted.
  Places(const Listing& listing, std::span<const u32> followed, Arena& arena);

  // Each step in turn goes through these three.
  void arriveAt(u32 index) {
    for (; nodes_[nextNode_].firstStep == index; ++nextNode_) current.load(flow_.atStart(nextNode_));
  }
  /// Forgets what a call or an assembly statement destroys.
  void enter(u32 index) {
    if (effects_[nextEffect_].step == index && effects_[nextEffect_].place == kClobbered)
      apply(effects_[nextEffect_++]);
  }
  void leave(u32 index) {
    while (effects_[nextEffect_].step == index) apply(effects_[nextEffect_++]);
  }

  /// The greater, the longer a value tends to stay there.
  u32 durability(u32 place) const;
  /// Whether `writeContents` can read it.
  bool holdsInteger(u32 place) const;
  /// Names the place itself. Returns the register's bits within what it names, if that is a larger one.
  std::pair<u32, u32> writePlace(u32 place, Bytes& out) const;
  void writeContents(u32 place, Bytes& out) const;

  FactSet current;  ///< From places to values.

 private:
  static constexpr u32 kNone = FactSet::kNone, kClobbered = kNone;

  struct Effect {
    u32 step;
    u32 place;
    u32 value;  ///< For `kClobbered`, an index of `clobbers_`.
  };
  struct Node {
    u32 firstStep, firstEffect = 0;
  };

  bool isRegister(u32 place) const { return place < registerCount_; }
  u32 valueOf(const Operand& operand) const { return operand.isValue() ? followed_[operand.payload] - 1 : kNone; }
  void findNodes(Arena& arena);
  u32 startOfSideExit(u32 index) const;
  void findEffects();
  void addEffects(u32 index);
  void addOriginalEffects(u32 index);
  bool isLastOfItsOriginal(u32 index) const;
  void addClobbers(u32 index, const UnitSet& units);
  void addWrite(u32 index, Reg reg, u32 value);
  u32 placeOf(const Operand& slot) const;
  void apply(const Effect& effect) {
    effect.place == kClobbered ? clobber(clobbers_[effect.value]) : current.set(effect.place, effect.value);
  }
  void clobber(const UnitSet& units);

  const Listing& listing_;
  const Function& function_;
  const Target& target_;
  u32 registerCount_;
  std::span<const u32> followed_;
  const UnitSet& preserved_;
  FactFlow flow_;
  // These two end with an entry for the end of the code.
  Scratch<Node> nodes_;
  Scratch<Effect> effects_;
  Scratch<UnitSet> clobbers_;
  Scratch<Reg> named_;  ///< The registers that hold a value anywhere.
  std::span<bool> isNamed_;
  u32 nextNode_ = 0, nextEffect_ = 0;
};

}  // namespace cg::dwarf
