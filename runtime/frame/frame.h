// The stack frame.
#pragma once

#include "ir/function.h"

namespace cg {

/// Needs control flow analysed, and generic operations. Lets local objects whose lifetimes do not meet share memory,
/// and removes the lifetime markers.
void shareLocalSlots(Function& function);

/// Needs registers allocated. Lays out the frame, adds the prologue and epilogues, and turns every reference to a
/// slot into a register and an offset. Spills and reloads become machine instructions.
void lowerFrame(Function& function);

/// With lanes. Needs slots shared. Gives the local objects their offsets, so that their addresses become numbers in a
/// kernel, and elsewhere sums with the frame's base.
void placeLocals(Function& function);

/// With lanes, in place of `lowerFrame`. Scalars spill to the lanes of vector registers, and vectors to the frame.
/// Throws `SpareRegistersNeeded` if too few vector registers were kept for that.
void lowerLaneFrame(Function& function);

struct SpareRegistersNeeded {
  u32 count;
};

}  // namespace cg
