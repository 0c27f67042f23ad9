// Instruction selection.
#pragma once

#include "ir/function.h"

namespace cg {

/// Needs legal operations and exact use counts. Leaves machine instructions, besides `entry`, phis, `jump`,
/// `unreachable`, inline assembly and the reading and writing of reserved registers. Constants are still operands.
void selectInstructions(Function& function);

/// Needs selected code and frequencies. Gives every value a class, and every constant operand a definition that the
/// allocator can rematerialise. Where that stands only says how long the constant is worth keeping in a register.
/// The definition of a phi's constant operand is in no block.
void placeConstants(Function& function);

/// Needs constants placed. Moves the step of each loop variable to where its old value dies.
void placeSteps(Function& function);

}  // namespace cg
