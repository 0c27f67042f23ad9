// Breaks a value of any type into parts that registers can hold, and puts it together again: for phis and calls.
#include <utility>

#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {
namespace {

bool isHalving(Type type, Type next) { return type.isInteger() && next.isInteger() && next.bits() < type.bits(); }

}  // namespace

Type Legalizer::stepTowardsParts(Type type, const Partition& partition) const {
  if (const Placement* placement = partition.find(type)) return placement->passedAs;
  if (partition.placements.empty() && subtarget().isLegal(type)) return {};
  if (target().hasLanes && type.lanes() > 1 && type.bits() == 16) return wordsFor(type);
  if (type.isVector()) return type.element();
  if (type.isFloat()) return Type::integer(type.bits());
  if (const Type widened = subtarget().widened(type.bits()); widened != type) return widened;
  if (type.bits() <= (target().hasLanes ? subtarget().widened(1) : subtarget().word).bits())
    fail("the calling convention has no place for a value of type {}", type.name());
  return Type::integer(type.bits() / 2);
}

void Legalizer::appendPartTypes(Type type, const Partition& partition, Scratch<Type>& types) const {
  const Type next = stepTowardsParts(type, partition);
  if (!next) return types.push_back(type);
  const u32 count = next == type.element() ? type.lanes() : isHalving(type, next) ? 2 : 1;
  for (u32 i = 0; i < count; ++i) appendPartTypes(next, partition, types);
}

ValueId Legalizer::reinterpret(ValueId value, Type type) {
  if (target().hasLanes && (type.isVector() || typeOf(value).isVector())) return regroup(value, type);
  const ValueId whole = unary(Op::Bitcast, Type::integer(typeOf(value).totalBits()), value);
  return unary(Op::Bitcast, type, unary(Op::AnyExt, Type::integer(type.totalBits()), whole));
}

void Legalizer::appendParts(ValueId value, const Partition& partition, Values& parts) {
  using Extension = Argument::Extension;
  const Type type = typeOf(value);
  const Type next = stepTowardsParts(type, partition);
  if (!next) return parts.push_back(value);
  if (next == type.element()) {
    for (u32 i = 0; i < type.lanes(); ++i) appendParts(lane(value, i), partition, parts);
  } else if (isHalving(type, next)) {
    const bool highFirst = function().module->bigEndian;
    for (const Op half : {highFirst ? Op::High : Op::Low, highFirst ? Op::Low : Op::High})
      appendParts(unary(half, next, value), partition, parts);
  } else if (const Placement* placement = partition.find(type); placement && placement->zeroExtended) {
    appendParts(unary(Op::ZExt, next, value), partition, parts);
  } else if (type.isInteger() && next.isInteger() && partition.extension != Extension::None) {
    appendParts(unary(partition.extension == Extension::Sign ? Op::SExt : Op::ZExt, next, value), partition, parts);
  } else {
    appendParts(reinterpret(value, next), partition, parts);
  }
}

ValueId Legalizer::assemble(Type type, const Partition& partition, std::span<const ValueId>& parts) {
  using Extension = Argument::Extension;
  const Type next = stepTowardsParts(type, partition);
  if (!next) return std::exchange(parts, parts.subspan(1)).front();
  if (next == type.element()) {
    Values lanes = newValues();
    for (u32 i = 0; i < type.lanes(); ++i) lanes.push_back(assemble(next, partition, parts));
    return vectorOf(type, lanes);
  }
  ValueId first = assemble(next, partition, parts);
  if (isHalving(type, next)) {
    ValueId second = assemble(next, partition, parts);
    if (function().module->bigEndian) std::swap(first, second);
    return build(Op::Pair, type, {Operand::of(first), Operand::of(second)});
  }
  if (type.isInteger() && subtarget().isLegal(next) && partition.extension != Extension::None &&
      !partition.find(type)) {
    const Op assumption = partition.extension == Extension::Sign ? Op::AssumeSExt : Op::AssumeZExt;
    first = build(assumption, next, {Operand::of(first), operand(type.bits())});
  }
  return reinterpret(first, type);
}

}  // namespace cg
