// The numbers that need more than the lexer's 64 bits of integer.
#pragma once

#include "read/source/constant.h"

namespace cg::reading {

/// `text` is decimal digits, perhaps after a sign. As in LLVM, what does not fit the constant's type is cut off.
void setWideInteger(Constant& constant, std::string_view text, Arena& arena);

/// Returns false if the text is not a number that the constant's type holds exactly.
bool setFloat(Constant& constant, std::string_view text, Arena& arena);

}  // namespace cg::reading
