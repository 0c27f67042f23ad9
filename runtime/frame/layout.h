// Where everything in a frame goes. From the stack pointer at entry, downwards:
//
//   argument registers, stored to join up with the stack arguments
//   saved registers; the frame pointer, if there is one, points at its own
//   local objects, the largest first
//   spill slots
//   objects of dynamic size
//   outgoing arguments
//
// When the stack pointer moves, offsets are from the frame pointer, so locals and spills change places.
#pragma once

#include "target/subtarget.h"

namespace cg {

/// What a walk over the allocated code finds.
struct FrameUsage {
  UnitSet written;
  std::span<bool> slots;          ///< Whether each is referred to.
  i64 shortestReach = INT64_MAX;  ///< Of the offsets in the instructions that refer to slots.
  i64 largestAddend = 0;
  Reg parking = kNoReg;  ///< A withheld register that can do the work of the emergency slot.
};

struct FrameLayout {
  i64 size = 0;                ///< From the stack pointer at entry to that in the body.
  i64 savedBytes = 0;          ///< From the stack pointer at entry to below the saved registers.
  i64 framePointerOffset = 0;  ///< From the stack pointer at entry.
  SlotId emergency;            ///< Within reach, to free a register for an offset that is not.
  UnitSet unsaved;             ///< Preserved registers that the prologue does not save, and reserved ones.
};

/// Sets the offset of every slot, and `Function::prologue`.
FrameLayout layOutFrame(Function& function, const FrameUsage& usage);

}  // namespace cg
