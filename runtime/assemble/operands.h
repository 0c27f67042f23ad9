// Writes the operands of an inline assembly statement into its text.
#pragma once

#include <string>

#include "ir/function.h"

namespace cg::assembling {

/// Needs registers allocated. `serial` tells the statement from the others of its function.
std::string withOperands(const Function& function, const Instr& statement, u32 serial);

/// What the text calls a label of the function.
std::string nameOfLabel(const Function& function, LabelId label);

}  // namespace cg::assembling
