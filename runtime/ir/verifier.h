// Checks of the IR's invariants. Each throws an Error that quotes the offending instruction.
#pragma once

#include "ir/function.h"

namespace cg {

enum class IrForm : u8 {
  Ssa,        ///< Structure, types and dominance are checked.
  Allocated,  ///< Only structure is, and a block may end in any number of branches.
};

/// In SSA form this first brings the control-flow analysis up to date.
void verify(Function& function, IrForm form);

/// Checks that each value is defined before its uses, with one pass over the operands. Needs `analyseControlFlow`.
/// It keeps its buffer between functions.
class DominanceChecker {
 public:
  void check(const Function& function);

 private:
  std::vector<u32> definedIn_;  ///< By value: the index of its block, once the pass has gone by the definition.
};

}  // namespace cg
