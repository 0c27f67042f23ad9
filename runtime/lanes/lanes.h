// The passes for a target with lanes, in the order that they run.
//
// Each lane follows the source's control flow, while the wave as a whole visits the blocks in one fixed order and turns
// off the lanes that are not there. So vector registers are allocated on the source's graph, where every lane is an
// ordinary thread. Only then is the wave's graph built, and scalar registers are allocated on that.
#pragma once

#include "target/subtarget.h"

namespace cg {

/// Whether two address spaces can name the same bytes, if one of them is written.
inline bool mayShareMemory(const Target& target, u8 first, u8 second) {
  const u8 constant = target.lanes.constantSpace;
  return first == second || ((first == 0 || second == 0) && first != constant && second != constant);
}

/// Gives addresses to the variables in shared memory that a function uses, which hold in every kernel.
void addCommonShared(const Function& function, Machine& machine);

/// Gives shared variables their addresses, leaves the function one exit, and makes each indirect call's target uniform.
void prepareForLanes(Function& function);

/// Leaves a reducible graph in which each loop is entered from one block and repeated from one, both ending in jumps.
void structureLoops(Function& function);

/// Needs legal operations. Keeps small local arrays in registers; an access at a variable index compares it with each.
void promoteArrays(Function& function);

/// Needs loops structured and dead code removed. Gives each value its spread. Afterwards no mask is a phi or outlives a
/// loop that lanes leave at different times, and no scalar does that either.
void findUniformValues(Function& function);

/// Needs spreads. Joins accesses to neighbouring words, as far as the `coalesce` rules allow.
void mergeAccesses(Function& function);

/// Needs instructions selected. Replaces each tuple by its 32-bit parts, binds inputs to their registers, and copies
/// between the banks until each instruction has operands that it can encode.
void settleOperands(Function& function);

/// Needs operands settled. Starts loads early, and otherwise keeps few vector registers in use.
void scheduleBlocks(Function& function);

/// Needs vector registers allocated. Replaces the graph by the wave's, with generic operations on the execution mask.
void maskLanes(Function& function);

/// Puts short-lived masks in the register that the short encodings imply.
void favourMasks(Function& function);

}  // namespace cg
