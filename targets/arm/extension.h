// The parts of an object file that only ARM has.
#pragma once

#include <map>

#include "emit/extension.h"

namespace cg::arm {

std::unique_ptr<FormatExtension> makeExtension();

/// An unsigned number in LEB128, which both build attributes and unwind opcodes use.
inline void appendVariableLength(std::vector<u8>& bytes, u64 value) {
  for (; value >= 0x80; value >>= 7) bytes.push_back(0x80 | (value & 0x7F));
  bytes.push_back(value);
}

/// They tell the linker what the code needs and which variant of the ABI it follows. Each tag has its encoded value.
using BuildAttributes = std::map<u32, std::vector<u8>>;

BuildAttributes attributesOf(const EmitContext& context);
/// Returns false if the directive is not about attributes.
bool readAttribute(BuildAttributes& attributes, std::string_view directive, DirectiveReader& operands);
void addAttributes(Object& object, const BuildAttributes& attributes);
void printAttributes(Text& text, const EmitContext& context);

}  // namespace cg::arm
