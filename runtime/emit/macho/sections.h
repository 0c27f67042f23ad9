// Mach-O's types and attributes of sections. A Section's name is "segment,section", and `machFlags` has these.
#pragma once

#include "emit/object.h"

namespace cg::macho {

enum SectionFlags : u32 {
  kRegular = 0x00,
  kZeroFill = 0x01,
  kStrings = 0x02,
  kPointers = 0x06,
  kConstructors = 0x09,
  kDestructors = 0x0A,
  kThreadData = 0x11,
  kThreadZeroFill = 0x12,
  kThreadPointers = 0x14,
  kTypeMask = 0xFF,

  kSomeInstructions = 0x400,
  kPureInstructions = 0x80000000,
};

/// The loader fills each word of such a section, from a table that names its symbol.
inline bool holdsPointers(const Section& section) {
  const u32 type = section.machFlags & kTypeMask;
  return type == kPointers || type == kThreadPointers;
}

/// Takes "segment,section[,type[,attribute+attribute]]", as the IR and assembly write it.
Section parseSection(std::string_view specifier, Arena& arena);
std::string spellSection(const Section& section);

}  // namespace cg::macho
