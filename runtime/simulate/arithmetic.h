// What the generic operations compute, on one lane. A value is its bits, zero-extended.
#pragma once

#include <array>

#include "ir/operation.h"
#include "ir/type.h"

namespace cg {

struct Calculation {
  Op op = Op::None;
  Type result;
  std::array<Type, 4> types{};  ///< Of the operands that are values, as are the next.
  i64 attribute = 0;            ///< The first operand that is not.
};

/// Fails on an operation that it does not know. Without `keepsDenormals`, arithmetic on f32 flushes them to zero.
u64 calculate(const Calculation& what, const std::array<u64, 4>& operands, bool keepsDenormals);

}  // namespace cg
