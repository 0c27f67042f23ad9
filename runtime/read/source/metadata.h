// The metadata that the readers themselves act on.
#pragma once

#include "ir/module.h"
#include "read/source/limits.h"

namespace cg::reading {

/// The first operand of the `!prof` node of a terminator.
inline constexpr std::string_view kBranchWeights = "branch_weights";

/// Refuses the kinds of metadata on a function or a variable that would change the object file.
inline void checkGlobalAttachment(std::string_view kind) {
  for (const std::string_view refused : {"associated", "exclude", "func_sanitize", "kcfi_type", "pcsections"}) {
    if (kind == refused) refuse(fmt::format("!{} metadata", kind));
  }
}

/// Of several nodes of one kind, the first counts.
inline void attach(Symbol& symbol, std::string_view kind, MetadataId node) {
  checkGlobalAttachment(kind);
  if (kind == "dbg" && !symbol.debugInfo) symbol.debugInfo = node;
  if (kind == "llvm.preserve.access.index" && !symbol.accessedType) symbol.accessedType = node;
}

}  // namespace cg::reading
