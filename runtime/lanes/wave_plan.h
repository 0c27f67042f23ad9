// The order in which a wave visits the blocks, and where lanes may be waiting for it meanwhile.
//
// The order is topological, and keeps each loop and each subtree of the dominator tree together. The wave always goes
// to the earliest block that may have lanes. So a uniform branch stays a branch, and a definition that dominated a use
// still does (Moll and Hack's partial linearisation). Lanes can part only where this plan lets them, so it also tells
// the uniformity analysis where they meet again.
#pragma once

#include "ir/function.h"

namespace cg {

class WavePlan {
 public:
  struct Waiting {
    u32 position;
    u32 since;  ///< Twice the position of the last block that may have sent lanes there, plus one if from its end.
  };

  struct Stop {
    Block* block = nullptr;
    /// The nearest dominator that runs no more often. Any lane that comes here was active at its end.
    Block* anchor = nullptr;
    std::span<const Waiting> waiting;  ///< Elsewhere while the block runs, the earliest first.
    bool isGated = false;              ///< Lanes may be waiting here.
    bool gathersAll = false;           ///< If so, they are those that left the anchor.
    bool joinsDivergently = false;     ///< They may have come along different edges, or in different rounds.
  };

  /// Needs loops structured.
  explicit WavePlan(Function& function);
  /// Works the plan out for the branches that are now known to be divergent.
  void update();

  std::span<const Stop> stops() const { return stops_; }
  const Stop& operator[](const Block* block) const { return stops_[positionOf(block)]; }
  u32 positionOf(const Block* block) const { return positions_[block->index]; }
  /// Whether lanes may leave in different rounds some loop that holds `from` and not `to`.
  bool leavesDivergentLoop(const Block* from, const Block* to) const;
  bool branchesDivergently(const Block& block) const {
    return block.last->op == Op::Branch &&
           function_[function_.resolve(block.last->input(0))].spread == Spread::Divergent;
  }

 private:
  using List = std::span<const Waiting>;

  void order();
  bool simulate();
  bool leave(u32 position);
  bool markLoops(const Block* from, const Block* to, u32 next);
  List merged(List first, List second) const;
  List with(List list, const Block* block, u32 since) const;
  void flow(List list, u32 to) { arriving_[to] = merged(arriving_[to], list); }

  Function& function_;
  std::span<Stop> stops_;
  std::span<u32> positions_;
  std::span<List> arriving_;
  std::span<bool> loopDiverges_;
  std::span<ArenaList<const Block*>> loopExits_;
};

}  // namespace cg
