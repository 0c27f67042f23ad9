// What becomes of each of LLVM's intrinsics. It is decided once, for the declaration.
#pragma once

#include "read/source/types.h"
#include "target/target.h"

namespace cg::reading {

struct IntrinsicRule {
  enum class Lowering : u8 {
    Unknown,
    Mistyped,   ///< The name is known, but the declaration has the wrong type.
    OfTarget,   ///< `op`, with every argument as a value.
    Operation,  ///< `op` of the arguments. If there are two results, `second` gives the other.
    Reduction,  ///< Folds the lanes with `op`.
    FirstLane,  ///< The index of the first lane that is not zero.
    Nothing,    ///< A hint. Its result, if any, is zero.
    Identity,   ///< A hint that returns its first argument.
    True,
    IsConstant,
    ObjectSize,
    Lifetime,
    Transfer,        ///< memcpy, memmove or memset.
    InlineTransfer,  ///< Likewise, but never as a call.
    Register,
    TypeNumber,
    ExceptionTable,
    ElementAccess,  ///< A getelementptr, and then `op`, which is a load or a store.
  };

  std::string_view name;
  /// "results:parameters", a letter each. Like capitals stand for one type, and all of them have the same lanes.
  ///   I, J  integers or vectors of them       F  floats       B  i1s       Q  pointers       T  anything
  ///   p  a pointer       n  an integer       e  a lane of the last parameter       m  metadata
  ///   #  a constant that becomes an attribute       _  a constant that is dropped       *  whatever remains
  std::string_view shape;
  Lowering lowering = Lowering::Unknown;
  Op op = Op::None;
  Op second = Op::None;
};

/// LLVM replaces the attributes that a file gives an intrinsic with its own, so the Module lists none for one.
inline bool isIntrinsic(std::string_view functionName) { return functionName.starts_with("llvm."); }

IntrinsicRule classifyIntrinsic(std::string_view name, TypeRef functionType, const Target& target);

}  // namespace cg::reading
