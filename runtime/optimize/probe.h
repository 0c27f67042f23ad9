// Asks the description what it can do, by running its rules on instructions that are in no function's code.
#pragma once

#include "target/rewriter.h"

namespace cg {

/// Which use of a plain load or store is its address. Negative for any other instruction.
inline i32 addressUse(const Instr& instr) {
  if (instr.op == Op::Load || instr.op == Op::LoadZExt || instr.op == Op::LoadSExt) return 0;
  return instr.op == Op::Store || instr.op == Op::StoreTrunc ? 1 : -1;
}

/// A register, plus another that is shifted left, plus a number.
struct AddressShape {
  static constexpr i32 kNoIndex = -1;

  i32 offset = 0;
  i32 shift = kNoIndex;

  bool operator==(const AddressShape&) const = default;
};

class Probe final : Rewriter {
 public:
  explicit Probe(Function& function);

  /// How many instructions a legal load or store needs besides itself, if its address has this shape.
  u32 costOf(const Instr& access, AddressShape shape);
  /// Whether the access can also add a number to its address.
  bool canStep(const Instr& access, i64 step);
  /// Whether no rule replaces an operation from one word to another. As an access, it is not aligned.
  bool isLegal(Op op);

 private:
  static constexpr u32 kUnknown = ~u32{0};
  static constexpr i32 kStepping = -2;  ///< In place of a shift, for the answers of `canStep`.

  struct Answer {
    Op op = Op::None;
    Type type;
    i32 bits = 0;
    AddressShape shape;
    u32 cost = kUnknown;
  };

  Answer& lookUp(const Instr& access, AddressShape shape);
  bool tryStep(const Instr& access, i64 step);
  ValueId startTrial();
  ValueId newInput(Type type);
  ValueId selectAccess(const Instr& access, AddressShape shape);

  Block* trial_ = nullptr;
  std::array<Answer, 64> answers_;
};

}  // namespace cg
