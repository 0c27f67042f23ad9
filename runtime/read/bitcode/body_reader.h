// Decodes the instructions of a bitcode function, and hands each to the builder.
#pragma once

#include "read/bitcode/module_reader.h"

namespace cg::reading {

std::unique_ptr<BodyReader> newBitcodeBodyReader(const BitcodeModule& module);

}  // namespace cg::reading
