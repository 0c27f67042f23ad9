// Calls of intrinsics. Their types were checked with the declaration, in intrinsics.cpp.
#include "read/lower/function_builder.h"

namespace cg::reading {
namespace {

u32 statedAlignment(const CallSite& site, u32 argument) {
  const AttributeSet* attributes = site.attributes->parameter(argument);
  return attributes && attributes->alignment ? attributes->alignment : 1;
}

/// The first `elementtype` among the arguments, if any.
TypeRef accessedType(const CallSite& site) {
  for (u32 i = 0; i < site.arguments.size(); ++i) {
    const AttributeSet* attributes = site.attributes->parameter(i);
    if (attributes && attributes->elementType) return attributes->elementType;
  }
  return nullptr;
}

/// Whether it has a value that is known before linking.
bool isManifest(const SourceValue& value) {
  return value.kind == SourceValue::Kind::Constant && value.constant->kind <= Constant::Kind::Wide &&
         !value.type->is(TypeKind::Vector) && !value.type->isAggregate();
}

}  // namespace

SourceValue FunctionBuilder::callIntrinsic(const IntrinsicRule& rule, const CallSite& site) {
  using enum IntrinsicRule::Lowering;
  const std::span<const SourceValue> arguments = site.arguments;
  const std::string_view name = owner_.module.symbols[site.callee.constant->symbol].name;
  TypeRef result = site.type->element;
  if (rule.lowering == Unknown) refuse(fmt::format("the intrinsic {}", name));
  if (!result->is(TypeKind::Void)) result->requireSized();
  for (TypeRef parameter : site.type->members) {
    if (parameter->is(TypeKind::Other)) parameter->requireSized();
  }

  const auto constant = [&](i64 value) { return SourceValue::of(result, number(result->lowered, value)); };
  switch (rule.lowering) {
    case Unknown:
    case Mistyped: fail("the intrinsic {} is declared with the wrong type", name);
    case OfTarget: {
      // An operation with one more operand than the call starts with the bits of the type that a pointer is said to
      // have.
      TypeRef accessed = accessedType(site);
      const bool wantsWidth = accessed && owner_.target.info(rule.op).useCount == arguments.size() + 1;
      Instr& instr = createCall(rule.op, site, wantsWidth ? 1 : 0);
      if (wantsWidth) instr.use(0) = attribute(accessed->lowered.totalBits());
      if (instr.useCount < owner_.target.info(rule.op).useCount)
        fail("the intrinsic {} lacks an argument or its elementtype", name);
      return defineResults(place(instr), result);
    }
    case Operation: return applyOperation(rule, site);
    case Reduction: return reduce(rule.op, site);
    case FirstLane: return firstLane(arguments[0], result);
    case Nothing: return result->is(TypeKind::Void) ? SourceValue() : constant(0);
    case Identity: return fromParts(result, partsOf(arguments[0]));
    case True: return constant(1);
    case IsConstant: return constant(isManifest(arguments[0]));
    case ObjectSize: return constant(immediate(arguments[1]) ? 0 : -1);  // The least or the most that it could be.
    case Register: return accessRegister(rule.op, site);
    case TypeNumber:
    case ExceptionTable: return exceptionIntrinsic(rule, site);
    case ElementAccess: return accessElement(rule.op, site);
    case Lifetime:
      require(!arguments.empty(), "a lifetime marker needs an object");
      markLifetime(rule.op, arguments.back());
      return {};
    case Transfer:
    case InlineTransfer: transfer(rule.op, site, rule.lowering == InlineTransfer); return {};
  }
  return {};
}

SourceValue FunctionBuilder::applyOperation(const IntrinsicRule& rule, const CallSite& site) {
  std::array<Operand, 4> uses;
  u32 count = 0;
  const std::string_view letters = rule.shape.substr(rule.shape.find(':') + 1);
  for (size_t i = 0; i < letters.size(); ++i) {
    if (letters[i] == '_') continue;
    uses[count++] = letters[i] == '#' ? attribute(immediate(site.arguments[i])) : operand(site.arguments[i]);
  }
  const auto apply = [&](Op op, TypeRef type) {
    Instr& instr = *function_->create(op, type->partCount, count);
    std::copy_n(uses.begin(), count, instr.uses().begin());
    if (op == Op::Prefetch) describeAccess(instr, site.arguments[0].type, 1, false);
    return defineResults(place(instr), type);
  };

  TypeRef result = site.type->element;
  if (rule.second == Op::None) return apply(rule.op, result);
  const std::span<ValueId> parts = newParts(result);
  parts[0] = single(apply(rule.op, result->members[0]));
  parts[1] = single(apply(rule.second, result->members[1]));
  return fromParts(result, parts);
}

SourceValue FunctionBuilder::reduce(Op op, const CallSite& site) {
  TypeRef result = site.type->element;
  const std::span<const SourceValue> arguments = site.arguments;
  if (arguments.size() == 1) return resultOf(emit(Op::Reduce, result->lowered, attribute(op), arguments[0]), result);
  return resultOf(emit(Op::ReduceOrdered, result->lowered, attribute(op), arguments[0], arguments[1]), result);
}

/// Each lane that is not zero offers its index, and the others the number of lanes. The least offer wins.
SourceValue FunctionBuilder::firstLane(const SourceValue& vector, TypeRef result) {
  if (!vector.type->is(TypeKind::Vector)) rejectType(vector.type, "a vector");
  const u32 lanes = vector.type->count;
  TypeRef index = types_.integer(lanes <= 0xFF ? 8 : 16);
  TypeRef offers = types_.vector(index, lanes);
  ValueId taken = single(vector);
  if (vector.type->element->lowered != kBool) {
    const ValueId zero = number(vector.type->lowered, 0);
    taken = emit(Op::ICmp, Type::vector(kBool, lanes), attribute(IntPredicate::Ne), taken, zero).result();
  }
  Instr& indices = *function_->create(Op::Vector, 1, lanes);
  for (u32 i = 0; i < lanes; ++i) indices.use(i) = Operand::of(number(index->lowered, i));
  const SourceValue own = defineResults(place(indices), offers);
  const ValueId offered = emit(Op::Select, offers->lowered, taken, own, number(offers->lowered, lanes)).result();
  const ValueId least = emit(Op::Reduce, index->lowered, attribute(Op::UMin), offered).result();
  return SourceValue::of(result, resize(least, result->lowered, Op::ZExt));
}

void FunctionBuilder::markLifetime(Op op, const SourceValue& object) {
  if (const SlotId slot = slotAt(object)) emit(op, {}, attribute(slot.index));
}

/// The bits that a fill repeats.
ValueId FunctionBuilder::patternOf(const SourceValue& value) {
  const Type type = value.type->lowered;
  if (value.type->isAggregate() || type.totalBits() != 8 * value.type->size || !std::has_single_bit(value.type->size))
    refuse("a fill with a pattern of this type");
  const Type bits = Type::integer(type.totalBits());
  return type == bits ? single(value) : emit(Op::Bitcast, bits, value).result();
}

void FunctionBuilder::transfer(Op op, const CallSite& site, bool inlined) {
  const SourceValue& to = site.arguments[0];
  const SourceValue& from = site.arguments[1];
  const SourceValue& size = site.arguments[2];
  Instr& instr = op == Op::MemSet ? emit(op, {}, to, patternOf(from), size, attribute(inlined))
                                  : emit(op, {}, to, from, size, function_->immediateOperand(statedAlignment(site, 1)),
                                         attribute(from.type->addressSpace), attribute(inlined));
  describeAccess(instr, to.type, statedAlignment(site, 0), immediate(site.arguments[3]) != 0);
}

/// After the stored value, if any, the arguments are the base, five constants that describe the access, and the
/// indices.
SourceValue FunctionBuilder::accessElement(Op op, const CallSite& site) {
  enum Argument : u8 { kBase, kIsVolatile, kOrdering, kScope, kAlignmentLog2, kInBounds, kFirstIndex };
  using enum Ordering;
  static constexpr Ordering kOrderings[] = {Relaxed, Relaxed, Relaxed,        Acquire,
                                            Acquire, Release, AcquireRelease, Sequential};
  const u32 first = op == Op::Store ? 1 : 0;
  const AttributeSet* base = site.attributes->parameter(first);
  require(site.arguments.size() >= first + kFirstIndex && base && base->elementType &&
              site.type->element->is(TypeKind::Void) == (op == Op::Store),
          "an access to an element lacks an argument, a result or its elementtype");
  const std::span<const SourceValue> arguments = site.arguments.subspan(first);
  const u64 ordering = immediate(arguments[kOrdering]);
  require(ordering < std::size(kOrderings), "an atomic ordering is unknown");
  const MemoryOptions options = {
      .alignment = checkedAlignment(u64{1} << std::min<u64>(immediate(arguments[kAlignmentLog2]), 63)),
      .isVolatile = immediate(arguments[kIsVolatile]) != 0,
      .atomic = ordering != 0,
      .ordering = kOrderings[ordering],
      .scope = std::min<u32>(immediate(arguments[kScope]), kSystem)};
  const SourceValue address = elementAddress(base->elementType, arguments[kBase], arguments.subspan(kFirstIndex), 0);
  if (op == Op::Load) return load(site.type->element, address, options);
  store(site.arguments[0], address, options);
  return {};
}

SourceValue FunctionBuilder::accessRegister(Op op, const CallSite& site) {
  const bool isNode = site.arguments[0].kind == SourceValue::Kind::Metadata;
  const std::span<const MetadataId> names =
      metadata_.operands(isNode ? MetadataId(site.arguments[0].number) : MetadataId());
  require(names.size() == 1, "a register must be named by a metadata node of one string");
  const std::string_view name = metadata_.text(names[0]);
  const Reg reg = owner_.target.findRegister(name);
  if (reg == kNoReg) fail("the target has no register named \"{}\"", name);
  if (op == Op::ReadRegister)
    return resultOf(emit(op, site.type->element->lowered, attribute(reg)), site.type->element);
  emit(op, {}, site.arguments[1], attribute(reg));
  return {};
}

}  // namespace cg::reading
