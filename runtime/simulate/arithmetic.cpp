#include "simulate/arithmetic.h"

#include <cmath>
#include <optional>

#include "support/error.h"
#include "target/rule_arithmetic.h"

namespace cg {
namespace {

__extension__ using Wide = __int128;
using Inputs = std::array<u64, 4>;

u32 fractionBits(Type type) { return type.bits() == 16 ? 10 : type.bits() == 32 ? 23 : 52; }
u64 signBit(Type type) { return u64{1} << (type.bits() - 1); }
u64 exponentMask(Type type) { return (signBit(type) - 1) & ~lowMask(fractionBits(type)); }

double toDouble(u64 bits, Type type) {
  if (type.bits() == 64) return std::bit_cast<double>(bits);
  if (type.bits() == 32) return std::bit_cast<float>(static_cast<u32>(bits));
  const int exponent = static_cast<int>((bits >> 10) & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  const double size = exponent == 31
                          ? (fraction == 0 ? INFINITY : NAN)
                          : std::ldexp(exponent == 0 ? fraction : fraction + 1024, std::max(exponent, 1) - 25);
  return bits & 0x8000 ? -size : size;
}

u64 fromDouble(double value, Type type) {
  if (type.bits() == 64) return std::bit_cast<u64>(value);
  if (type.bits() == 32) return std::bit_cast<u32>(static_cast<float>(value));
  const u64 sign = std::signbit(value) ? 0x8000 : 0;
  if (!(std::abs(value) < 65520)) return sign | (std::isnan(value) ? 0x7E00 : 0x7C00);
  const int exponent = std::max(value == 0 ? -14 : std::ilogb(value), -14);
  // A significand that rounds up to the next power of two carries into the exponent.
  return sign | ((static_cast<u64>(exponent + 14) << 10) +
                 static_cast<u64>(std::nearbyint(std::ldexp(std::abs(value), 10 - exponent))));
}

/// The bit that `is_fpclass` has for a value.
u32 classOf(u64 bits, Type type) {
  const u64 exponent = bits & exponentMask(type);
  const u64 fraction = bits & lowMask(fractionBits(type));
  if (exponent == exponentMask(type) && fraction != 0) return fraction >> (fractionBits(type) - 1);
  const u32 rank = exponent == exponentMask(type) ? 3 : exponent != 0 ? 2 : fraction != 0 ? 1 : 0;
  return bits & signBit(type) ? 5 - rank : 6 + rank;
}

/// Of two zeros, the negative one is the less.
double lesser(double a, double b) { return a == b ? (std::signbit(a) ? a : b) : std::fmin(a, b); }

std::optional<double> onFloats(Op op, double a, double b, double c, i64 n, Type type) {
  int exponent = 0;
  const int scale = static_cast<int>(std::clamp<i64>(n, -5000, 5000));
  switch (op) {
    case Op::FAdd: return a + b;
    case Op::FSub: return a - b;
    case Op::FMul: return a * b;
    case Op::FDiv: return a / b;
    case Op::Sqrt: return std::sqrt(a);
    case Op::Fma:
      return type.bits() == 32 ? std::fma(static_cast<float>(a), static_cast<float>(b), static_cast<float>(c))
                               : std::fma(a, b, c);
    case Op::ScaledFma:
      return scale == 0 ? onFloats(Op::Fma, a, b, c, 0, type)
                        : static_cast<double>(std::ldexp(std::fmal(a, b, c), scale));
    case Op::MinNum: return lesser(a, b);
    case Op::MaxNum: return -lesser(-a, -b);
    case Op::Floor: return std::floor(a);
    case Op::Ceil: return std::ceil(a);
    case Op::FTrunc: return std::trunc(a);
    case Op::RoundEven: return std::nearbyint(a);
    case Op::Sin: return std::sin(a);
    case Op::Cos: return std::cos(a);
    case Op::Exp2: return std::exp2(a);
    case Op::Log2: return std::log2(a);
    case Op::LdExp: return std::ldexp(a, scale);
    case Op::FrExpFraction: return std::frexp(a, &exponent);
    case Op::FPExt:
    case Op::FPTrunc: return a;
    default: return std::nullopt;
  }
}

u64 saturated(Wide value, u32 bits, bool isSigned) {
  const Wide most = lowMask(bits - isSigned);
  return static_cast<u64>(std::clamp<Wide>(value, isSigned ? -most - 1 : 0, most));
}

std::optional<u64> withFloats(const Calculation& what, const Inputs& x, bool keepsDenormals) {
  const auto flush = [&](u64 bits, Type type) {
    return !keepsDenormals && type == Type::floating(32) && (bits & exponentMask(type)) == 0 ? bits & signBit(type)
                                                                                             : bits;
  };
  const auto real = [&](u32 i) {
    return what.types[i].isFloat() ? toDouble(flush(x[i], what.types[i]), what.types[i]) : 0;
  };
  const Type type = what.types[0];
  const double a = real(0);
  int exponent = 0;
  switch (what.op) {
    case Op::FNeg: return x[0] ^ signBit(type);
    case Op::FAbs: return x[0] & ~signBit(type);
    case Op::CopySign: return (x[0] & ~signBit(type)) | (x[1] & signBit(type));
    case Op::IsFPClass: return what.attribute >> classOf(x[0], type);
    case Op::FCmp: return what.attribute >> (a == real(1) ? 0 : a > real(1) ? 1 : a < real(1) ? 2 : 3);
    case Op::FrExpExponent: std::frexp(a, &exponent); return exponent;
    case Op::FPToSISat:
    case Op::FPToUISat:
      return saturated(std::isnan(a) ? 0 : static_cast<Wide>(std::clamp(a, -0x1p65, 0x1p65)), what.result.bits(),
                       what.op == Op::FPToSISat);
    default: break;
  }
  const u32 last = what.op == Op::ScaledFma ? 3 : 1;
  const std::optional<double> value =
      onFloats(what.op, a, real(1), real(2), signExtend(x[last], std::max(what.types[last].bits(), 1U)), type);
  return value ? std::optional(flush(fromDouble(*value, what.result), what.result)) : std::nullopt;
}

u64 reversed(u64 value, u32 bits, u32 group) {
  u64 result = 0;
  for (u32 done = 0; done < bits; done += group) result = result << group | zeroExtend(value >> done, group);
  return result;
}

std::optional<u64> withIntegers(const Calculation& what, const Inputs& x) {
  const u32 bits = what.types[0].bits();
  const auto [a, b, c, unused] = x;
  const i64 signedA = signExtend(a, bits);
  const i64 signedB = signExtend(b, bits);
  switch (what.op) {
    case Op::Add: return a + b;
    case Op::Sub: return a - b;
    case Op::Mul: return a * b;
    case Op::UDiv: return b == 0 ? 0 : a / b;
    case Op::URem: return b == 0 ? a : a % b;
    case Op::SDiv: return arithmetic::divide(signedA, signedB);
    case Op::SRem: return arithmetic::remainder(signedA, signedB);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Xor: return a ^ b;
    case Op::Shl: return arithmetic::shiftLeft(static_cast<i64>(a), b);
    case Op::LShr: return arithmetic::shiftRightUnsigned(a, b);
    case Op::AShr: return arithmetic::shiftRight(signedA, b);
    case Op::RotR: return static_cast<u64>((Wide{a} << bits | a) >> b % bits);
    case Op::FShr: return static_cast<u64>((Wide{a} << bits | b) >> c % bits);
    case Op::SMin: return std::min(signedA, signedB);
    case Op::SMax: return std::max(signedA, signedB);
    case Op::UMin: return std::min(a, b);
    case Op::UMax: return std::max(a, b);
    case Op::Abs: return arithmetic::magnitude(signedA);
    case Op::Ctlz: return bits - std::bit_width(a);
    case Op::Cttz: return a == 0 ? bits : std::countr_zero(a);
    case Op::Ctpop: return std::popcount(a);
    case Op::BSwap: return reversed(a, bits, 8);
    case Op::BitReverse: return reversed(a, bits, 1);
    case Op::UMulHigh: return static_cast<u64>(static_cast<__uint128_t>(a) * b >> bits);
    case Op::SMulHigh: return static_cast<u64>(Wide{signedA} * signedB >> bits);
    case Op::UAddSat: return saturated(Wide{a} + b, bits, false);
    case Op::USubSat: return saturated(Wide{a} - b, bits, false);
    case Op::SAddSat: return saturated(Wide{signedA} + signedB, bits, true);
    case Op::SSubSat: return saturated(Wide{signedA} - signedB, bits, true);
    case Op::UAddOverflows: return zeroExtend(a + b, bits) < a;
    case Op::SAddOverflows: return Wide{signedA} + signedB != signExtend(a + b, bits);
    case Op::SSubOverflows: return Wide{signedA} - signedB != signExtend(a - b, bits);
    case Op::ICmp: return arithmetic::compare(what.attribute, signedA, signedB);
    case Op::SExt: return signedA;
    case Op::SExtFrom: return signExtend(a, what.attribute);
    case Op::High: return a >> bits / 2;
    case Op::Pair: return a | b << bits;
    case Op::SIToFP: return fromDouble(static_cast<double>(signedA), what.result);
    case Op::UIToFP: return fromDouble(static_cast<double>(a), what.result);
    default: return std::nullopt;
  }
}

}  // namespace

u64 calculate(const Calculation& what, const Inputs& operands, bool keepsDenormals) {
  std::optional<u64> result;
  switch (what.op) {
    case Op::Select: result = operands[operands[0] ? 1 : 2]; break;
    case Op::ZExt:
    case Op::AnyExt:
    case Op::Trunc:
    case Op::Low:
    case Op::Bitcast: result = operands[0]; break;
    default:
      result = what.types[0].isFloat() ? withFloats(what, operands, keepsDenormals) : withIntegers(what, operands);
  }
  if (!result) fail("the operation '{}' cannot be simulated", genericInfo(what.op).name);
  return zeroExtend(*result, what.result.bits());
}

}  // namespace cg
