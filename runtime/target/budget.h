// How many registers a function with lanes may use.
#pragma once

#include "target/subtarget.h"

namespace cg {

/// The vector registers that the function's attributes allow, in order.
std::span<const Reg> vectorBudget(Function& function);
/// Whether a vector register can hold spilled scalars throughout the function.
bool outlastsCalls(const Function& function, Reg reg);
/// The units that the allocator must leave alone: those over the budgets, and the spare ones.
UnitSet unitsOverBudget(Function& function);

}  // namespace cg
