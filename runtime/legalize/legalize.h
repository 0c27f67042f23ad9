// The passes that leave only what a target can select.
#pragma once

#include "ir/function.h"

namespace cg {

/// Needs probabilities. Replaces each switch by comparisons, bit tests and jump tables. Leaves at most one indirect
/// jump, each of whose targets has no other predecessor, so that any edge can be split later.
void lowerSwitches(Function& function);

/// Needs control flow analysed. Leaves every live value with a legal type, and calls, returns and parameters in the
/// registers and stack slots of their convention. Fills in `Function::frame`.
void legalize(Function& function);

/// These two need a function as it was read. They leave its control flow analysed.
void protectStack(Function& function);
void unwindByJumps(Function& function);

}  // namespace cg
