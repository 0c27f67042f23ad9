// Finds the instruction that some bytes encode.
//
// The tables say which bits are constant, and which are slices of an operand. Whatever else an encoding does to its
// operands is not inverted: the decoder tries the values that remain, until the encoder gives the same bytes.
#pragma once

#include <functional>

#include "target/subtarget.h"

namespace cg {

class Decoder {
 public:
  /// Instructions are made for `function`, in no block.
  explicit Decoder(Function& function) : function_(function), target_(function.subtarget->target) {}

  /// Null if the bytes start with no instruction. An operand that is relative to `address` becomes the address meant.
  /// `given` is the predicate that a prefix has given it.
  Instr* decode(std::span<const u8> bytes, u64 address, u8 given = Instr::kAlways);

 private:
  /// What the bits say of one operand's encoding.
  struct Known {
    u64 mask = 0, value = 0;

    bool allows(u64 code) const { return (code & mask) == value; }
  };
  using Knowledge = std::array<Known, 12>;
  using Next = std::function<bool()>;

  bool readPieces(std::span<const BitPiece> pieces, u32 offset, Knowledge& knowledge);
  bool chooseAll(std::span<const Parameter> parameters, const Knowledge& knowledge, size_t index, u32 firstUse,
                 const Next& next);
  bool chooseForm(const Parameter& parameter, Known known, const Next& next);
  bool chooseRegister(const Parameter& parameter, Known known, Operand& operand, const Next& next);
  bool chooseNumber(const OperandType& type, Known known, Operand& operand, const Next& next);
  bool encodesAsGiven();

  Function& function_;
  const Target& target_;
  std::span<const u8> bytes_;
  Instr* instr_ = nullptr;
};

}  // namespace cg
