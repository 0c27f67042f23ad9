// Writes spills and reloads, decides where each value is best stored, and packs the slots.
#pragma once

#include "allocate/liveness.h"

namespace cg {

class SpillSlots {
 public:
  /// Where code is being added, in the order of allocation: `first` to `last`. They differ on an edge.
  struct Site {
    Block* block;
    Instr* before;
    u32 first, last;
    float frequency;
  };

  SpillSlots(Function& function, const Liveness& liveness);

  /// The slot of the value's web.
  SlotId slotOf(ValueId value);
  bool hasSlot(ValueId value) const { return static_cast<bool>(slots_[liveness_[value].web.index]); }
  /// A slot for a moment's use within one parallel move.
  SlotId newSlot(ClassId id);

  Instr* spill(const Site& site, Operand reg, SlotId slot);
  void reload(const Site& site, Operand reg, SlotId slot);
  /// Stores a value that is about to leave its register. `finish` may store it once, at its definition, instead.
  void save(const Site& site, ValueId value, Reg reg);

  /// `positions` has the position of each value's definition, and `blockStarts` that of each block and of the end.
  void finish(std::span<const u32> positions, std::span<const u32> blockStarts);

 private:
  struct Interval {
    u32 first = ~u32{0}, last = 0;
  };
  struct Save {
    ValueId value;
    Instr* instr;
    float frequency;
  };

  void cover(SlotId slot, u32 first, u32 last);
  void chooseStores(std::span<const u32> positions);
  void coverLiveBlocks(std::span<const u32> blockStarts);
  void pack();

  Function& function_;
  const Liveness& liveness_;
  u32 firstSlot_;
  std::span<SlotId> slots_;  ///< By web.
  Scratch<Interval> intervals_;
  Scratch<Save> saves_;
};

}  // namespace cg
