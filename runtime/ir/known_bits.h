// What can be told about an integer's bits from the few operations that lead to it.
// Both facts hold of the register, whatever the inputs, so they also hold where LLVM would see poison.
#pragma once

#include "ir/function.h"

namespace cg {

/// A mask of bits that are always zero. Bits past the type's width are set. Zero for a type wider than 64 bits.
u64 knownZeros(const Function& function, ValueId value);

/// How many of the top bits always equal the sign, counting the sign: at least 1.
u32 signBits(const Function& function, ValueId value);

}  // namespace cg
