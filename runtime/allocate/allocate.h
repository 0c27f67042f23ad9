// Register allocation.
#pragma once

#include "ir/function.h"

namespace cg {

/// Needs selected code in SSA form, with classes, frequencies and control flow analysed.
/// Gives every value operand a register, removes the phis and `entry`, and adds `copy`, `spill`, `reload`, and
/// rematerialised instructions, some of them in new blocks on edges. With Options::verify it proves the result.
void allocateRegisters(Function& function);

/// The same for the vector registers of a target with lanes, which comes first, on the graph that each lane follows.
/// Their operands become plain registers, and the scalar values stay in SSA form.
void allocateVectorRegisters(Function& function);

}  // namespace cg
