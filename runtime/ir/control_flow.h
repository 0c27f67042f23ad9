// The order of blocks, dominators, loops and frequencies.
#pragma once

#include "ir/function.h"

namespace cg {

/// Drops unreachable blocks, sorts the rest in reverse postorder, and finds dominators and natural loops.
/// It does nothing if the graph has not changed since the last call.
void analyseControlFlow(Function& function);

/// Gives each edge that has none a probability. Needs `analyseControlFlow`, and calls not yet lowered.
void estimateProbabilities(Function& function);

/// Gives each block a frequency. Needs `analyseControlFlow` and probabilities.
void estimateFrequencies(Function& function);

}  // namespace cg
