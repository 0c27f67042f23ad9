// LLVM's constants, as trees. They are checked and lowered only where they are used.
#pragma once

#include "ir/module.h"
#include "ir/operation.h"
#include "read/source/types.h"

namespace cg::reading {

/// In the order of LLVM's bitcode.
enum class Cast : u8 {
  Trunc,
  ZExt,
  SExt,
  FPToUI,
  FPToSI,
  UIToFP,
  SIToFP,
  FPTrunc,
  FPExt,
  PointerToInteger,
  IntegerToPointer,
  Bitcast,
  AddressSpace,
  PointerToAddress,
};

/// Rejects a cast that LLVM does not allow between these types.
void checkCast(Cast cast, TypeRef from, TypeRef to);

struct Constant {
  enum class Kind : u8 {
    Zero,
    Undefined,       ///< Or poison.
    Number,          ///< `number` is an integer or the encoding of a float, sign-extended. A vector repeats it.
    Wide,            ///< `words` is a number that needs more than that, the lowest word first.
    Aggregate,       ///< `operands` are the members or the lanes.
    Splat,           ///< Each lane is the one operand.
    Bytes,           ///< `text` has a byte for each element.
    Elements,        ///< `words` has a number for each element.
    Symbol,          ///< The address of `symbol`.
    BlockAddress,    ///< Of the block that the reader numbers `number`, in the function `symbol`.
    Cast,            ///< Of the one operand.
    Binary,          ///< `op` of the two operands.
    ElementAddress,  ///< A getelementptr into the type `indexed`.
    InlineAsm,       ///< `text` holds `number` bytes of assembly, then the constraints.
    Unsupported,     ///< `text` names it.
  };

  TypeRef type = nullptr;
  Kind kind = Kind::Zero;
  Cast cast = Cast::Bitcast;
  Op op = Op::None;
  SymbolId symbol;
  union {
    i64 number = 0;
    TypeRef indexed;
  };

  template <class T>
  void setItems(std::span<T> items) {
    items_ = static_cast<const void*>(items.data());
    count_ = items.size();
  }
  void setText(Kind textKind, std::string_view text) {
    kind = textKind;
    setItems(std::span(text));
  }
  void setNumber(u64 bits) {
    kind = Kind::Number;
    number = signExtend(bits, type->lowered.bits());
  }
  /// Makes it a Number if that will do, and otherwise Wide. `magnitude` has as many words as the type needs.
  void setWords(std::span<u64> magnitude);

  struct AsmOptions {
    bool alignStack = false, otherDialect = false, unwinds = false;
  };
  void setInlineAsm(Arena& arena, std::string_view assembly, std::string_view constraints, AsmOptions options);

  std::span<const Constant* const> operands() const { return {static_cast<const Constant* const*>(items_), count_}; }
  std::span<const u64> words() const { return {static_cast<const u64*>(items_), count_}; }
  std::string_view text() const { return {static_cast<const char*>(items_), count_}; }

  bool isNumber() const { return kind == Kind::Number || kind == Kind::Zero; }
  bool isExpression() const { return kind == Kind::Cast || kind == Kind::Binary || kind == Kind::ElementAddress; }
  /// One member of an aggregate, or one lane of a vector. `index` is within the type.
  Constant member(u64 index) const;

 private:
  const void* items_ = nullptr;
  size_t count_ = 0;
};

inline Constant& newConstant(Arena& arena, TypeRef type, Constant::Kind kind = Constant::Kind::Zero) {
  Constant& constant = *arena.make<Constant>();
  constant.type = type;
  constant.kind = kind;
  return constant;
}

inline size_t wordCount(Type type) { return (type.bits() + 63) / 64; }

}  // namespace cg::reading
