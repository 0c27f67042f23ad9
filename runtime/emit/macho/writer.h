// Writes an object as a 32-bit Mach-O file.
#pragma once

#include <optional>

#include "emit/object.h"
#include "target/subtarget.h"

namespace cg::macho {

using Version = std::array<u32, 3>;
/// The oldest iOS that the code is for, if the triple names one.
std::optional<Version> leastVersion(std::string_view triple);

std::string writeObject(const Object& object, const Module& module, const Machine& machine);

}  // namespace cg::macho
