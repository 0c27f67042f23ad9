// For the passes that add a function's own bookkeeping to it, before anything else has been rewritten.
#pragma once

#include "target/rewriter.h"

namespace cg {

/// Its accesses are of words, and volatile: what reads them is outside the function, or is not meant to happen.
class Instrumenter : protected Rewriter {
 protected:
  explicit Instrumenter(Function& function) : Rewriter(Stage::Combine) { start(function); }

  ValueId loadWord(ValueId address) {
    useWordAccess();
    return build(Op::Load, pointer(), {Operand::of(address)});
  }
  void storeWord(ValueId value, ValueId address) {
    useWordAccess();
    perform(Op::Store, {Operand::of(value), Operand::of(address)});
  }
  SlotId newSlot(u32 words) const {
    return function().slots.add({Slot::Kind::Local, u64{words} * pointer().bytes(), pointer().bytes()});
  }
  ValueId wordOf(SlotId slot, u32 index) const {
    return function().address(slot, pointer(), static_cast<i32>(index * pointer().bytes()));
  }

 private:
  void useWordAccess() { useAccess({static_cast<u8>(floorLog2(pointer().bytes()))}, kVolatile); }
};

}  // namespace cg
