#include "read/source/constant.h"

namespace cg::reading {
namespace {

bool isAllowed(Cast cast, TypeRef from, TypeRef to) {
  using enum SourceType::Kind;
  const Type source = from->lowered;
  const Type result = to->lowered;
  const auto converts = [&](TypeKind a, TypeKind b) {
    return from->holds(a) && to->holds(b) && source.lanes() == result.lanes();
  };
  switch (cast) {
    case Cast::Trunc: return converts(Integer, Integer) && result.bits() < source.bits();
    case Cast::ZExt:
    case Cast::SExt: return converts(Integer, Integer) && result.bits() > source.bits();
    case Cast::FPToUI:
    case Cast::FPToSI: return converts(Float, Integer);
    case Cast::UIToFP:
    case Cast::SIToFP: return converts(Integer, Float);
    case Cast::FPTrunc: return converts(Float, Float) && result.bits() < source.bits();
    case Cast::FPExt: return converts(Float, Float) && result.bits() > source.bits();
    case Cast::PointerToInteger:
    case Cast::PointerToAddress: return converts(Pointer, Integer);
    case Cast::IntegerToPointer: return converts(Integer, Pointer);
    case Cast::AddressSpace: return converts(Pointer, Pointer) && from->addressSpace != to->addressSpace;
    case Cast::Bitcast:
      return source && source.totalBits() == result.totalBits() && from->holds(Pointer) == to->holds(Pointer) &&
             from->addressSpace == to->addressSpace;
  }
  return false;
}

}  // namespace

void checkCast(Cast cast, TypeRef from, TypeRef to) {
  if (isAllowed(cast, from, to)) return;
  from->requireSized();
  to->requireSized();
  fail("this cast cannot turn {} into {}", from->name(), to->name());
}

void Constant::setWords(std::span<u64> magnitude) {
  magnitude.back() = signExtend(magnitude.back(), (type->lowered.bits() - 1) % 64 + 1);
  const u64 sign = static_cast<i64>(magnitude.front()) >> 63;
  if (std::ranges::all_of(magnitude.subspan(1), [&](u64 word) { return word == sign; })) {
    return setNumber(magnitude.front());
  }
  kind = Kind::Wide;
  setItems(magnitude);
}

void Constant::setInlineAsm(Arena& arena, std::string_view assembly, std::string_view constraints, AsmOptions options) {
  if (options.alignStack) return setText(Kind::Unsupported, "inline assembly with alignstack");
  if (options.otherDialect) return setText(Kind::Unsupported, "inline assembly with inteldialect");
  if (options.unwinds) return setText(Kind::Unsupported, "inline assembly with unwind");
  setText(Kind::InlineAsm, arena.copy(std::string(assembly).append(constraints)));
  number = static_cast<i64>(assembly.size());
}

Constant Constant::member(u64 index) const {
  Constant result = *this;
  result.type = type->member(index);
  switch (kind) {
    case Kind::Zero:
    case Kind::Undefined:
    case Kind::Number:
    case Kind::Wide: return result;
    case Kind::Splat:
    case Kind::Aggregate: {
      require(kind == Kind::Splat || count_ == type->count, "a constant has the wrong number of members");
      const Constant& stated = *operands()[kind == Kind::Splat ? 0 : index];
      requireType(stated.type, result.type);
      return stated;
    }
    case Kind::Bytes: result.setNumber(text()[index]); return result;
    case Kind::Elements: result.setNumber(words()[index]); return result;
    case Kind::Unsupported: refuse(text());
    default: refuse("a constant expression of vector or aggregate type");
  }
}

}  // namespace cg::reading
