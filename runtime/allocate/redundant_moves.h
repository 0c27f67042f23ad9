#pragma once

#include "allocate/liveness.h"

namespace cg {

/// Erases the copies, reloads and rematerialisations into a register that already holds the value.
void removeRedundantMoves(Function& function, const Liveness& liveness);

}  // namespace cg
