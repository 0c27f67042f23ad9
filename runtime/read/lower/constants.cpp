// Constants in code. Those that our IR has no constant for become instructions, afresh at each use.
#include "read/lower/function_builder.h"

namespace cg::reading {
namespace {

using Kind = Constant::Kind;

/// Bitcode can share operands, so a small file can hold a vast tree.
constexpr u32 kMaxConstantSteps = 1 << 16;

}  // namespace

/// Its type is a scalar or a vector.
ValueId FunctionBuilder::lowerConstant(const Constant& constant) {
  const Type type = constant.type->lowered;
  if (constant.kind <= Kind::Number && (type.isInteger() || (type.isFloat() && type.bits() <= 64))) {
    return function_->number(type, constant.number);
  }
  if (constant.kind == Kind::Symbol) return symbolAddress(constant);

  if (constantDepth_ == 0) constantSteps_ = 0;
  require(++constantSteps_ <= kMaxConstantSteps, "a constant expression is too large");
  const NestingGuard guard(constantDepth_);
  return lowerComposite(constant);
}

ValueId FunctionBuilder::lowerComposite(const Constant& constant) {
  const Type type = constant.type->lowered;
  if (constant.isExpression()) {
    const SourceValue value = lowerExpression(constant);
    requireType(value.type, constant.type);
    return single(value);
  }
  if (type.isVector()) {
    Instr& vector = *function_->create(Op::Vector, 1, type.lanes());
    for (u32 i = 0; i < type.lanes(); ++i) vector.use(i) = Operand::of(lowerConstant(constant.member(i)));
    return single(defineResults(place(vector), constant.type));
  }
  switch (constant.kind) {
    case Kind::BlockAddress:
      if (constant.symbol != function_->symbol) return symbolAddress(constant);
      require(constant.type->is(TypeKind::Pointer), "a block address must be a pointer");
      return function_->address(labelOf(*namedBlock(constant.number).block), type);
    case Kind::Unsupported: refuse(constant.text());
    case Kind::InlineAsm: fail("inline assembly can only be called");
    default: return lowerWide(constant);
  }
}

SourceValue FunctionBuilder::lowerExpression(const Constant& constant) {
  const std::span<const Constant* const> operands = constant.operands();
  const SourceValue first = SourceValue::of(*operands[0]);
  if (constant.kind == Kind::Cast) return cast(constant.cast, first, constant.type, 0);
  if (constant.kind == Kind::Binary) return binary(constant.op, first, SourceValue::of(*operands[1]), 0);
  const std::span<SourceValue> indices = function_->arena.array<SourceValue>(operands.size() - 1);
  for (size_t i = 0; i < indices.size(); ++i) indices[i] = SourceValue::of(*operands[i + 1]);
  return elementAddress(constant.indexed, first, indices, 0);
}

/// Writes the parts of a constant of any type, and returns the place after them.
ValueId* FunctionBuilder::lowerMembers(const Constant& constant, ValueId* out, bool keepUndefined) {
  TypeRef type = constant.type;
  if (type->isAggregate()) {
    if (type->partCount == 0) return out;
    for (u64 i = 0; i < type->count; ++i) out = lowerMembers(constant.member(i), out, keepUndefined);
    return out;
  }
  const bool undefined =
      keepUndefined && constant.kind == Kind::Undefined && !type->is(TypeKind::Vector) && type->lowered != kBool;
  *out = undefined ? function_->undefined(type->lowered) : lowerConstant(constant);
  return out + 1;
}

/// An integer or a float of over 64 bits.
ValueId FunctionBuilder::lowerWide(const Constant& constant) {
  const Type type = constant.type->lowered;
  const u64 narrow = constant.number;
  const std::span<const u64> words = constant.kind == Kind::Wide ? constant.words() : std::span(&narrow, 1);
  const u32 bits = std::bit_ceil(type.bits());
  const ValueId whole = lowerWords(words, static_cast<i64>(words.back()) >> 63, bits);
  if (type.isFloat()) return emit(Op::Bitcast, type, whole).result();
  return bits == type.bits() ? whole : emit(Op::Trunc, type, whole).result();
}

/// `bits` is a power of two, and copies of `sign` make up the words that are missing.
ValueId FunctionBuilder::lowerWords(std::span<const u64> words, u64 sign, u32 bits) {
  if (bits == 64) return function_->number(Type::integer(64), static_cast<i64>(words.empty() ? sign : words.front()));
  const size_t half = std::min<size_t>(bits / 128, words.size());
  const ValueId low = lowerWords(words.first(half), sign, bits / 2);
  const ValueId high = lowerWords(words.subspan(half), sign, bits / 2);
  return emit(Op::Pair, Type::integer(bits), low, high).result();
}

ValueId FunctionBuilder::symbolAddress(const Constant& constant) {
  const SymbolId symbol = owner_.symbolOf(constant);
  const Type type = constant.type->lowered;
  const ValueId address = function_->address(symbol, type);
  if (owner_.module.symbols[symbol].tls == TlsModel::None) return address;
  return emit(Op::ThreadAddress, type, address).result();
}

ValueId FunctionBuilder::number(Type type, i64 bits) { return splat(type, function_->number(type.element(), bits)); }

ValueId FunctionBuilder::splat(Type type, ValueId lane) {
  if (!type.isVector()) return lane;
  Instr& vector = *function_->create(Op::Vector, 1, type.lanes());
  std::ranges::fill(vector.uses(), Operand::of(lane));
  function_->define(vector, 0, function_->newValue(type));
  return place(vector).result();
}

i64 FunctionBuilder::immediate(const SourceValue& value) {
  require(value.kind == SourceValue::Kind::Constant && value.constant->isNumber(), "an argument must be a constant");
  return value.constant->number;
}

}  // namespace cg::reading
