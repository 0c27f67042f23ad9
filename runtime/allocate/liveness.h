// Which values are live into each block, how soon each is used from there, and which values should share a home.
#pragma once

#include <utility>

#include "allocate/registers.h"

namespace cg {

/// Counted in instructions. An unlikely edge adds to it, and the exit of a loop adds `kBeyondLoop`.
using Distance = u32;
inline constexpr Distance kBeyondLoop = 1 << 14;
inline constexpr Distance kFar = 1 << 26;
inline constexpr Distance kNever = ~Distance{0};

struct LiveValue {
  ValueId value;
  Distance distance = kFar;
};

class Liveness {
 public:
  /// In units of each bank.
  using Pressure = std::array<u32, Registers::kMostBanks>;

  struct BlockFacts {
    std::span<LiveValue> liveIn;  ///< Its phis are first, in order.
    u32 phiCount = 0;
    u32 length = 0;
    Pressure highest{};
    Pressure acrossCalls{};  ///< The most that is live across any call in it.
    bool hasCall = false;
  };

  struct ValueFacts {
    /// Phis and their operands form a web, less those that are live at the same time as another member.
    /// A web has one stack slot, and its members prefer one register. This names it, and is below `webCount()`.
    ValueId web;
    float callFrequency = 0;  ///< How often it is live across a call.
    u16 callCount = 0;        ///< And across how many.
    bool isRematerializable = false;
    u8 bank = 0, units = 0;
    Reg wanted = kNoReg;  ///< The fixed register of a last use, directly or through tied results and phis.
    u8 part = 0;          ///< Its place in the tuple.
    u32 tuple = 0;        ///< The first that it is used in, as an index of `tupleUses`. Zero for none.
  };

  struct TupleUse {
    std::span<const Operand> parts;
    ClassId tuples = kNoClass;
  };

  Liveness(Function& function, Registers& registers);

  const BlockFacts& operator[](const Block* block) const { return blocks_[block->index]; }
  const ValueFacts& operator[](ValueId value) const { return values_[value.index]; }

  /// Calls `visit(value, distance from the end)` for what is live out of the block, once for each edge that needs it.
  template <class Visit>
  void forEachLiveOut(const Block& block, Visit&& visit) const {
    for (const Edge* edge : block.successors) {
      const BlockFacts& facts = blocks_[edge->to->index];
      const Distance cost = costOf(*edge);
      const Instr* phi = edge->to->first;
      for (const LiveValue& live : facts.liveIn.first(facts.phiCount)) {
        const ValueId incoming = std::exchange(phi, phi->next)->input(edge->index);
        if (isTracked(incoming)) visit(incoming, std::min(live.distance + cost, kFar));
      }
      for (const LiveValue& live : facts.liveIn.subspan(facts.phiCount))
        visit(live.value, std::min(live.distance + cost, kFar));
    }
  }

  std::span<const TupleUse> tupleUses() const { return tupleUses_; }
  u32 webCount() const { return 2 * values_.size(); }

  /// False for the operands of phis that are undefined, or constants with no place.
  bool isTracked(ValueId value) const { return definedIn_[value.index] != kNowhere; }

 private:
  static constexpr u32 kNowhere = ~u32{0};

  static Distance costOf(const Edge& edge);
  void findLiveIns();
  void measureDistances();
  void joinWebs();
  void noteTuples(const Instr& instr);
  void scanBlocks();
  void shareCallsWithPhis();

  Function& function_;
  Registers& registers_;
  std::span<BlockFacts> blocks_;
  std::span<ValueFacts> values_;
  std::span<u32> definedIn_;
  Scratch<TupleUse> tupleUses_;
  std::span<Distance> firstUses_;  ///< For each entry of the live-in lists, its first use within the block.
  std::span<LiveValue> liveIns_;
};

}  // namespace cg
