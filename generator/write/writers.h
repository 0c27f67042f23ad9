// One writer per output. Each returns the text of a file.
#pragma once

#include <string>

#include "check/model.h"

namespace cg::gen {

/// Opcodes, register numbers and declarations, for the other files.
std::string writeHeader(const Model& model);
/// Registers, classes, conventions and the descriptor that ties all the tables together.
std::string writeRegisterInfo(const Model& model);
/// Operand types and instructions.
std::string writeInstructionInfo(const Model& model);
std::string writeEncoder(const Model& model);
/// What each instruction does, for the simulator.
std::string writeMeanings(const Model& model);
/// The rules on generic operations.
std::string writeLegalizer(const Model& model);
/// The select rules, with the matchers and the operand forms that they use.
std::string writeMatcher(const Model& model);
/// The rules that run after allocation.
std::string writeVectorRules(const Model& model);
std::string writeExpansion(const Model& model);

std::string dumpJson(const Model& model);

}  // namespace cg::gen
