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

// A verifier knows an access by its width and by how its address was made, so the next three do nothing under one.

/// Joins loads of the bytes of a number. Needs `combine`.
void mergeLoads(Function& function);

/// Rewrites the recurrences of innermost loops in terms of the variables that cost least. Needs frequencies and exact
/// counts of uses, and leaves them.
void reduceStrength(Function& function);

/// Brings addresses to the accesses that can fold them, and shares the bases of far offsets. Needs counts of uses.
void sinkAddresses(Function& function);

/// Joins neighbouring stores of constants. Needs legal operations, and must come before slots share memory.
void mergeStores(Function& function);

/// Moves an operation down to a less frequent block that all of its users are under. Needs resolved operands.
void sinkOperations(Function& function);

}  // namespace cg
