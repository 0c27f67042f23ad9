// Writes an object as a relocatable ELF file, of either class and either byte order.
#pragma once

#include <string>

#include "emit/object.h"
#include "target/target.h"

namespace cg {

/// Changes the object, whose relocations may come to name sections in place of temporary symbols.
std::string writeElf(Object& object, const Target& target);

}  // namespace cg
