// Breaks a value of any type into parts that registers can hold, and puts it together again: for phis and calls.
#include <utility>

#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {
namespace {

bool isLaneByLane(Type type, Type next) {
  return next == type.element() || (type.lanes() > 2 && next == type.withLanes(1));
}

bool isHalving(Type type, Type next) {
  if (type.isVector()) return type.lanes() > 1 && next == type.half();
  return type.isInteger() && next.isInteger() && next.bits() < type.bits();
}

}  // namespace

/// These steps are LLVM's, as they decide how a vector is passed.
Type Legalizer::stepTowardsRegisters(Type vector) const {
  const Type padded = vector.withLanes(std::bit_ceil(vector.lanes()));
  if (padded != vector) {
    const Type single = vector.withLanes(1);
    return subtarget().isLegal(padded) ? padded : subtarget().isLegal(single) ? single : vector.element();
  }
  if (subtarget().isLegal(vector)) return vector.element();
  if (const Type wider = promoted(vector)) return wider;
  return isLong(vector) ? vector.half() : vector.element();
}

Type Legalizer::stepTowardsParts(Type type, const Partition& partition) const {
  const bool lacksRegisters = type.isVector() && !target().hasLanes && !subtarget().isLegal(type);
  if (const Placement* placement = partition.find(type); placement && !lacksRegisters) return placement->passedAs;
  if (partition.placements.empty() && subtarget().isLegal(type)) return {};
  if (target().hasLanes && type.lanes() > 1 && type.bits() == 16) return wordsFor(type);
  if (type.isVector()) return subtarget().hasVectorRegisters ? stepTowardsRegisters(type) : type.element();
  if (type.isFloat()) return Type::integer(type.bits());
  if (const Type widened = subtarget().widened(type.bits()); widened != type) return widened;
  if (type.bits() <= (target().hasLanes ? subtarget().widened(1) : subtarget().word).bits())
    fail("the calling convention has no place for a value of type {}", type.name());
  return Type::integer(type.bits() / 2);
}

void Legalizer::appendPartTypes(Type type, const Partition& partition, Scratch<Type>& types) const {
  const Type next = stepTowardsParts(type, partition);
  if (!next) return types.push_back(type);
  const u32 count = isLaneByLane(type, next) ? type.lanes() : isHalving(type, next) ? 2 : 1;
  for (u32 i = 0; i < count; ++i) appendPartTypes(next, partition, types);
}

ValueId Legalizer::repack(ValueId value, Type type) {
  const Type from = typeOf(value);
  if (!subtarget().hasVectorRegisters || !from.isVector() || !type.isVector() || from.totalBits() == type.totalBits())
    return reinterpret(value, type);
  if (from.lanes() == type.lanes()) return unary(Op::AnyExt, type, value);
  Values lanes = newValues();
  for (u32 i = 0; i < type.lanes(); ++i) lanes.push_back(i < from.lanes() ? lane(value, i) : number(type.element(), 0));
  return vectorOf(type, lanes);
}

ValueId Legalizer::reinterpret(ValueId value, Type type) {
  if (typeOf(value) == type) return value;
  if (type.isVector() || typeOf(value).isVector()) {
    if (target().hasLanes) return regroup(value, type);
    if (type.totalBits() == typeOf(value).totalBits()) return unary(Op::Bitcast, type, value);
  }
  const ValueId whole = unary(Op::Bitcast, Type::integer(typeOf(value).totalBits()), value);
  return unary(Op::Bitcast, type, unary(Op::AnyExt, Type::integer(type.totalBits()), whole));
}

void Legalizer::appendParts(ValueId value, const Partition& partition, Values& parts) {
  using Extension = Argument::Extension;
  const Type type = typeOf(value);
  const Type next = stepTowardsParts(type, partition);
  if (!next) return parts.push_back(value);
  if (isLaneByLane(type, next)) {
    for (u32 i = 0; i < type.lanes(); ++i) appendParts(reinterpret(lane(value, i), next), partition, parts);
  } else if (isHalving(type, next)) {
    const bool highFirst = function().module->bigEndian;
    for (const Op half : {highFirst ? Op::High : Op::Low, highFirst ? Op::Low : Op::High})
      appendParts(unary(half, next, value), partition, parts);
  } else if (const Placement* placement = partition.find(type); placement && placement->zeroExtended) {
    appendParts(unary(Op::ZExt, next, value), partition, parts);
  } else if (type.isInteger() && next.isInteger() && partition.extension != Extension::None) {
    appendParts(unary(partition.extension == Extension::Sign ? Op::SExt : Op::ZExt, next, value), partition, parts);
  } else {
    appendParts(repack(value, next), partition, parts);
  }
}

ValueId Legalizer::assemble(Type type, const Partition& partition, std::span<const ValueId>& parts) {
  using Extension = Argument::Extension;
  const Type next = stepTowardsParts(type, partition);
  if (!next) return std::exchange(parts, parts.subspan(1)).front();
  if (isLaneByLane(type, next)) {
    Values lanes = newValues();
    for (u32 i = 0; i < type.lanes(); ++i)
      lanes.push_back(reinterpret(assemble(next, partition, parts), type.element()));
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
  return repack(first, type);
}

}  // namespace cg
