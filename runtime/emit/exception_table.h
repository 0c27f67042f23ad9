// The table that a personality routine reads to learn what each call's landing pad handles, in the format that GCC's
// and LLVM's routines share.
#pragma once

#include "ir/function.h"

namespace cg {

struct ExceptionTable {
  SymbolId personality;  ///< None if the function has no table.
  std::span<const u8> bytes;
  std::span<const DataReference> types;  ///< The places that refer to descriptions of types.

  explicit operator bool() const { return static_cast<bool>(personality); }
};

/// Needs finished code. The table must start at the alignment of a pointer.
ExceptionTable makeExceptionTable(const Function& function, Arena& results);

}  // namespace cg
