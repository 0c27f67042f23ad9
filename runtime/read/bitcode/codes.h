// The numbers of LLVM's blocks and records.
//
// LLVM keeps old files readable: a record only gains trailing operands, and any other change gets a new code. So an
// older release is supported by adding the cases for its codes, and no decoder needs to know the version.
#pragma once

#include "read/bitcode/bitstream.h"
#include "read/source/constant.h"

namespace cg::reading {

enum class BlockKind : u32 {
  BlockInfo = 0,
  Module = 8,
  AttributeLists = 9,
  AttributeGroups = 10,
  Constants = 11,
  Function = 12,
  Metadata = 15,
  Attachments = 16,
  Types = 17,
  BundleTags = 21,
  MetadataKinds = 22,
  StringTable = 23,
  SyncScopes = 26,
};

enum class ModuleCode : u32 {
  Version = 1,
  Triple = 2,
  DataLayout = 3,
  Assembly = 4,
  SectionName = 5,
  Variable = 7,
  Function = 8,
  Comdat = 12,
  Alias = 14,
  SourceName = 16,
  IndirectFunction = 18,
};

enum class TypeCode : u32 {
  Count = 1,
  Void = 2,
  Float = 3,
  Double = 4,
  Label = 5,
  Opaque = 6,
  Integer = 7,
  TypedPointer = 8,
  Half = 10,
  Array = 11,
  Vector = 12,
  Extended80 = 13,
  Quad = 14,
  DoubleDouble = 15,
  Metadata = 16,
  LiteralStruct = 18,
  StructName = 19,
  NamedStruct = 20,
  Function = 21,
  Token = 22,
  BrainFloat = 23,
  Pointer = 25,
};

enum class AttributeCode : u32 {
  Plain = 0,
  WithNumber = 1,
  Key = 3,
  KeyAndValue = 4,
  WithoutType = 5,
  WithType = 6,
  WithRange = 7,
  WithRanges = 8,
};

enum class ConstantCode : u32 {
  SetType = 1,
  Null = 2,
  Undefined = 3,
  Integer = 4,
  WideInteger = 5,
  Float = 6,
  Aggregate = 7,
  String = 8,
  TerminatedString = 9,
  Binary = 10,
  Cast = 11,
  BlockAddress = 21,
  Data = 22,
  Poison = 26,
  LocalEquivalent = 27,
  NoControlFlowIntegrity = 29,
  InlineAsm = 30,
  ElementAddressInRange = 31,
  ElementAddress = 32,
};

enum class MetadataCode : u32 {
  Value = 2,
  Tuple = 3,
  Name = 4,
  DistinctTuple = 5,
  NamedNode = 10,
  Expression = 29,
  Strings = 35,
  GlobalAttachment = 36,
  IndexOffset = 38,
  Index = 39,
};

enum class InstructionCode : u32 {
  BlockCount = 1,
  Binary = 2,
  Cast = 3,
  ExtractElement = 6,
  InsertElement = 7,
  Shuffle = 8,
  Return = 10,
  Branch = 11,
  Switch = 12,
  Invoke = 13,
  Unreachable = 15,
  Phi = 16,
  Alloca = 19,
  Load = 20,
  VaArg = 23,
  ExtractValue = 26,
  InsertValue = 27,
  Compare = 28,
  Select = 29,
  IndirectBranch = 31,
  SameLocation = 33,
  Call = 34,
  Location = 35,
  Fence = 36,
  Resume = 39,
  AtomicLoad = 41,
  ElementAddress = 43,
  Store = 44,
  AtomicStore = 45,
  CompareExchange = 46,
  LandingPad = 47,
  CleanupReturn = 48,
  CatchReturn = 49,
  CatchPad = 50,
  CleanupPad = 51,
  CatchSwitch = 52,
  OperandBundle = 55,
  Unary = 56,
  CallBranch = 57,
  Freeze = 58,
  AtomicUpdate = 59,
  BlockAddressUsers = 60,
  DebugValue = 61,
  DebugDeclare = 62,
  DebugAssign = 63,
  DebugSimpleValue = 64,
  DebugLabel = 65,
  DebugDeclareValue = 66,
};

inline BlockKind kindOf(const BlockSpan& block) { return static_cast<BlockKind>(block.kind); }

/// An item of a table that the file indexes.
template <class Items>
const auto& itemAt(const Items& items, u64 index, const char* problem) {
  require(index < std::size(items), problem);
  return items[index];
}

/// Zero for none.
inline u32 decodeAlignment(u64 code) { return code ? checkedAlignment(u64{1} << std::min<u64>(code - 1, 63)) : 0; }

inline Op decodeBinary(u64 code, TypeRef type) {
  using enum Op;
  static constexpr Op kIntegers[] = {Add, Sub, Mul, UDiv, SDiv, URem, SRem, Shl, LShr, AShr, And, Or, Xor};
  static constexpr Op kFloats[] = {FAdd, FSub, FMul, UDiv, FDiv, URem, FRem};  // The builder rejects the unsigned ones.
  const std::span<const Op> table = type->holds(TypeKind::Float) ? std::span<const Op>(kFloats) : kIntegers;
  return itemAt(table, code, "a binary operation is unknown");
}

inline Cast decodeCast(u64 code) {
  require(code <= static_cast<u8>(Cast::PointerToAddress), "a cast is unknown");
  return static_cast<Cast>(code);
}

/// Steps over a range of integers of the given width.
inline void skipRange(Record& record, u64 bits) {
  if (bits <= 64) {
    record.take(2);
    return;
  }
  const u64 words = record.take();
  record.take(zeroExtend(words, 32) + (words >> 32));
}

[[noreturn]] inline void failAtBit(u64 position, const Error& error) {
  fail("byte {}: {}", position / 8, error.what());
}

}  // namespace cg::reading
