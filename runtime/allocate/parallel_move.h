// Orders moves that must appear to happen all at once, between registers, stack slots and constants.
#pragma once

#include "allocate/spill_slots.h"

namespace cg {

class ParallelMove {
 public:
  /// A register, a slot, or as a source neither: then the value is rematerialised.
  struct Place {
    Reg reg = kNoReg;
    SlotId slot;

    bool operator==(const Place&) const = default;
  };

  ParallelMove(Function& function, Registers& registers, SpillSlots& slots);

  void add(ValueId value, Place to, Place from);
  /// Says that a register holds something that must survive.
  void keep(Reg reg) { target_.addUnits(kept_, reg); }
  /// The register that is written, if that is all there is to do.
  Reg onlyDestination() const { return moves_.size() == 1 ? moves_[0].to.reg : kNoReg; }
  bool empty() const { return moves_.empty(); }
  /// Emits the moves, and starts afresh.
  void emit(const SpillSlots::Site& site);
  /// One move by itself, to a register.
  void emitOne(const SpillSlots::Site& site, ValueId value, Reg to, Place from);

 private:
  struct Move {
    ValueId value;
    Place to, from;
  };

  void countReaders(const Place& place, i32 change);
  bool isRead(const Place& place) const;
  Reg findSpare(ClassId id, bool toHold) const;
  void perform(const SpillSlots::Site& site, const Move& move);
  void breakCycle(const SpillSlots::Site& site);

  Function& function_;
  const Target& target_;
  Registers& registers_;
  SpillSlots& slots_;
  Scratch<Move> moves_;
  std::span<u32> unitReaders_;
  Scratch<u32> slotReaders_;
  UnitSet kept_;     ///< Holds its final contents.
  UnitSet awaited_;  ///< Will be written by some move.
};

}  // namespace cg
