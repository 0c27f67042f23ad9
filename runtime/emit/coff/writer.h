// Writes an object as a COFF file.
#pragma once

#include "emit/object.h"

namespace cg::coff {

/// What the linker does with a section in a group, by COFF's numbers.
enum class Selection : u8 { None, OneOnly, Any, SameSize, ExactMatch, Associative, Largest };

/// The section that holds a group's key is chosen as the comdat says. The others go with that one.
Selection selectionOf(const Object& object, SectionId id);

/// Changes the object, whose sections get symbols.
std::string writeObject(Object& object, const Target& target);

}  // namespace cg::coff
