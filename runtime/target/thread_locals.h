// The data through which code finds thread-local variables, where that is not left to the linker.
#pragma once

#include "target/subtarget.h"

namespace cg {

/// Puts a record for the library's `__emutls_get_address` in place of each variable, as its stand-in.
void emulateThreadLocals(Module& module, Machine& machine);
/// For Mach-O. Each variable becomes a descriptor, whose first word is a function that gives the variable's address.
void describeThreadLocals(Module& module);
/// For ELF. Any of the module's own variables serves to find their block, so they get the same one as their stand-in.
void shareThreadBlock(const Module& module, Machine& machine);

}  // namespace cg
