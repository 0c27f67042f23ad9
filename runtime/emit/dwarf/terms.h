// What has become of a value that was read. The passes have replaced it, wrapped it or folded it away, but erased
// instructions stay readable, so it can often be worked out from one that is left.
#pragma once

#include "ir/function.h"

namespace cg::dwarf {

/// The low `bits` bits of `(base & mask) + addend`, zero-extended.
struct Term {
  enum class Base : u8 {
    Unknown,
    Zero,
    Value,         ///< `value`, wherever the allocator has it.
    FrameAddress,  ///< `offset` from the frame's.
    FrameWord,     ///< What is always there.
    Pair,          ///< `value` is the low half, and `high` the other.
  };

  Base base = Base::Unknown;
  u32 bits = 0;
  u32 baseBits = 0;
  ValueId value, high;
  i64 offset = 0;
  i64 mask = -1, addend = 0;
};

/// The function is finished.
Term termOf(const Function& function, ValueId value);

}  // namespace cg::dwarf
