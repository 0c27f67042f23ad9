// What a function's exception table will say.
#pragma once

#include <span>
#include <vector>

#include "ir/instr.h"
#include "ir/module.h"

namespace cg {

struct LandingPad {
  /// In the order that they are tried. A positive one catches the type with that number. A negative one is an
  /// exception specification, whose list starts at `filters[-1 - clause]`.
  std::span<const i32> clauses;
  bool isCleanup = false;
};

/// In finished code, a call that can reach a landing pad.
struct UnwindingCall {
  LabelId after;  ///< No other call comes between the call and this label.
  LabelId landing;
  u32 pad = 0;  ///< An index of Exceptions::pads.
};

struct Exceptions {
  std::vector<LandingPad> pads;
  std::vector<SymbolId> types;       ///< Numbered from 1. One with no symbol stands for any type.
  std::vector<u32> filters;          ///< Lists of the numbers of types, each ended by zero.
  std::vector<UnwindingCall> calls;  ///< In the order of the code.

  void clear() {
    pads.clear();
    types.clear();
    filters.clear();
    calls.clear();
  }
};

}  // namespace cg
