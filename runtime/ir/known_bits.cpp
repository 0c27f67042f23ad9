#include "ir/known_bits.h"

#include <optional>

namespace cg {
namespace {

constexpr u32 kMostPhiOperands = 4;

/// Looks at a bounded number of values, so that each question takes constant time.
class Explorer {
 public:
  explicit Explorer(const Function& function) : function_(function) {}

  u64 zeros(const Operand& operand, u32 depth) {
    if (!operand.isValue()) return 0;
    const Value& value = function_[function_.resolve(operand.value())];
    if (!value.type.isInteger() || value.type.bits() > 64) return 0;
    const u64 beyond = ~lowMask(value.type.bits());
    if (value.isNumber()) return ~static_cast<u64>(value.bits) | beyond;
    if (value.isConstant() || !mayGoOn(depth)) return beyond;
    return zerosOf(*value.definition, value.type.bits(), depth + 1) | beyond;
  }

  u32 signs(const Operand& operand, u32 depth) {
    if (!operand.isValue()) return 1;
    const Value& value = function_[function_.resolve(operand.value())];
    const u32 width = value.type.bits();
    if (!value.type.isInteger() || width > 64) return 1;
    if (value.isNumber()) return std::countl_zero(static_cast<u64>(value.bits ^ (value.bits >> 63))) - (64 - width);
    if (value.isConstant() || !mayGoOn(depth)) return 1;
    const Instr& instr = *value.definition;
    const auto input = [&](u32 index) { return signs(instr.use(index), depth + 1); };
    switch (instr.op) {
      case Op::LoadSExt:
      case Op::AssumeSExt:
      case Op::SExtFrom: return width - instr.attribute(1) + 1;
      case Op::SExt: return width - widthOf(instr, 0) + input(0);
      case Op::AShr: return std::min(width, input(0) + amount(instr, width).value_or(0));
      case Op::Select: return std::min(input(1), input(2));
      case Op::Or:
      case Op::Xor: return std::min(input(0), input(1));
      case Op::Phi: {
        u32 fewest = instr.useCount <= kMostPhiOperands ? width : 1;
        for (u32 i = 0; i < instr.useCount && fewest > 1; ++i) fewest = std::min(fewest, input(i));
        return fewest;
      }
      default: return std::max(1, std::countl_one(zeros(operand, depth)) - static_cast<int>(64 - width));
    }
  }

 private:
  bool mayGoOn(u32 depth) { return depth < 5 && ++visited_ <= 24; }
  u32 widthOf(const Instr& instr, u32 index) const { return function_.typeOf(instr.input(index)).bits(); }

  std::optional<u32> amount(const Instr& shift, u32 width) const {
    const Value& value = function_[function_.resolve(shift.input(1))];
    return value.isNumber() && static_cast<u64>(value.bits) < width ? std::optional<u32>(value.bits) : std::nullopt;
  }

  static u64 atMostBits(u32 count) { return ~lowMask(count); }
  static u32 significantBits(u64 zeros) { return 64 - std::countl_one(zeros); }

  u64 zerosOf(const Instr& instr, u32 width, u32 depth) {
    const auto input = [&](u32 index) { return zeros(instr.use(index), depth); };
    switch (instr.op) {
      case Op::AssumeZExt:
      case Op::LoadZExt: return atMostBits(instr.attribute(1));
      case Op::GetLane: return atMostBits(widthOf(instr, 0));
      case Op::ZExt:
      case Op::Low:
      case Op::Uniformly:
      case Op::Trunc: return input(0);
      case Op::High: return input(0) >> width;
      case Op::Pair: return (input(0) & lowMask(width / 2)) | input(1) << width / 2;
      case Op::UMin: return atMostBits(std::min(significantBits(input(0)), significantBits(input(1))));
      case Op::And: return input(0) | input(1);
      case Op::Or:
      case Op::Xor: {
        const u64 first = input(0);
        return (first & lowMask(width)) ? first & input(1) : 0;
      }
      case Op::Select: return input(1) & input(2);
      case Op::Shl: {
        const std::optional<u32> by = amount(instr, width);
        return by ? input(0) << *by | lowMask(*by) : 0;
      }
      case Op::LShr: {
        const std::optional<u32> by = amount(instr, width);
        return by ? ~(~input(0) >> *by) : atMostBits(significantBits(input(0)));
      }
      case Op::Add: {
        const u32 first = significantBits(input(0));
        return first < width ? atMostBits(std::max(first, significantBits(input(1))) + 1) : 0;
      }
      case Op::Mul: return atMostBits(significantBits(input(0)) + significantBits(input(1)));
      case Op::Ctlz:
      case Op::Cttz:
      case Op::Ctpop: return atMostBits(std::bit_width(width));
      case Op::Phi: {
        u64 common = instr.useCount <= kMostPhiOperands ? lowMask(width) : 0;
        for (u32 i = 0; i < instr.useCount && common != 0; ++i) common &= input(i);
        return common;
      }
      default: return 0;
    }
  }

  const Function& function_;
  u32 visited_ = 0;
};

}  // namespace

u64 knownZeros(const Function& function, ValueId value) { return Explorer(function).zeros(Operand::of(value), 0); }

u32 signBits(const Function& function, ValueId value) { return Explorer(function).signs(Operand::of(value), 0); }

}  // namespace cg
