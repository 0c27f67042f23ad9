// The IR as text, for people and for file tests. Nothing reads it back.
#pragma once

#include <string>

#include "ir/function.h"

namespace cg {

std::string print(const Function& function);
/// One line, without indentation or a newline.
std::string print(const Function& function, const Instr& instr);

}  // namespace cg
