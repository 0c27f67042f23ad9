// Arithmetic, comparisons, casts, and the operations on vectors and aggregates.
#include "read/lower/function_builder.h"

namespace cg::reading {
namespace {

/// Where one member lies among the parts of an aggregate.
struct MemberPlace {
  TypeRef type;
  u32 firstPart;
};

MemberPlace findMember(TypeRef aggregate, std::span<const u64> path) {
  require(!path.empty(), "a member needs an index");
  aggregate->checkedPartCount();
  MemberPlace place = {aggregate, 0};
  for (const u64 index : path) {
    TypeRef outer = place.type;
    require(outer->isAggregate() && index < outer->count, "an index names no member of the aggregate");
    place.type = outer->member(index);
    if (outer->is(TypeKind::Array)) {
      place.firstPart += index * place.type->partCount;
    } else {
      for (TypeRef earlier : outer->members.first(index)) place.firstPart += earlier->partCount;
    }
  }
  return place;
}

/// The flags that mean something on an operation.
u8 flagsOf(Op op) {
  switch (op) {
    case Op::Add:
    case Op::Sub:
    case Op::Mul:
    case Op::Shl:
    case Op::Trunc: return kNoSignedWrap | kNoUnsignedWrap;
    case Op::UDiv:
    case Op::SDiv:
    case Op::LShr:
    case Op::AShr: return kExact;
    case Op::Or: return kDisjoint;
    default: return 0;
  }
}

void requireVector(const SourceValue& value) {
  if (!value.type->is(TypeKind::Vector)) rejectType(value.type, "a vector");
}

void requireFloats(const SourceValue& value) {
  if (!value.type->holds(TypeKind::Float)) rejectType(value.type, "a floating-point type");
}

}  // namespace

SourceValue FunctionBuilder::binary(Op op, const SourceValue& left, const SourceValue& right, u8 flags) {
  if (op >= Op::FAdd && op <= Op::FRem) {
    requireFloats(left);
  } else if (!left.type->holds(TypeKind::Integer)) {
    rejectType(left.type, "an integer type");
  }
  requireType(right.type, left.type);
  return resultOf(emit(op, left.type->lowered, left, right), left.type, flags & flagsOf(op));
}

SourceValue FunctionBuilder::negate(const SourceValue& value) {
  requireFloats(value);
  return resultOf(emit(Op::FNeg, value.type->lowered, value), value.type);
}

SourceValue FunctionBuilder::compare(IntPredicate predicate, const SourceValue& left, const SourceValue& right) {
  if (!left.type->holds(TypeKind::Integer) && !left.type->holds(TypeKind::Pointer)) {
    rejectType(left.type, "an integer or a pointer");
  }
  requireType(right.type, left.type);
  TypeRef result = types_.shapedLike(left.type, types_.integer(1));
  return resultOf(emit(Op::ICmp, result->lowered, attribute(predicate), left, right), result);
}

SourceValue FunctionBuilder::compare(FloatPredicate predicate, const SourceValue& left, const SourceValue& right) {
  requireFloats(left);
  requireType(right.type, left.type);
  TypeRef result = types_.shapedLike(left.type, types_.integer(1));
  return resultOf(emit(Op::FCmp, result->lowered, attribute(predicate), left, right), result);
}

ValueId FunctionBuilder::resize(ValueId value, Type to, Op extension) {
  const Value& known = (*function_)[value];
  const u32 bits = known.type.bits();
  if (bits == to.bits()) return value;
  if (known.isNumber() && to.bits() <= 64) {
    return function_->number(to, extension == Op::ZExt ? zeroExtend(known.bits, bits) : known.bits);
  }
  return emit(bits < to.bits() ? extension : Op::Trunc, to, value).result();
}

SourceValue FunctionBuilder::cast(Cast kind, const SourceValue& value, TypeRef to, u8 flags) {
  constexpr Op kConversions[] = {Op::Trunc,  Op::ZExt,   Op::SExt,    Op::FPToUI, Op::FPToSI,
                                 Op::UIToFP, Op::SIToFP, Op::FPTrunc, Op::FPExt};
  checkCast(kind, value.type, to);
  const Type type = to->lowered;
  switch (kind) {
    case Cast::PointerToInteger:
    case Cast::PointerToAddress:
    case Cast::IntegerToPointer: return SourceValue::of(to, resize(single(value), type, Op::ZExt));
    case Cast::Bitcast:
      if (value.type->lowered == type) return SourceValue::of(to, single(value));
      return resultOf(emit(Op::Bitcast, type, value), to);
    case Cast::AddressSpace:
      return resultOf(
          emit(Op::AddressSpaceCast, type, value, attribute(value.type->addressSpace), attribute(to->addressSpace)),
          to);
    default: {
      const Op op = kConversions[static_cast<u8>(kind)];
      return resultOf(emit(op, type, value), to, flags & flagsOf(op));
    }
  }
}

SourceValue FunctionBuilder::select(const SourceValue& condition, const SourceValue& ifTrue,
                                    const SourceValue& ifFalse) {
  TypeRef type = ifTrue.type;
  requireType(ifFalse.type, type);
  if (condition.type->lowered != kBool) requireType(condition.type, types_.shapedLike(type, types_.integer(1)));
  if (type->lowered) return resultOf(emit(Op::Select, type->lowered, condition, ifTrue, ifFalse), type);

  const ValueId choice = single(condition);
  const std::span<const ValueId> first = partsOf(ifTrue);
  const std::span<const ValueId> second = partsOf(ifFalse);
  const std::span<ValueId> parts = newParts(type);
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = emit(Op::Select, function_->typeOf(first[i]), choice, first[i], second[i]).result();
  }
  return fromParts(type, parts);
}

SourceValue FunctionBuilder::freeze(const SourceValue& value) {
  const std::span<ValueId> parts = function_->arena.copy(partsOf(value));
  for (ValueId& part : parts) part = emit(Op::Freeze, function_->typeOf(part), part).result();
  return fromParts(value.type, parts);
}

/// An index that is out of range gives poison, so where it is a constant, lane 0 will do as well.
ValueId FunctionBuilder::laneIndex(const SourceValue& index, TypeRef vector) {
  if (!index.type->is(TypeKind::Integer)) rejectType(index.type, "an integer index");
  const Type type = owner_.module.pointer;
  const ValueId resized = resize(single(index), type, Op::ZExt);
  const Value& known = (*function_)[resized];
  return known.isNumber() && static_cast<u64>(known.bits) >= vector->count ? function_->number(type, 0) : resized;
}

SourceValue FunctionBuilder::extractLane(const SourceValue& vector, const SourceValue& index) {
  requireVector(vector);
  TypeRef lane = vector.type->element;
  return resultOf(emit(Op::Extract, lane->lowered, vector, laneIndex(index, vector.type)), lane);
}

SourceValue FunctionBuilder::insertLane(const SourceValue& vector, const SourceValue& lane, const SourceValue& index) {
  requireVector(vector);
  requireType(lane.type, vector.type->element);
  return resultOf(emit(Op::Insert, vector.type->lowered, vector, lane, laneIndex(index, vector.type)), vector.type);
}

SourceValue FunctionBuilder::shuffle(const SourceValue& first, const SourceValue& second, const SourceValue& mask) {
  requireVector(first);
  requireVector(mask);
  requireType(second.type, first.type);
  requireType(mask.type->element, types_.integer(32));
  require(mask.kind == SourceValue::Kind::Constant, "the mask of a shuffle must be a constant");
  Instr& instr = *function_->create(Op::Shuffle, 1, 2 + mask.type->count);
  instr.use(0) = operand(first);
  instr.use(1) = operand(second);
  for (u32 i = 0; i < mask.type->count; ++i) {
    const Constant lane = mask.constant->member(i);
    const bool any = lane.kind == Constant::Kind::Undefined;
    require(any || (lane.isNumber() && static_cast<u64>(lane.number) < 2 * first.type->count),
            "the mask of a shuffle names no lane");
    instr.use(2 + i) = attribute(any ? -1 : lane.number);
  }
  return defineResults(place(instr), types_.shapedLike(mask.type, first.type->element));
}

SourceValue FunctionBuilder::extractMember(const SourceValue& aggregate, std::span<const u64> path) {
  const MemberPlace member = findMember(aggregate.type, path);
  return fromParts(member.type, partsOf(aggregate).subspan(member.firstPart));
}

SourceValue FunctionBuilder::insertMember(const SourceValue& aggregate, const SourceValue& member,
                                          std::span<const u64> path) {
  const MemberPlace place = findMember(aggregate.type, path);
  requireType(member.type, place.type);
  const std::span<ValueId> parts = function_->arena.copy(partsOf(aggregate));
  std::ranges::copy(partsOf(member), parts.begin() + place.firstPart);
  return fromParts(aggregate.type, parts);
}

}  // namespace cg::reading
