// The optional passes on generic operations.
#pragma once

#include "ir/function.h"

namespace cg {

/// Applies the combine rules once to each operation, and to what they build.
void combine(Function& function);

/// Turns a branch on `and` or `or` into two branches, and moves a return up to a call that can then be a tail call.
/// Needs probabilities.
void simplifyBranches(Function& function);

/// Removes the repeated and loop-invariant work that addresses and legalisation leave. Needs frequencies.
void numberValues(Function& function);

/// Joins neighbouring stores of constants. Needs legal operations, and must come before slots share memory.
void mergeStores(Function& function);

/// Moves an operation down to a less frequent block that all of its users are under. Needs resolved operands.
void sinkOperations(Function& function);

}  // namespace cg
