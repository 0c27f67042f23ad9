// Turns constants into the bytes and references of an object file.
#pragma once

#include "read/lower/module_builder.h"

namespace cg::reading {

/// `symbol - minus + addend`, which is all that a linker can work out.
struct LinkTimeValue {
  SymbolId symbol;
  SymbolId minus;
  i64 addend = 0;
  u32 bits = 0;               ///< The sum gives this many of the value's low bits.
  bool zeroExtended = false;  ///< The value's other bits are known to be zero.
};

LinkTimeValue evaluate(const ModuleBuilder& builder, const Constant& constant);

/// Sets the symbol's bytes and references.
void layOutInitializer(const ModuleBuilder& builder, const Constant& initializer, Symbol& symbol);

}  // namespace cg::reading
