// The integer functions of the description language. The generator evaluates them, and generated code calls them.
// All are total: integers are 64 bits wide and wrap.
#pragma once

#include <algorithm>

#include "ir/operation.h"
#include "support/integers.h"

namespace cg::arithmetic {

constexpr i64 shiftLeft(i64 value, u64 amount) { return amount < 64 ? static_cast<u64>(value) << amount : 0; }
constexpr i64 shiftRight(i64 value, u64 amount) { return value >> std::min<u64>(amount, 63); }
constexpr i64 shiftRightUnsigned(u64 value, u64 amount) { return amount < 64 ? value >> amount : 0; }
constexpr i64 divide(i64 a, i64 b) { return b == 0 ? 0 : b == -1 ? -static_cast<u64>(a) : a / b; }
constexpr i64 remainder(i64 a, i64 b) { return b == 0 || b == -1 ? 0 : a % b; }
constexpr i64 slice(i64 value, i64 high, i64 low) { return zeroExtend(shiftRight(value, low), high - low + 1); }

constexpr i64 least(i64 a, i64 b) { return std::min(a, b); }
constexpr i64 greatest(i64 a, i64 b) { return std::max(a, b); }
constexpr i64 magnitude(i64 value) { return value < 0 ? -static_cast<u64>(value) : value; }
constexpr i64 isPowerOfTwo(i64 value) { return std::has_single_bit(static_cast<u64>(value)); }
constexpr i64 highestBit(i64 value) { return floorLog2(value); }
constexpr i64 trailingZeros(i64 value) { return std::countr_zero(static_cast<u64>(value)); }
constexpr i64 ones(i64 value) { return std::popcount(static_cast<u64>(value)); }
constexpr i64 mask(i64 bits) { return lowMask(bits); }
constexpr i64 asUnsigned(i64 value, i64 bits) { return zeroExtend(value, bits); }
constexpr i64 asSigned(i64 value, i64 bits) { return bits > 0 ? signExtend(value, bits) : 0; }

/// Whether an integer predicate holds of two sign-extended constants.
constexpr i64 compare(i64 predicate, i64 a, i64 b) {
  const u64 left = a;
  const u64 right = b;
  bool holds = a > b;
  switch (static_cast<IntPredicate>(predicate & ~1)) {
    case IntPredicate::Eq: holds = a == b; break;
    case IntPredicate::Ult: holds = left < right; break;
    case IntPredicate::Ugt: holds = left > right; break;
    case IntPredicate::Slt: holds = a < b; break;
    default: break;
  }
  return holds != (predicate & 1);
}

// Division by a constant d is multiplication by m = ceil(2^(bits + s) / d), keeping the upper half, and a shift by s.
// That is exact for dividends below 2^precision when m*d - 2^(bits + s) is at most 2^(bits + s - precision)
// (Granlund and Montgomery).

/// The low `bits` bits of m. It has one more bit if the shift is that of the power of two above d.
constexpr i64 reciprocal(i64 divisor, i64 bits, i64 shift) {
  __extension__ using Wide = unsigned __int128;
  const Wide belowPower = bits + shift >= 128 ? ~Wide{0} : (Wide{1} << (bits + shift)) - 1;
  return asSigned(static_cast<i64>(belowPower / std::max<u64>(divisor, 1) + 1), bits);
}

/// The least shift s that makes the product exact.
constexpr i64 reciprocalShift(i64 divisor, i64 bits, i64 precision) {
  __extension__ using Wide = unsigned __int128;
  const u64 d = std::max<u64>(divisor, 1);
  i64 shift = 0;
  for (; bits + shift < 128; ++shift) {
    const Wide excess = d - 1 - ((Wide{1} << (bits + shift)) - 1) % d;
    if (excess <= Wide{1} << (bits + shift - precision)) break;
  }
  return shift;
}

}  // namespace cg::arithmetic
