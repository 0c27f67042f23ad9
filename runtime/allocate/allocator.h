// Spills and assigns in one walk over the blocks, in reverse postorder, on SSA form.
//
// The walk carries the contents of the registers. When it needs one and none is free, it evicts the value whose next
// use is farthest away (Belady's rule, with the distances of Braun and Hack). A value is thus split wherever that is
// cheapest, with no renaming: each block records where its live values are on entry, and each edge gets the moves,
// stores and reloads that lead from one record to the other.
//
// Those moves are few because the choices agree. A block with several predecessors copies the hottest. The members of
// a phi's web ask for the same register. A loop's header keeps only what the loop's hot path has room for.
#pragma once

#include "allocate/parallel_move.h"
#include "target/clobbers.h"

namespace cg {

class Allocator {
 public:
  explicit Allocator(Function& function);
  void run();

 private:
  struct ValueState {
    Reg reg = kNoReg;
    Reg fixedHint = kNoReg;     ///< The register that its last use in this block asks for.
    bool isStored = false;      ///< Its slot holds it too, on every path to here.
    Distance nextUse = kNever;  ///< From the start of the current block.
    u32 listedAt = 0;           ///< The pruning of `residents_` that last met it.
    u64 avoid = 0;              ///< Registers that other values will ask for during its life.
  };

  struct Resident {
    ValueId value;
    Reg reg;
    bool isStored;
  };
  /// The registers at one end of a block. Any other live value is in its slot, or is rematerialised.
  using Snapshot = std::span<Resident>;

  /// What a loop's hot blocks need beyond the registers that there are.
  struct LoopDemand {
    Liveness::Pressure highest{}, acrossCalls{};
    bool hasCall = false;
  };

  /// A value that may be in a register at the start of a block.
  struct Candidate {
    ValueId value;
    Distance rank;
    Reg wanted;
    bool isStored;
    float inRegister = 0;  ///< The frequency of the edges on which it is in one.
    float hottest = 0;     ///< Of the edge that `wanted` comes from.
  };

  /// A unit that a tuple which is being filled will want for a value.
  struct Promise {
    u32 unit, until;
    ValueId value;
  };

  // allocator.cpp: the register file, and choosing registers
  ValueState& state(ValueId value) { return states_[value.index]; }
  ClassId classOf(ValueId value) const { return function_[value].registerClass; }
  bool isFree(Reg reg) const {
    return std::ranges::none_of(registers_.unitsOf(reg), [&](u32 unit) { return static_cast<bool>(occupants_[unit]); });
  }
  bool isAvailable(Reg reg, ValueId value, const UnitSet* barred) const;
  void occupy(ValueId value, Reg reg) {
    restore(value, reg);
    target_.addUnits(opened_, reg);
  }
  /// For a register that has been used before.
  void restore(ValueId value, Reg reg) {
    for (const u32 unit : registers_.unitsOf(reg)) occupants_[unit] = value;
    if (packs_) target_.addUnits(occupied_, reg);
    state(value).reg = reg;
    residents_.push_back(value);
  }
  void release(ValueId value) {
    for (const u32 unit : registers_.unitsOf(std::exchange(state(value).reg, kNoReg))) {
      occupants_[unit] = {};
      if (packs_) occupied_.remove(unit);
    }
  }
  void evict(ValueId value);
  float callsCrossed(ValueId value) const;
  /// Whether a preserved register is worth having.
  bool crossesCalls(ValueId value) const { return callsCrossed(value) > 0.2F; }
  Reg& webRegister(ValueId value) { return webRegisters_[liveness_[value].web.index]; }
  Reg findFree(ValueId value, const UnitSet* barred, Reg suggestion = kNoReg);
  Reg makeRoom(ValueId value, const UnitSet* barred, std::span<const Operand> pinned);
  Reg take(ValueId value, const UnitSet* barred, std::span<const Operand> pinned, Reg suggestion = kNoReg);
  u64 evictionRank(ValueId value, Distance distance, bool isStored) const;
  ParallelMove::Place placeOf(ValueId value, Reg reg);
  SpillSlots::Site here() const {
    return {current_->block, current_, position_, position_, current_->block->frequency};
  }

  // instructions.cpp
  void allocateBlock(Block& block);
  void findNextUses(const Block& block);
  bool canOverwriteInPlace(const Instr& instr, std::span<const Distance> nextUses);
  void allocatePlain(Instr& instr, std::span<const Distance> nextUses);
  void allocateConstrained(Instr& instr, std::span<const Distance> nextUses, const Clobbers& clobbers);
  void rescue(ValueId value, const UnitSet& barred);
  void shelterResults(Instr& instr);
  void allocateResults(Instr& instr, std::span<const Distance> nextUses, const UnitSet* barred);

  // joins.cpp, for a function that keeps vectors in registers
  void noteJoin(const Instr& instr, std::span<const Distance> nextUses);
  Reg placeInJoin(ValueId value);
  Reg placeOverOperand(const Instr& instr, u32 index, Reg otherwise);

  // packing.cpp, for a target with lanes
  Reg findLowest(ValueId value, const UnitSet* barred, Reg suggestion);
  u32 wishedUnit(std::span<const Operand> parts, ClassId tuples, const UnitSet& busy);
  u32 findRun(ClassId tuples, const UnitSet& busy, bool wantsPreserved) const;
  UnitSet withPromises(UnitSet busy);
  u32 cheapestRun(const Operand& tuple, std::span<const Operand> parts, const UnitSet& barred, const UnitSet& busy);
  bool placeTuples(Instr& instr, std::span<const Distance> nextUses);

  // edges.cpp
  void measureLoops();
  void enterBlock(Block& block);
  void gatherCandidates(const Block& block);
  void admitAtLoopHeader(const Block& block);
  void admitAtJoin();
  void pruneResidents();
  Snapshot takeSnapshot();
  bool canMoveBeforeBranch(const Edge& edge) const;
  void connectPredecessors(Block& block);
  void connect(Edge& edge);
  void show(Snapshot snapshot);
  void hide(Snapshot snapshot);

  Function& function_;
  const Target& target_;
  Registers registers_;
  Liveness liveness_;
  SpillSlots slots_;
  ParallelMove moves_;

  std::span<ValueState> states_;
  std::span<ValueId> occupants_;  ///< By unit.
  Scratch<ValueId> residents_;    ///< May also list values that have since left.
  std::span<Reg> webRegisters_;   ///< The register that each web was last given.
  std::span<u32> definedAt_;
  std::span<u32> blockStarts_;
  std::span<Snapshot> entries_, exits_;
  std::span<bool> hasMoveBeforeBranch_;  ///< By block. Only one of its edges may put a move there.
  std::span<LoopDemand> demands_;
  Scratch<Candidate> candidates_;
  std::span<u32> candidateOf_;
  Scratch<Distance> nextUses_;  ///< For the operands of the block, last instruction first.
  Scratch<ValueId> liveOut_;
  Scratch<Resident> expected_;  ///< Of each value that is live into the block being connected, in their order.
  UnitSet opened_;              ///< Preserved registers that the prologue will save anyway.
  u64 loopRegisters_ = 0;       ///< Those of the current loop's phis, which their next values will want.

  bool packs_;  ///< Fewer registers make faster code.
  UnitSet occupied_;
  Scratch<Promise> promises_;
  std::span<u16> tupleStarts_;  ///< By Liveness::TupleUse: one more than the unit that it is to start at.

  std::span<const Instr*> joins_;  ///< By value: the instruction that ends its life by making it part of a wider one.

  u32 prunings_ = 0;
  Instr* current_ = nullptr;
  u32 position_ = 0;  ///< Counts instructions over the whole function.
};

}  // namespace cg
