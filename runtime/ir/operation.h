// Opcodes, and the enumerations that operations take as attributes.
#pragma once

#include <string_view>

#include "support/integers.h"

namespace cg {

/// The generic operations. A target numbers its own operations and instructions from `FirstOfTarget`.
enum class Op : u16 {
#define OP(id, name, signature, traits) id,
#include "ir/operations.def"
#undef OP
  FirstOfTarget,
  None = 0xFFFF,
};

using Traits = u16;
enum Trait : Traits {
  kPure = 0,
  kCommutative = 1 << 0,
  kCostly = 1 << 1,  ///< May trap or become a call, so it never runs speculatively.
  kReads = 1 << 2,
  kWrites = 1 << 3,
  kEffect = 1 << 4,
  kTerminator = 1 << 5,
  kCall = 1 << 6,
  // The rest are for a target's instructions.
  kMachine = 1 << 7,
  kPseudo = 1 << 8,
  kPredicable = 1 << 9,
  kReadsState = 1 << 10,  ///< State is what the allocator does not manage, such as flags.
  kWritesState = 1 << 11,
  kJumps = 1 << 12,  ///< Unless it is predicated or conditional, control does not reach the next instruction.
  kConditional = 1 << 13,
};

struct OperationInfo {
  std::string_view name;
  std::string_view signature;
  Traits traits;
};

inline constexpr OperationInfo kOperations[] = {
#define OP(id, name, signature, traits) {#name, signature, traits},
#include "ir/operations.def"
#undef OP
};

inline constexpr Op kFirstLaneOp = Op::Broadcast;

/// What a `classify` rule says of an operation's results.
enum class Classification : u8 {
  Follows,  ///< They are spread as widely as the operands.
  InLanes,  ///< Likewise, but never scalar. This is the default.
  Divergent,
  Uniform,  ///< Scalar, whatever the operands.
};
inline constexpr std::string_view kClassificationNames[] = {"follows", "in_lanes", "divergent", "uniform"};

constexpr Op targetOp(u32 index) { return static_cast<Op>(static_cast<u32>(Op::FirstOfTarget) + index); }
constexpr bool isGeneric(Op op) { return op < Op::FirstOfTarget; }
constexpr const OperationInfo& genericInfo(Op op) { return kOperations[static_cast<u16>(op)]; }

/// Flipping bit 0 negates a predicate.
enum class IntPredicate : u8 { Eq, Ne, Ult, Uge, Ugt, Ule, Slt, Sge, Sgt, Sle };
inline constexpr std::string_view kIntPredicateNames[] = {"eq",  "ne",  "ult", "uge", "ugt",
                                                          "ule", "slt", "sge", "sgt", "sle"};

/// A set of outcomes, as in LLVM: 1 equal, 2 greater, 4 less, 8 unordered.
enum class FloatPredicate : u8 { Never, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, Always };
inline constexpr std::string_view kFloatPredicateNames[] = {"fnever", "foeq", "fogt", "foge",   "folt", "fole",
                                                            "fone",   "ford", "funo", "fueq",   "fugt", "fuge",
                                                            "fult",   "fule", "fune", "falways"};

/// Bit 0 acquires and bit 1 releases. LLVM's `unordered` and `monotonic` are both `Relaxed`.
enum class Ordering : u8 { Relaxed = 0, Acquire = 1, Release = 2, AcquireRelease = 3, Sequential = 7 };

inline constexpr u32 kSingleThread = 0;
inline constexpr u32 kSystem = 1;

/// In the order of LLVM's bitcode.
enum class AtomicKind : u8 {
  Exchange,
  Add,
  Sub,
  And,
  Nand,
  Or,
  Xor,
  SMax,
  SMin,
  UMax,
  UMin,
  FAdd,
  FSub,
  FMax,
  FMin,
  IncrementWrap,
  DecrementWrap,
  SubIfNoWrap,
  SubSaturating,
  FMaximum,
  FMinimum,
};
inline constexpr std::string_view kAtomicKindNames[] = {
    "xchg", "add",  "sub",  "and",  "nand",      "or",        "xor",       "max",      "min",      "umax",    "umin",
    "fadd", "fsub", "fmax", "fmin", "uinc_wrap", "udec_wrap", "usub_cond", "usub_sat", "fmaximum", "fminimum"};

}  // namespace cg
