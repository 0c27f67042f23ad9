// Allocas, address arithmetic, loads, stores and atomics.
#include <charconv>

#include "read/lower/element_address.h"
#include "read/lower/function_builder.h"
#include "target/subtarget.h"

namespace cg::reading {
namespace {

void requirePointer(const SourceValue& value) {
  if (!value.type->is(TypeKind::Pointer)) rejectType(value.type, "a pointer");
}

/// The alignment of the part at `offset` of a value of the given type.
u64 alignmentAt(const MemoryOptions& options, TypeRef type, u64 offset) {
  return u64{1} << std::countr_zero((options.alignment ? options.alignment : type->alignment.required) | offset);
}

bool takesFloats(AtomicKind kind) {
  return (kind >= AtomicKind::FAdd && kind <= AtomicKind::FMin) || kind >= AtomicKind::FMaximum;
}

/// A buffer is an array of so many bytes or more; unless the protector is a strong one, of characters.
Slot::Rank rankOf(TypeRef type, u64 bufferBytes, bool isStrong) {
  if (type->is(TypeKind::Array)) {
    const bool counts = isStrong || type->element->lowered == Type::integer(8);
    return counts && type->size >= bufferBytes
               ? Slot::Rank::Buffer
               : std::max(Slot::Rank::Array, rankOf(type->element, bufferBytes, isStrong));
  }
  Slot::Rank rank = Slot::Rank::Plain;
  if (!type->is(TypeKind::Struct)) return rank;
  // A type that is made of many copies of another is searched once for each, so a large one is taken on trust.
  if (type->partCount > kMaxParts) return Slot::Rank::Buffer;
  for (TypeRef member : type->members) {
    if (member->size > 0) rank = std::max(rank, rankOf(member, bufferBytes, isStrong));
  }
  return rank;
}

Slot::Rank rankOf(TypeRef type, u64 elements, const Subtarget* subtarget) {
  if (!subtarget || subtarget->protector == Subtarget::Protector::None) return Slot::Rank::Plain;
  u64 bufferBytes = 8;
  const std::string_view stated = subtarget->attributes.value("stack-protector-buffer-size");
  std::from_chars(stated.begin(), stated.end(), bufferBytes);
  if (elements != 1) return elements * type->size >= bufferBytes ? Slot::Rank::Buffer : Slot::Rank::Array;
  return rankOf(type, bufferBytes, subtarget->protector != Subtarget::Protector::WithBuffers);
}

}  // namespace

ValueId FunctionBuilder::scale(ValueId index, u64 factor, u8 flags) {
  const Type type = function_->typeOf(index);
  factor = zeroExtend(factor, type.bits());
  if (factor == 1) return index;
  if (const Value& known = (*function_)[index]; known.isNumber())
    return number(type, static_cast<i64>(known.bits * factor));
  Instr& product = std::has_single_bit(factor) ? emit(Op::Shl, type, index, number(type, floorLog2(factor)))
                                               : emit(Op::Mul, type, index, number(type, static_cast<i64>(factor)));
  product.flags = flags & (kNoSignedWrap | kNoUnsignedWrap);
  return product.result();
}

ValueId FunctionBuilder::addOffset(ValueId address, u64 offset, u8 flags) {
  const Type type = function_->typeOf(address);
  if (zeroExtend(offset, type.bits()) == 0) return address;
  Instr& sum = emit(Op::Add, type, address, number(type, static_cast<i64>(offset)));
  sum.flags = flags;
  return sum.result();
}

SourceValue FunctionBuilder::allocate(TypeRef type, const SourceValue& count, u32 alignment, u64 addressSpace) {
  type->requireSized();
  if (count && !count.type->is(TypeKind::Integer)) rejectType(count.type, "an integer count");
  if (alignment == 0) alignment = type->alignment.preferred;
  TypeRef pointer = types_.pointer(addressSpace);
  const Type word = pointer->lowered;

  const bool fixed = !count || (count.kind == SourceValue::Kind::Constant && count.constant->isNumber());
  if (fixed && block_->index == 0) {
    const u64 elements = count ? zeroExtend(count.constant->number, count.type->lowered.bits()) : 1;
    if (type->size && elements > std::min(kMaxTypeBytes, lowMask(word.bits())) / type->size) {
      refuse("an alloca that is larger than the address space");
    }
    // Distinct objects have distinct addresses, even if they are empty.
    const SlotId slot = function_->slots.add({Slot::Kind::Local, std::max<u64>(elements * type->size, 1), alignment});
    function_->slots[slot].rank = rankOf(type, elements, function_->subtarget);
    allocas_.push_back(instructionCount_);
    return SourceValue::of(pointer, function_->address(slot, word));
  }
  const ValueId size =
      count ? scale(resize(single(count), word, Op::ZExt), type->size, 0) : scale(number(word, 1), type->size, 0);
  return resultOf(emit(Op::DynamicAlloca, word, size, function_->immediateOperand(alignment)), pointer);
}

SourceValue FunctionBuilder::elementAddress(TypeRef indexed, const SourceValue& base,
                                            std::span<const SourceValue> indices, u8 flags) {
  ElementWalk walk(indexed, base.type);
  TypeRef result = base.type;
  for (const SourceValue& index : indices) {
    if (!index.type->is(TypeKind::Vector)) continue;
    if (!result->is(TypeKind::Vector)) result = types_.shapedLike(index.type, result);
    require(result->count == index.type->count, "the vectors of a getelementptr differ in length");
  }
  const Type type = result->lowered;
  const auto spread = [&](ValueId value) { return function_->typeOf(value).isVector() ? value : splat(type, value); };

  // Only the offsets are free of signed overflow; their sum with the base is not.
  const u8 sumFlags = flags & kNoUnsignedWrap;
  ValueId address = spread(single(base));
  for (const SourceValue& index : indices) {
    const bool isConstant = index.kind == SourceValue::Kind::Constant;
    const u64 stride = walk.step(index.type, isConstant ? uniformNumber(*index.constant) : std::nullopt);
    if (stride == 0) continue;
    const ValueId resized = resize(single(index), index.type->is(TypeKind::Vector) ? type : type.element(), Op::SExt);
    Instr& sum = emit(Op::Add, type, address, spread(scale(resized, stride, flags)));
    sum.flags = sumFlags;
    address = sum.result();
  }
  return SourceValue::of(result, addOffset(address, walk.offset(), sumFlags));
}

void FunctionBuilder::describeAccess(Instr& instr, TypeRef pointer, u64 alignment, bool isVolatile) {
  if (pointer->addressSpace > 0xFF) refuse("an access to an address space above 255");
  instr.access = {static_cast<u8>(floorLog2(alignment)), static_cast<u8>(pointer->addressSpace)};
  if (isVolatile) instr.flags |= kVolatile;
}

template <class... Uses>
Instr& FunctionBuilder::emitAtomic(Op op, Type result, TypeRef accessed, TypeRef pointer, const MemoryOptions& options,
                                   const Uses&... uses) {
  const u32 bits = accessed->lowered.totalBits();
  if (bits < 8 || !std::has_single_bit(bits)) rejectType(accessed, "a type of 2^n bytes for an atomic access");
  Instr& instr = emit(op, result, uses..., attribute(options.ordering), attribute(options.scope));
  describeAccess(instr, pointer, options.alignment ? options.alignment : bits / 8, options.isVolatile);
  return instr;
}

SourceValue FunctionBuilder::load(TypeRef type, const SourceValue& address, const MemoryOptions& options) {
  requirePointer(address);
  if (options.atomic) {
    return resultOf(emitAtomic(Op::AtomicLoad, type->lowered, type, address.type, options, address), type);
  }
  const ValueId base = single(address);
  const auto loadPart = [&](TypeRef part, u64 offset) {
    Instr& instr = emit(Op::Load, part->lowered, offset ? addOffset(base, offset) : base);
    describeAccess(instr, address.type, alignmentAt(options, type, offset), options.isVolatile);
    return instr.result();
  };
  if (type->lowered) return SourceValue::of(type, loadPart(type, 0));
  const std::span<ValueId> parts = newParts(type);
  ValueId* out = parts.data();
  forEachPart(type, [&](TypeRef part, u64 offset) { *out++ = loadPart(part, offset); });
  return fromParts(type, parts);
}

void FunctionBuilder::store(const SourceValue& value, const SourceValue& address, const MemoryOptions& options) {
  requirePointer(address);
  if (options.atomic) {
    emitAtomic(Op::AtomicStore, {}, value.type, address.type, options, value, address);
    return;
  }
  const ValueId base = single(address);
  const auto storePart = [&](ValueId part, u64 offset) {
    Instr& instr = emit(Op::Store, {}, part, offset ? addOffset(base, offset) : base);
    describeAccess(instr, address.type, alignmentAt(options, value.type, offset), options.isVolatile);
  };
  if (value.type->lowered) return storePart(single(value), 0);
  const ValueId* next = partsOf(value).data();
  forEachPart(value.type, [&](TypeRef, u64 offset) { storePart(*next++, offset); });
}

SourceValue FunctionBuilder::atomicUpdate(AtomicKind kind, const SourceValue& address, const SourceValue& value,
                                          const MemoryOptions& options) {
  requirePointer(address);
  TypeRef type = value.type;
  if (kind != AtomicKind::Exchange &&
      !(takesFloats(kind) ? type->holds(TypeKind::Float) : type->is(TypeKind::Integer))) {
    rejectType(type, takesFloats(kind) ? "a floating-point type" : "an integer");
  }
  return resultOf(
      emitAtomic(Op::AtomicUpdate, type->lowered, type, address.type, options, attribute(kind), address, value), type);
}

SourceValue FunctionBuilder::compareExchange(const SourceValue& address, const SourceValue& expected,
                                             const SourceValue& replacement, MemoryOptions options,
                                             Ordering onFailure) {
  requirePointer(address);
  TypeRef type = expected.type;
  if (!type->lowered.isInteger()) rejectType(type, "an integer or a pointer");
  requireType(replacement.type, type);
  options.ordering = static_cast<Ordering>(static_cast<u8>(options.ordering) | static_cast<u8>(onFailure));

  TypeRef result = types_.structure(std::array{type, types_.integer(1)});
  const std::span<ValueId> parts = newParts(result);
  const ValueId wanted = single(expected);
  parts[0] = emitAtomic(Op::CompareExchange, type->lowered, type, address.type, options, address, wanted, replacement)
                 .result();
  parts[1] = emit(Op::ICmp, kBool, attribute(IntPredicate::Eq), parts[0], wanted).result();
  return fromParts(result, parts);
}

void FunctionBuilder::fence(const MemoryOptions& options) {
  require(options.ordering != Ordering::Relaxed, "a fence must acquire or release");
  emit(Op::Fence, {}, attribute(options.ordering), attribute(options.scope));
}

SourceValue FunctionBuilder::nextVariadic(const SourceValue& list, TypeRef type) {
  requirePointer(list);
  type->requireSized();
  if (type->isAggregate()) refuse("va_arg of an aggregate");
  Instr& instr = emit(Op::VaArg, type->lowered, list);
  describeAccess(instr, list.type, type->alignment.required, false);
  return resultOf(instr, type);
}

}  // namespace cg::reading
