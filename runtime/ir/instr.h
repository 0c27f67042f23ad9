// An instruction and its operands. Generic operations and machine instructions share this one record.
#pragma once

#include <span>

#include "ir/operation.h"
#include "support/id.h"

namespace cg {

struct Block;
using ValueId = Id<struct ValueTag>;
using LabelId = Id<struct LabelTag>;
using SlotId = Id<struct SlotTag>;
using ReferenceId = Id<struct ReferenceTag>;

/// An index of `Target::registers`.
using Reg = u16;
inline constexpr Reg kNoReg = 0;
/// An index of `Target::classes`.
using ClassId = u8;
inline constexpr ClassId kNoClass = 0xFF;

struct Operand {
  enum class Kind : u8 {
    None,
    Value,          ///< `reg` is the register that it must be in, if any; after allocation, the one it is in.
    Register,       ///< A physical register that the allocator does not manage here.
    Immediate,      ///< Function::immediate reads both kinds.
    WideImmediate,  ///< An index of the function's 64-bit immediates.
    Reference,
    Successor,  ///< Of the instruction's block. Block layout turns it into a reference.
    /// Values that must be in neighbouring registers. They are further operands of the instruction, from result or use
    /// number `payload`. `reg` is any register of the class that they form; after allocation, the one that they do.
    Tuple,
    Parked,  ///< A value, while another bank is being allocated.
  };

  static constexpr u32 kMostForms = 64;

  u32 payload = 0;
  Reg reg = kNoReg;
  Kind kind = Kind::None;
  /// On the first field of a compound operand, which of its forms this is. On a tied result, the index of its use.
  u8 form : 6 = 0;
  bool tied : 1 = false;   ///< A result in the same register as use `form`.
  bool early : 1 = false;  ///< A result that is written before the last use is read.

  static Operand of(ValueId value, Reg reg = kNoReg) { return {value.index, reg, Kind::Value}; }
  static Operand of(ReferenceId reference) { return {reference.index, kNoReg, Kind::Reference}; }
  static Operand physical(Reg reg) { return {0, reg, Kind::Register}; }
  static Operand small(i32 number) { return {static_cast<u32>(number), kNoReg, Kind::Immediate}; }
  static Operand successor(u32 index) { return {index, kNoReg, Kind::Successor}; }

  bool isValue() const { return kind == Kind::Value; }
  bool isImmediate() const { return kind == Kind::Immediate || kind == Kind::WideImmediate; }
  bool isReference() const { return kind == Kind::Reference; }
  ValueId value() const { return ValueId(payload); }
  ReferenceId reference() const { return ReferenceId(payload); }
};
static_assert(sizeof(Operand) == 8);

enum InstrFlag : u8 {
  kNoSignedWrap = 1 << 0,
  kNoUnsignedWrap = 1 << 1,
  kExact = 1 << 2,      ///< Of a division or a right shift.
  kDisjoint = 1 << 3,   ///< Of an `or`.
  kVolatile = 1 << 4,   ///< Also marks what inline assembly wrote, which no pass may change.
  kInvariant = 1 << 6,  ///< A load of what nothing in the function changes.
  kGlued = 1 << 5,      ///< No literal pool may come between this instruction and the next.
  // Other operations reuse the bits that only integer arithmetic needs.
  kUnclobbered = 1 << 0,  ///< A load of what nothing has changed since the kernel started.
  kClobbersAll = 1 << 0,  ///< A call that can come back by a long jump, which restores no register.
  kContract = 1 << 0,     ///< Floating-point arithmetic that may be fused with its neighbours.
  kApproximate = 1 << 1,  ///< LLVM's `afn`.
  kLoose = 1 << 2,        ///< The result may be 2.5 units in the last place out.
};

struct Access {
  u8 alignmentLog2 = 0;
  u8 addressSpace = 0;

  u64 alignment() const { return u64{1} << alignmentLog2; }
};

/// Its operands follow it in memory: first the results, then the uses.
struct Instr {
  static constexpr u8 kAlways = 0xFF;

  Instr* previous = nullptr;
  Instr* next = nullptr;
  Block* block = nullptr;
  Op op = Op::None;
  u16 defCount = 0;
  u32 useCount = 0;
  u32 location = 0;  ///< One more than an index of Function::locations, or zero.
  Access access;
  u8 flags = 0;
  u8 predicate = kAlways;  ///< A value of the target's predicate enumeration.

  std::span<Operand> operands() { return {first(), size_t{defCount} + useCount}; }
  std::span<Operand> defs() { return {first(), defCount}; }
  std::span<Operand> uses() { return {first() + defCount, useCount}; }
  Operand& def(u32 index = 0) { return first()[index]; }
  Operand& use(u32 index) { return first()[defCount + index]; }

  std::span<const Operand> operands() const { return {first(), size_t{defCount} + useCount}; }
  std::span<const Operand> defs() const { return {first(), defCount}; }
  std::span<const Operand> uses() const { return {first() + defCount, useCount}; }
  const Operand& def(u32 index = 0) const { return first()[index]; }
  const Operand& use(u32 index) const { return first()[defCount + index]; }

  ValueId result() const { return def().value(); }
  ValueId input(u32 index) const { return use(index).value(); }
  /// An attribute that is known to fit 32 bits.
  i32 attribute(u32 index) const { return static_cast<i32>(use(index).payload); }
  bool has(InstrFlag flag) const { return (flags & flag) != 0; }
  bool isPredicated() const { return predicate != kAlways; }

 private:
  Operand* first() { return reinterpret_cast<Operand*>(this + 1); }
  const Operand* first() const { return reinterpret_cast<const Operand*>(this + 1); }
};

}  // namespace cg
