#pragma once

#include "ir/function.h"

namespace cg {

/// Whether an instruction must stay even if nothing uses its results.
inline bool hasEffects(const Instr& instr, Traits traits) {
  return (traits & (kWrites | kEffect | kTerminator | kWritesState)) || instr.has(kVolatile);
}

/// Needs control flow analysed. Resolves every operand, erases what nothing needs (cycles of phis too), and leaves
/// each value's count of uses exact.
void removeDeadCode(Function& function);

/// Also renumbers the values, on a target with lanes. It takes vectors and tuples apart, which leaves most of them
/// dead.
void removeDeadValues(Function& function);

}  // namespace cg
