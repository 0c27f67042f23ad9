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

}  // namespace cg
