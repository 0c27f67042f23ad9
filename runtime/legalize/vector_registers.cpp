// Fits operations on vectors to a target's vector registers. What it leaves is done lane by lane.
//
// A vector with no register of its own is defined by a wrapper, which its users look through:
//   pair     of its halves, if it is too long          v8i32 = pair(v4i32, v4i32)
//   trunc    of a legal vector with wider lanes        v4i1  = trunc(v4i32)
//   lo, hi   of a vector with twice the lanes          v4i8  = lo(v8i8)
//   vector   of its lanes
#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {
namespace {

Type withLaneBits(Type type, u32 bits) { return Type::vector(Type::integer(bits), type.lanes()); }

/// How operands must be extended for an operation on wider lanes to give the same low bits. None if it would not.
Op extensionFor(Op op) {
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Select: return Op::AnyExt;
    case Op::Shl:
    case Op::LShr:
    case Op::UMin:
    case Op::UMax:
    case Op::USubSat:
    case Op::Ctpop: return Op::ZExt;
    case Op::AShr:
    case Op::SMin:
    case Op::SMax:
    case Op::Abs:
    case Op::ICmp: return Op::SExt;  // It keeps the unsigned order too.
    default: return Op::None;
  }
}

}  // namespace

bool Legalizer::offers(Op op, Type type, Operands uses, u32 resultCount) {
  Instr& trial = *function().create(op, resultCount, uses.size());
  std::ranges::copy(uses, trial.uses().begin());
  for (u32 i = 0; i < resultCount; ++i) function().define(trial, i, function().newValue(type));
  trial.location = root().location;
  const Place outer = place_;
  const bool isTaken = apply(target().takesVector, trial);
  place_ = outer;
  return isTaken;
}

Type Legalizer::registerFor(Type type) const {
  constexpr u32 kMostLanes = 256;
  if (!std::has_single_bit(type.lanes())) return {};
  for (u32 lanes = type.lanes(); lanes > 0; lanes /= 2) {
    if (subtarget().isLegal(type.withLanes(lanes))) return type.withLanes(lanes);
  }
  for (u32 lanes = 2 * type.lanes(); lanes <= kMostLanes; lanes *= 2) {
    if (subtarget().isLegal(type.withLanes(lanes))) return type.withLanes(lanes);
  }
  return {};
}

Type Legalizer::promoted(Type type) const {
  if (type.lanes() < 2 || type.kind() != Type::Kind::Integer || subtarget().isLegal(type)) return {};
  for (u32 width = std::bit_ceil(type.bits() + 1); width <= 64; width *= 2) {
    if (subtarget().isLegal(withLaneBits(type, width))) return withLaneBits(type, width);
  }
  return {};
}

ValueId Legalizer::lengthen(ValueId vector, u32 lanes) {
  while (typeOf(vector).lanes() < lanes) {
    const Type doubled = typeOf(vector).withLanes(2 * typeOf(vector).lanes());
    vector = opOf(vector) == Op::Low ? inputOf(vector, 0) : join(doubled, vector, vector);
  }
  return vector;
}

ValueId Legalizer::shorten(ValueId vector, u32 lanes) {
  while (typeOf(vector).lanes() > lanes) vector = halfOf(vector, 0);
  return vector;
}

/// Whether each lane is all ones or all zeros.
bool Legalizer::isMask(ValueId vector, u32 depth) const {
  constexpr u32 kDeepest = 6;
  if (kindOf(vector) == Value::Kind::Number) return bits(vector) == 0 || bits(vector) == -1;
  const auto inputIsMask = [&](u32 index) { return depth < kDeepest && isMask(inputOf(vector, index), depth + 1); };
  switch (opOf(vector)) {
    case Op::ICmpMask:
    case Op::FCmpMask: return true;
    case Op::SExt:
    case Op::Trunc:
    case Op::Low:
    case Op::High: return inputIsMask(0);
    case Op::And:
    case Op::Or:
    case Op::Xor:
    case Op::Pair: return inputIsMask(0) && inputIsMask(1);
    default: return false;
  }
}

/// Several vectors that an intrinsic gives are the parts of one long result, so they can have one wide register.
bool Legalizer::fitIntrinsic(Instr& instr) {
  const InstrInfo& info = target().info(instr.op);
  const auto hasRegister = [&](const Operand& operand) {
    return !operand.isValue() || !typeOf(operand.value()).isVector() || subtarget().isLegal(typeOf(operand.value()));
  };
  if (!std::ranges::all_of(instr.operands(), hasRegister)) return false;
  const auto isLikeFirst = [&](const Operand& def) { return typeOf(def.value()) == typeOf(instr.result()); };
  const bool hasList = info.defCount == 1 && instr.defCount > 1 && typeOf(instr.result()).isVector() &&
                       std::ranges::all_of(instr.defs(), isLikeFirst);
  if (instr.useCount != info.useCount || (instr.defCount != info.defCount && !hasList))
    fail("the intrinsic for '{}' is declared with the wrong type", info.name);
  if (!hasList) {
    target().legalizeVector(*this, instr);
    return true;
  }

  const Type part = typeOf(instr.result());
  const Type whole = part.withLanes(part.lanes() * std::bit_ceil<u32>(instr.defCount));
  Values parts = newValues();
  const Operand result = Operand::of(parts.emplace_back(function().newValue(whole)));
  insertWith(instr.op, {&result, 1}, instr.uses());
  while (parts.size() < instr.defCount) {
    for (const ValueId wider : std::exchange(parts, newValues()))
      parts.append_range(buildTwo(Op::Split, typeOf(wider).half(), {Operand::of(wider)}));
  }
  for (u32 i = 0; i < instr.defCount; ++i) function().replace(instr.def(i).value(), parts[i]);
  return remove();
}

bool Legalizer::fitHalf(Instr& instr) {
  const ValueId whole = instr.input(0);
  const Type type = typeOf(instr.result());
  const u32 index = instr.op == Op::High ? 1 : 0;
  if (opOf(whole) == Op::Pair) return replace(inputOf(whole, index));
  if (isWrapped(whole, Op::Trunc)) return replace(unary(Op::Trunc, type, halfOf(inputOf(whole, 0), index)));
  const bool isListed = opOf(whole) == Op::Vector || kindOf(whole) == Value::Kind::Number;
  if (!isListed && (subtarget().isLegal(type) || isShort(type))) return true;
  Values lanes = newValues();
  for (u32 i = 0; i < type.lanes(); ++i) lanes.push_back(lane(whole, index * type.lanes() + i));
  return replace(vectorOf(type, lanes));
}

bool Legalizer::fitPair(Instr& instr) {
  const ValueId low = instr.input(0);
  const ValueId high = instr.input(1);
  const Type type = typeOf(instr.result());
  if (opOf(low) == Op::Low && opOf(high) == Op::High && inputOf(low, 0) == inputOf(high, 0))
    return replace(inputOf(low, 0));
  if (!subtarget().isLegal(type) || subtarget().isLegal(type.half())) return true;
  if (const Type wider = promoted(type.half())) {
    const ValueId first = unary(Op::AnyExt, wider, low);
    return replace(unary(Op::Trunc, type, join(wider.withLanes(type.lanes()), first, unary(Op::AnyExt, wider, high))));
  }
  Values lanes = newValues();
  for (const ValueId half : {low, high}) {
    for (u32 i = 0; i < type.half().lanes(); ++i) lanes.push_back(lane(half, i));
  }
  return replace(gather(type, lanes));
}

bool Legalizer::fitResize(Instr& instr) {
  const ValueId source = instr.input(0);
  const Type from = typeOf(source);
  const Type type = typeOf(instr.result());
  if (opOf(source) == Op::Vector || kindOf(source) == Value::Kind::Number) {
    // A constant that is true stays a mask.
    return instr.op == Op::AnyExt && replace(unary(Op::SExt, type, source));
  }
  if (isWrapped(source, Op::Trunc)) {
    ValueId inner = inputOf(source, 0);
    const u32 spare = typeOf(inner).bits() - from.bits();
    if (instr.op == Op::ZExt) return replace(unary(Op::ZExt, type, binary(Op::And, inner, lowMask(from.bits()))));
    if (isMask(inner)) return replace(unary(Op::SExt, type, inner));
    if (instr.op == Op::SExt) inner = binary(Op::AShr, binary(Op::Shl, inner, spare), spare);
    return replace(unary(instr.op, type, inner));
  }
  const bool isHalf = isWrapped(source, Op::Low) || isWrapped(source, Op::High);
  if (instr.op == Op::Trunc) {
    if (isHalf) return promoted(from) && replace(unary(Op::Trunc, type, unary(Op::AnyExt, promoted(from), source)));
    if (subtarget().isLegal(from) && !subtarget().isLegal(type)) return type.lanes() > 1;
    if (isLong(from) && from.bits() > 2 * type.bits())
      return replace(unary(Op::Trunc, type, unary(Op::Trunc, withLaneBits(from, from.bits() / 2), source)));
  } else if (isHalf) {
    const ValueId whole = unary(instr.op, type.withLanes(2 * type.lanes()), inputOf(source, 0));
    return replace(halfOf(whole, opOf(source) == Op::High ? 1 : 0));
  } else if (const Type step = withLaneBits(from, 2 * from.bits());
             step.bits() < type.bits() && subtarget().isLegal(from) && subtarget().isLegal(step)) {
    return replace(unary(instr.op, type, unary(instr.op, step, source)));
  }
  return fitLaneWise(instr);
}

bool Legalizer::fitBitcast(Instr& instr) {
  const ValueId source = instr.input(0);
  const Type from = typeOf(source);
  const Type type = typeOf(instr.result());
  const Type integer = Type::integer(type.totalBits());
  const auto through = [&](Type middle) {
    return replace(unary(Op::Bitcast, type, unary(Op::Bitcast, middle, source)));
  };
  if (opOf(source) == Op::Vector && !isLong(from)) return false;
  if (opOf(source) == Op::Bitcast && subtarget().isLegal(from) && subtarget().isLegal(typeOf(inputOf(source, 0))))
    return replace(unary(Op::Bitcast, type, inputOf(source, 0)));
  if (kindOf(source) == Value::Kind::Number && (from.bits() < 64 || !from.isVector() || !type.isVector() ||
                                                bits(source) == 0 || bits(source) == -1 || type.bits() == 64))
    return false;
  if (subtarget().isLegal(from) && subtarget().isLegal(type)) return true;

  if (isShort(from) && type != integer) return through(integer);
  if (isShort(from)) {
    const ValueId whole = lengthen(source, registerFor(from).lanes());
    return replace(lane(unary(Op::Bitcast, integer.withLanes(typeOf(whole).lanes() / from.lanes()), whole), 0));
  }
  if (isShort(type) && from != integer) return through(integer);
  if (isShort(type)) {
    const Type whole = registerFor(type);
    const Type copies = integer.withLanes(whole.lanes() / type.lanes());
    return subtarget().isLegal(copies) &&
           replace(shorten(unary(Op::Bitcast, whole, splat(copies, source)), type.lanes()));
  }
  const auto canHalve = [&](Type side) { return side == integer || hasHalves(side); };
  if (canHalve(from) && canHalve(type)) {
    const ValueId low = unary(Op::Bitcast, type.half(), halfOf(source, 0));
    return replace(join(type, low, unary(Op::Bitcast, type.half(), halfOf(source, 1))));
  }
  const Type real = Type::floating(type.totalBits());
  const bool isWhole = (from == integer && subtarget().isLegal(type)) || (type == integer && subtarget().isLegal(from));
  return isWhole && subtarget().isLegal(real) && through(real);
}

bool Legalizer::fitMemory(Instr& instr) {
  const bool loads = instr.op == Op::Load;
  const Type type = typeOf(loads ? instr.result() : instr.input(0));
  if (subtarget().isLegal(type)) {
    improveAlignment(instr);
    return target().legalizeVector(*this, instr) || target().takesVector(*this, instr);
  }
  const MemoryPlace place = placeOf(instr, loads ? 0 : 1);
  if (isShort(type)) {
    const Type integer = Type::integer(type.totalBits());
    if (loads) return replace(unary(Op::Bitcast, type, load(integer, place, 0)));
    store(unary(Op::Bitcast, integer, instr.input(0)), place, 0);
    return remove();
  }
  if (!isLong(type)) return false;
  if (loads) {
    const ValueId low = load(type.half(), place, 0);
    return replace(join(type, low, load(type.half(), place, type.half().bytes())));
  }
  for (const u32 index : {0, 1}) store(halfOf(instr.input(0), index), place, i64{index} * type.half().bytes());
  return remove();
}

/// Combines the halves while they have registers, and then the lanes of the last register.
bool Legalizer::fitReduction(Instr& instr) {
  const auto op = static_cast<Op>(instr.attribute(0));
  const Type element = typeOf(instr.result());
  ValueId vector = instr.input(1);
  if (opOf(vector) == Op::Vector) return false;
  if (const Type wider = promoted(typeOf(vector)); wider && extensionFor(op) != Op::None)
    vector = unary(extensionFor(op), wider, vector);
  const Type type = registerFor(typeOf(vector));
  if (!type || type.lanes() > typeOf(vector).lanes()) return false;
  if (const Operand any = Operand::of(number(type, 0)); !offers(op, type, {any, any})) return false;
  while (hasHalves(typeOf(vector))) {
    const ValueId low = halfOf(vector, 0);
    vector = binary(op, low, halfOf(vector, 1));
  }
  const u32 count = typeOf(vector).lanes();
  const std::span<i32> picks = function().arena.array<i32>(count);
  for (u32 distance = count / 2; distance > 0; distance /= 2) {
    for (u32 i = 0; i < count; ++i) picks[i] = i < distance ? static_cast<i32>(i + distance) : -1;
    vector = binary(op, vector, shuffle(typeOf(vector), {vector, vector}, picks));
  }
  return replace(reinterpret(lane(vector, 0), element));
}

bool Legalizer::halveLaneWise(Instr& instr) {
  const Type type = typeOf(instr.result());
  const std::span<Operand> uses = function().arena.copy<Operand>(instr.uses());
  TwoValues halves;
  for (const u32 index : {0, 1}) {
    for (u32 k = 0; k < uses.size(); ++k) {
      if (uses[k].isValue() && typeOf(instr.input(k)).isVector()) uses[k] = Operand::of(halfOf(instr.input(k), index));
    }
    halves.at(index) = build(instr.op, type.half(), uses);
  }
  return replace(join(type, halves[0], halves[1]));
}

bool Legalizer::promoteLaneWise(Instr& instr) {
  const u32 first = instr.op == Op::ICmp || instr.op == Op::Select ? 1 : 0;
  const Op extension = extensionFor(instr.op);
  if (extension == Op::None) return false;
  const ValueId leader = instr.input(first);
  const Type wider = isWrapped(leader, Op::Trunc) ? typeOf(inputOf(leader, 0)) : promoted(typeOf(leader));
  if (!wider) return false;
  const std::span<Operand> uses = function().arena.copy<Operand>(instr.uses());
  for (Operand& use : uses.subspan(first)) use = Operand::of(unary(extension, wider, use.value()));
  const Type type = typeOf(instr.result());
  return replace(unary(Op::Trunc, type, build(instr.op, instr.op == Op::ICmp ? type : wider, uses)));
}

/// An integer that is narrower than the float is converted at the float's width.
bool Legalizer::fitConversion(Instr& instr) {
  const bool givesFloat = instr.op == Op::SIToFP || instr.op == Op::UIToFP;
  const ValueId source = instr.input(0);
  const Type type = typeOf(instr.result());
  const Type real = givesFloat ? type : typeOf(source);
  const Type integers = withLaneBits(real, real.bits());
  if ((givesFloat ? typeOf(source) : type).bits() >= real.bits() || !subtarget().isLegal(real) ||
      !offers(instr.op, givesFloat ? real : integers, {Operand::of(number(givesFloat ? integers : real, 0))}))
    return false;
  if (!givesFloat) return replace(unary(Op::Trunc, type, unary(instr.op, integers, source)));
  return replace(unary(instr.op, type, unary(instr.op == Op::SIToFP ? Op::SExt : Op::ZExt, integers, source)));
}

bool Legalizer::fitComparison(Instr& instr) {
  const Op op = instr.op == Op::ICmp ? Op::ICmpMask : Op::FCmpMask;
  const Type compared = typeOf(instr.input(1));
  const Type mask = withLaneBits(compared, compared.bits());
  const Operands uses = {instr.use(0), instr.use(1), instr.use(2)};
  return offers(op, mask, uses) && replace(unary(Op::Trunc, typeOf(instr.result()), build(op, mask, uses)));
}

bool Legalizer::fitSelect(Instr& instr) {
  const Type type = typeOf(instr.result());
  const ValueId condition = instr.input(0);
  const bool isWhole = !typeOf(condition).isVector();
  const u32 width = isWhole ? std::min(type.bits(), subtarget().word.bits()) : type.bits();
  const Type masks = Type::vector(Type::integer(width), type.totalBits() / width);
  if (!subtarget().isLegal(masks) ||
      !offers(Op::SelectBits, type, {Operand::of(number(masks, 0)), instr.use(1), instr.use(2)}))
    return false;
  const ValueId mask =
      isWhole ? splat(masks, unary(Op::SExt, masks.element(), condition)) : unary(Op::SExt, masks, condition);
  return replace(build(Op::SelectBits, type, {Operand::of(mask), instr.use(1), instr.use(2)}));
}

bool Legalizer::fitLaneWise(Instr& instr) {
  if (instr.defCount != 1 || !typeOf(instr.result()).isVector() || (target().traits(instr.op) & kEffect)) return false;
  const auto anyVector = [&](std::span<const Operand> operands, const auto& test) {
    return std::ranges::any_of(operands, [&](const Operand& operand) {
      return operand.isValue() && typeOf(operand.value()).isVector() && test(operand.value());
    });
  };
  const auto lacksRegister = [&](ValueId vector) { return !subtarget().isLegal(typeOf(vector)); };
  if (!anyVector(instr.operands(), lacksRegister))
    return target().legalizeVector(*this, instr) || target().takesVector(*this, instr);
  if (anyVector(instr.operands(), [&](ValueId vector) { return isLong(typeOf(vector)); })) return halveLaneWise(instr);
  switch (instr.op) {
    case Op::SIToFP:
    case Op::UIToFP:
    case Op::FPToSI:
    case Op::FPToUI: return fitConversion(instr);
    case Op::ICmp:
    case Op::FCmp:
      if (!lacksRegister(instr.input(1))) return fitComparison(instr);
      [[fallthrough]];
    default:
      if (anyVector(instr.uses(), [&](ValueId vector) { return isWrapped(vector, Op::Pair); }))
        return halveLaneWise(instr);
      return promoteLaneWise(instr);
  }
}

bool Legalizer::fitVectors(Instr& instr) {
  if (function().module->bigEndian) fail("vector registers are not supported with this byte order");
  if (!isGeneric(instr.op)) return fitIntrinsic(instr);
  const Type type = instr.defCount > 0 ? typeOf(instr.result()) : Type();
  switch (instr.op) {
    case Op::Call:
    case Op::Return:
    case Op::VaArg:
    case Op::InlineAsm:
    case Op::AsmGoto:
    case Op::Extract:
    case Op::ReduceOrdered: return false;
    case Op::Split:
    case Op::Splat:
    case Op::SplatLane:
    case Op::GetLane:
    case Op::SetLane:
    case Op::ICmpMask:
    case Op::FCmpMask:
    case Op::SelectBits:
    case Op::SlideLanes:
    case Op::ReverseLanes:
    case Op::Interleave:
    case Op::Deinterleave:
    case Op::Transpose:
    case Op::PickBytes:
    case Op::LoadSplat:
    case Op::LoadLane: return true;
    case Op::Freeze: return replace(instr.input(0));
    case Op::Vector: {
      if (!subtarget().isLegal(type)) return true;
      Values lanes = newValues();
      for (const Operand& use : instr.uses()) lanes.push_back(use.value());
      return replace(gather(type, lanes));
    }
    case Op::Insert: {
      const ValueId index = instr.input(2);
      if (kindOf(index) != Value::Kind::Number || static_cast<u64>(bits(index)) >= type.lanes()) return false;
      const ValueId changed = writeLane(instr.input(0), instr.input(1), bits(index));
      return changed && replace(changed);
    }
    case Op::Low:
    case Op::High: return fitHalf(instr);
    case Op::Pair: return fitPair(instr);
    case Op::ZExt:
    case Op::SExt:
    case Op::AnyExt:
    case Op::Trunc: return fitResize(instr);
    case Op::Bitcast: return fitBitcast(instr);
    case Op::Load:
    case Op::Store: return fitMemory(instr);
    case Op::Shuffle: return fitShuffle(instr);
    case Op::Reduce: return fitReduction(instr);
    case Op::Select: return subtarget().isLegal(type) ? fitSelect(instr) : fitLaneWise(instr);
    default: return fitLaneWise(instr);
  }
}

}  // namespace cg
