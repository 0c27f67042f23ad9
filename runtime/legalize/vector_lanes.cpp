// Reads and writes single lanes of vectors that are in registers, and builds such vectors from scalars.
#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {
namespace {

constexpr u32 kMostSteps = 32;
constexpr Type kPattern = Type::integer(64);

}  // namespace

Type Legalizer::carrierOf(Type vector) const {
  if (subtarget().isLegal(vector.element())) return vector.element();
  return vector.bits() < subtarget().word.bits() ? subtarget().widened(vector.bits()) : Type::floating(vector.bits());
}

ValueId Legalizer::knownLane(ValueId vector, u32 index) {
  const Type element = typeOf(vector).element();
  for (u32 steps = 0; steps < kMostSteps; ++steps) {
    if (kindOf(vector) == Value::Kind::Number) return number(element, bits(vector));
    const u32 count = typeOf(vector).lanes();
    u32 next = 0;
    switch (opOf(vector)) {
      case Op::Vector: return inputOf(vector, index);
      case Op::Splat: return reinterpret(inputOf(vector, 0), element);
      case Op::SetLane:
        if (std::cmp_equal(definition(vector).attribute(2), index)) return reinterpret(inputOf(vector, 1), element);
        break;
      case Op::LoadLane:
        if (std::cmp_equal(definition(vector).attribute(2), index)) return {};
        break;
      case Op::Pair:
        next = index / (count / 2);
        index %= count / 2;
        break;
      case Op::High: index += count; break;
      case Op::Low: break;
      case Op::Bitcast: {
        const ValueId source = inputOf(vector, 0);
        if (kindOf(source) != Value::Kind::Number || typeOf(source).bits() != kPattern.bits()) return {};
        return number(element, bits(source) >> index * element.bits() % kPattern.bits());
      }
      default: return {};
    }
    vector = inputOf(vector, next);
  }
  return {};
}

ValueId Legalizer::readLane(ValueId vector, u32 index) {
  if (const ValueId known = knownLane(vector, index)) return known;
  const Type type = typeOf(vector);
  const u32 count = type.lanes();
  if (opOf(vector) == Op::Pair) return readLane(inputOf(vector, index / (count / 2)), index % (count / 2));
  if (opOf(vector) == Op::Low || opOf(vector) == Op::High)
    return readLane(inputOf(vector, 0), opOf(vector) == Op::High ? count + index : index);
  if (isWrapped(vector, Op::Trunc)) return unary(Op::Trunc, type.element(), readLane(inputOf(vector, 0), index));
  if (!subtarget().isLegal(type)) fail("'{}' is not supported on {}", target().nameOf(opOf(vector)), type.name());
  const ValueId carried = count == 1 ? unary(Op::Bitcast, carrierOf(type), vector)
                                     : build(Op::GetLane, carrierOf(type), {Operand::of(vector), operand(index)});
  return reinterpret(carried, type.element());
}

const Instr* Legalizer::repeatableLoad(ValueId carried, Type vector) const {
  if (opOf(carried) != Op::Load && opOf(carried) != Op::LoadZExt) return nullptr;
  const Instr& source = definition(carried);
  const u32 width = source.op == Op::Load ? typeOf(carried).bits() : source.attribute(1);
  if (source.has(kVolatile) || width != vector.bits() || 8 * source.access.alignment() < width) return nullptr;
  const Instr* passed = place_.position->previous;
  for (u32 steps = 0; passed && steps < kMostSteps; ++steps, passed = passed->previous) {
    if (passed == &source) return &source;
    if (target().traits(passed->op) & (kWrites | kEffect)) break;
  }
  return nullptr;
}

/// Gives nothing if the target has no such load.
ValueId Legalizer::loadInto(const Instr& source, Op op, Type type, Operands uses) {
  if (!offers(op, type, uses)) return {};
  Instr* const outer = place_.access;
  useAccess(placeOf(source, 0));
  const ValueId loaded = build(op, type, uses);
  place_.access = outer;
  return loaded;
}

/// Gives nothing if the vector would have to be taken apart.
ValueId Legalizer::writeLane(ValueId vector, ValueId scalar, u32 index) {
  const Type type = typeOf(vector);
  if (opOf(vector) == Op::Vector) return {};
  if (subtarget().isLegal(type) && type.lanes() == 1) return splat(type, scalar);
  if (isLong(type) || (hasHalves(type) && type.lanes() == 2)) {
    TwoValues halves = {halfOf(vector, 0), halfOf(vector, 1)};
    ValueId& changed = halves.at(index / type.half().lanes());
    changed = writeLane(changed, scalar, index % type.half().lanes());
    return changed ? join(type, halves[0], halves[1]) : ValueId();
  }
  if (!subtarget().isLegal(type)) return {};
  const ValueId carried = reinterpret(scalar, carrierOf(type));
  if (const Instr* source = repeatableLoad(carried, type)) {
    if (const ValueId loaded =
            loadInto(*source, Op::LoadLane, type, {Operand::of(vector), source->use(0), operand(index)}))
      return loaded;
  }
  return build(Op::SetLane, type, {Operand::of(vector), Operand::of(carried), operand(index)});
}

ValueId Legalizer::splat(Type type, ValueId scalar) {
  if (kindOf(scalar) == Value::Kind::Number) return number(type, bits(scalar));
  const ValueId carried = reinterpret(scalar, carrierOf(type));
  if (const Instr* source = repeatableLoad(carried, type)) {
    if (const ValueId loaded = loadInto(*source, Op::LoadSplat, type, {source->use(0)})) return loaded;
  }
  return unary(type.lanes() == 1 ? Op::Bitcast : Op::Splat, type, carried);
}

/// A number of a vector type repeats one lane, so other constants are casts of those with the widest lanes.
ValueId Legalizer::constantVector(Type type, std::span<const ValueId> lanes) {
  if (std::ranges::count(lanes, lanes[0]) == std::ssize(lanes)) return splat(type, lanes[0]);
  const u32 period = kPattern.bits() / type.bits();
  const Type patterns = kPattern.withLanes(type.totalBits() / kPattern.bits());
  if (subtarget().isLegal(patterns) && std::ranges::equal(lanes.subspan(period), lanes.first(lanes.size() - period))) {
    u64 pattern = 0;
    for (u32 i = 0; i < period; ++i) pattern |= zeroExtend(bits(lanes[i]), type.bits()) << i * type.bits();
    return unary(Op::Bitcast, type, number(patterns, static_cast<i64>(pattern)));
  }
  if (hasHalves(type)) {
    const ValueId low = constantVector(type.half(), lanes.first(lanes.size() / 2));
    return join(type, low, constantVector(type.half(), lanes.last(lanes.size() / 2)));
  }
  ValueId vector = splat(type, lanes[0]);
  for (u32 i = 1; i < lanes.size(); ++i) vector = writeLane(vector, lanes[i], i);
  return vector;
}

/// Starts from the constant lanes, or else from copies of the first.
ValueId Legalizer::gather(Type type, std::span<const ValueId> lanes) {
  const auto isNumber = [&](ValueId value) { return kindOf(value) == Value::Kind::Number; };
  const auto firstNumber = std::ranges::find_if(lanes, isNumber);
  Values start = newValues();
  for (const ValueId value : lanes)
    start.push_back(firstNumber == lanes.end() ? lanes[0] : isNumber(value) ? value : *firstNumber);
  ValueId vector = firstNumber == lanes.end() ? splat(type, lanes[0]) : constantVector(type, start);
  for (u32 i = 0; i < lanes.size(); ++i) {
    if (lanes[i] != start[i]) vector = writeLane(vector, lanes[i], i);
  }
  return vector;
}

}  // namespace cg
