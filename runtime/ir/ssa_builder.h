// Puts a variable into SSA form, in time that grows with the number of blocks where it is live.
#pragma once

#include "ir/function.h"

namespace cg {

class SsaBuilder {
 public:
  struct InBlock {
    Block* block;
    ValueId value;
  };

  /// Needs control flow analysed, and a reducible graph.
  explicit SsaBuilder(Function& function);

  /// `writes` has the variable's value at the end of some blocks; a later entry overrides an earlier one. Each of
  /// `reads` is a value with no definition, which is replaced by the variable's at the start of its block. Every path
  /// to a read must pass a write. New phis are held as the first read is.
  void build(std::span<const InBlock> writes, std::span<const InBlock> reads);

 private:
  struct State {
    u32 writtenAt = 0, liveAt = 0;  ///< The last round in which that was so.
    ValueId atStart, atEnd;
  };

  ValueId valueAtEnd(const Block* block) const;

  Function& function_;
  std::span<State> states_;
  Scratch<Block*> live_;
  Scratch<Instr*> phis_;
  u32 round_ = 0;
};

}  // namespace cg
