// Basic blocks, the edges between them, and loops.
#pragma once

#include "ir/instr.h"
#include "support/arena.h"

namespace cg {

/// There is at most one edge from one block to another until registers are allocated.
struct Edge {
  Block* from = nullptr;
  Block* to = nullptr;
  u32 index = 0;  ///< Its place among `to`'s predecessors, and so among the operands of `to`'s phis.
  /// The chance of leaving `from` this way. Negative until branch weights or `estimateProbabilities` give one.
  float probability = -1;
  u32 landingPad = 0;  ///< If a call unwinds along it, one more than an index of Exceptions::pads.

  float frequency() const;
};

struct Loop {
  Block* header = nullptr;
  Loop* parent = nullptr;
  u32 index = 0;  ///< In Function::loops, where a loop comes before those inside it.
  u32 end = 0;    ///< One past the index of the last loop inside it.
  u32 depth = 1;

  bool isInnermost() const { return end == index + 1; }
  bool contains(const Loop* other) const { return other && index <= other->index && other->index < end; }
};

/// Iterates a block. The current instruction may be erased; what is inserted right after it is not visited.
class InstrIterator {
 public:
  explicit InstrIterator(Instr* instr) : current_(instr), next_(instr ? instr->next : nullptr) {}
  Instr& operator*() const { return *current_; }
  void operator++() { *this = InstrIterator(next_); }
  bool operator!=(const InstrIterator& other) const { return current_ != other.current_; }

 private:
  Instr* current_;
  Instr* next_;
};

/// Phis come first and a terminator last.
struct Block {
  Instr* first = nullptr;
  Instr* last = nullptr;
  ArenaList<Edge*> predecessors;
  ArenaList<Edge*> successors;
  u32 index = 0;    ///< In Function::blocks.
  LabelId address;  ///< Where indirect jumps enter, if its address is taken.

  // What ir/control_flow.h finds
  Block* dominator = nullptr;
  Loop* loop = nullptr;
  u32 treeEntry = 0, treeExit = 0;  ///< Its span in a walk of the dominator tree.
  float frequency = 1;              ///< Runs per call of the function.

  Block* successor(u32 at) const { return successors[at]->to; }
  bool dominates(const Block* other) const { return treeEntry <= other->treeEntry && other->treeEntry < treeExit; }
  bool endsInCall() const { return successors.size() == 2 && successors[1]->landingPad != 0; }
  bool isLoopHeader() const { return loop && loop->header == this; }
  u32 loopDepth() const { return loop ? loop->depth : 0; }
  bool hasPhis() const { return first && first->op == Op::Phi; }
  Instr* afterPhis() const {
    Instr* instr = first;
    while (instr && instr->op == Op::Phi) instr = instr->next;
    return instr;
  }

  InstrIterator begin() const { return InstrIterator(first); }
  static InstrIterator end() { return InstrIterator(nullptr); }

  struct Phis {
    Instr *first, *past;
    InstrIterator begin() const { return InstrIterator(first); }
    InstrIterator end() const { return InstrIterator(past); }
  };
  Phis phis() const { return {first, afterPhis()}; }

  /// Links `instr` in before `position`, or at the end if that is null.
  void insert(Instr* position, Instr* instr) {
    instr->block = this;
    instr->next = position;
    instr->previous = position ? position->previous : last;
    (instr->previous ? instr->previous->next : first) = instr;
    (position ? position->previous : last) = instr;
  }
  void append(Instr* instr) { insert(nullptr, instr); }
};

inline float Edge::frequency() const { return from->frequency * probability; }

/// Unlinks an instruction. Its record stays readable, and can be inserted again.
inline void erase(Instr& instr) {
  (instr.previous ? instr.previous->next : instr.block->first) = instr.next;
  (instr.next ? instr.next->previous : instr.block->last) = instr.previous;
  instr.block = nullptr;
}

}  // namespace cg
