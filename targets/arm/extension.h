// The parts of an object file that only ARM has.
#pragma once

#include "emit/extension.h"

namespace cg::arm {

std::unique_ptr<FormatExtension> makeExtension();

/// An unsigned number in LEB128, which both build attributes and unwind opcodes use.
inline void appendVariableLength(std::vector<u8>& bytes, u64 value) {
  for (; value >= 0x80; value >>= 7) bytes.push_back(0x80 | (value & 0x7F));
  bytes.push_back(value);
}

// Build attributes tell the linker what the code needs and which variant of the ABI it follows.
void addAttributes(Object& object, const EmitContext& context);
void printAttributes(Text& text, const EmitContext& context);

}  // namespace cg::arm
