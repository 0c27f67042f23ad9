// Hands out the registers and stack offsets of a calling convention, one run of parts at a time.
#pragma once

#include "target/target.h"

namespace cg {

/// Where a run of parts of one type goes: first in `registers`, then on the stack.
struct Location {
  Type part;
  u32 count = 0;
  std::span<const Reg> registers;
  u32 registersToEnd = 0;  ///< From the first of `registers` to the end of the convention's list.
  i64 stackOffset = 0;
  u32 stride = 0;

  i64 offsetOf(u32 index) const { return stackOffset + static_cast<i64>(index - registers.size()) * stride; }
};

class ArgumentPlacer {
 public:
  ArgumentPlacer(const Target& target, const Convention& convention) : target_(target), convention_(convention) {}

  /// Parts that are `separate` take the registers that are left, even if the others go on the stack.
  Location place(const Placement& placement, u32 count, u32 alignment, bool separate = false);
  Location placeOnStack(u32 bytes, u32 alignment) {
    const u32 offset = alignUp(stackBytes_, std::max<u32>(alignment, convention_.stackSlotBytes));
    stackBytes_ = offset + alignUp(bytes, convention_.stackSlotBytes);
    return {.stackOffset = offset};
  }
  /// The registers that later arguments of this kind would take.
  std::span<const Reg> unused(const Placement& placement) const {
    return placement.registers.subspan(afterLastTaken(placement));
  }
  u32 stackBytes() const { return stackBytes_; }
  const Convention& convention() const { return convention_; }

 private:
  size_t afterLastTaken(const Placement& placement) const;
  bool isTaken(Reg reg) const { return target_.anyUnitIn(taken_, reg); }

  const Target& target_;
  const Convention& convention_;
  UnitSet taken_;
  u32 stackBytes_ = 0;
};

}  // namespace cg
