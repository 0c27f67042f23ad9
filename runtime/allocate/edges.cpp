// Chooses what is in the registers at the start of each block, and adds the moves that edges then need.
#include "allocate/allocator.h"

namespace cg {
namespace {

/// A block is hot if it runs on at least this share of its loop's rounds.
constexpr float kHot = 0.2F;
/// A value that is used within this distance is about to be loaded anyway.
constexpr Distance kNear = 16;
/// A value that is first used further than this into a loop is probably on a cold path.
constexpr Distance kWithinRound = 400;
/// An edge's moves take space however seldom it runs, so it counts as running this much more often.
constexpr float kForSpace = 0.2F;

}  // namespace

void Allocator::measureLoops() {
  constexpr u32 kDeepest = 4;
  for (const Block* block : function_.blocks) {
    const Liveness::BlockFacts& facts = liveness_[block];
    const Loop* loop = block->loop;
    for (u32 levels = 0; loop && levels < kDeepest; loop = loop->parent, ++levels) {
      if (block->frequency < kHot * loop->header->frequency) continue;
      LoopDemand& demand = demands_[loop->index];
      demand.hasCall |= facts.hasCall;
      for (u32 bank = 0; bank < Registers::kMostBanks; ++bank) {
        demand.highest[bank] = std::max(demand.highest[bank], facts.highest[bank]);
        demand.acrossCalls[bank] = std::max(demand.acrossCalls[bank], facts.acrossCalls[bank]);
      }
    }
  }
}

/// Leaves each value that has a register listed once. One that has left and come back is listed twice before.
void Allocator::pruneResidents() {
  ++prunings_;
  std::erase_if(residents_, [&](ValueId value) {
    return !state(value).reg || std::exchange(state(value).listedAt, prunings_) == prunings_;
  });
}

Allocator::Snapshot Allocator::takeSnapshot() {
  pruneResidents();
  const Snapshot snapshot = function_.arena.uninitialized<Resident>(residents_.size());
  for (size_t i = 0; const ValueId value : residents_) snapshot[i++] = {value, state(value).reg, state(value).isStored};
  return snapshot;
}

/// Lets `state` answer where values are in a snapshot, without occupying the registers.
void Allocator::show(Snapshot snapshot) {
  for (const Resident& resident : snapshot) {
    state(resident.value).reg = resident.reg;
    state(resident.value).isStored = resident.isStored;
  }
}

void Allocator::hide(Snapshot snapshot) {
  for (const Resident& resident : snapshot) state(resident.value).reg = kNoReg;
}

/// Lists the live values that are worth a register, each with the one that it has in the hottest predecessor.
void Allocator::gatherCandidates(const Block& block) {
  const Liveness::BlockFacts& facts = liveness_[&block];
  candidates_.clear();
  for (const LiveValue& live : facts.liveIn) {
    candidateOf_[live.value.index] = candidates_.size();
    candidates_.push_back({live.value, live.distance, kNoReg, true});
  }

  float total = 0;
  bool seesAllEdges = true;
  for (const Edge* edge : block.predecessors) {
    seesAllEdges &= edge->from->index < block.index;
    if (edge->from->index >= block.index) continue;
    const float frequency = edge->frequency() + kForSpace * std::min(block.frequency, 1.0F);
    total += frequency;
    const auto vote = [&](u32 index, Reg reg, bool isStored) {
      candidates_[index].inRegister += frequency;
      candidates_[index].isStored &= isStored;
      if (!reg || frequency <= candidates_[index].hottest) return;
      candidates_[index].hottest = frequency;
      candidates_[index].wanted = reg;
    };
    const Snapshot exit = exits_[edge->from->index];
    for (const Resident& resident : exit) {
      const u32 index = candidateOf_[resident.value.index];
      if (index >= facts.phiCount && index < candidates_.size() && candidates_[index].value == resident.value)
        vote(index, resident.reg, resident.isStored);
    }
    if (facts.phiCount == 0) continue;
    show(exit);
    for (u32 index = 0; const Instr& phi : block.phis()) {
      const ValueId incoming = phi.input(edge->index);
      const bool sharesSlot = liveness_[incoming].web == liveness_[phi.result()].web;
      const ValueState& source = state(incoming);
      if (source.reg || liveness_[incoming].isRematerializable) vote(index, source.reg, sharesSlot && source.isStored);
      candidates_[index++].isStored &= sharesSlot;
    }
    hide(exit);
  }

  const bool isHeader = block.isLoopHeader();
  for (u32 index = 0; index < candidates_.size(); ++index) {
    Candidate& candidate = candidates_[index];
    const bool isPhi = index < facts.phiCount;
    // With registers to spare, nothing is gained by leaving a value out.
    if (packs_ && (isPhi || candidate.inRegister > 0) && !liveness_[candidate.value].isRematerializable) {
      candidate.isStored &= !isPhi || seesAllEdges;
      candidate.rank =
          std::min<u64>(evictionRank(candidate.value, candidate.rank, !isPhi && candidate.isStored), kNever - 1);
      continue;
    }
    if ((candidate.inRegister == 0 && !isPhi && !isHeader) ||
        (packs_ && !isPhi && liveness_[candidate.value].isRematerializable && candidate.inRegister == 0 &&
         function_.lanes.allocatesVectors)) {
      candidate.rank = kNever;
      continue;
    }
    const float share = candidate.inRegister / total;
    const Distance distance = candidate.rank;
    candidate.isStored &= !isPhi || seesAllEdges;
    const bool isWorthKeeping =
        share > 0.999F || (share >= 0.7F && distance < kNear) || (share >= 0.9F && distance < kBeyondLoop);
    const bool isWorthLoading =
        isHeader ? distance < kWithinRound : isPhi && (share > 0 ? distance < kNear : distance < 4);
    // A phi that has no register is stored on every edge, so it is the dearest to leave out.
    candidate.rank =
        isWorthKeeping || isWorthLoading
            ? std::min<u64>(evictionRank(candidate.value, distance, !isPhi && (isHeader || candidate.isStored)),
                            kNever - 1)
            : kNever;
  }
  std::erase_if(candidates_, [](const Candidate& candidate) { return candidate.rank == kNever; });
  std::ranges::sort(candidates_, {},
                    [](const Candidate& candidate) { return u64{candidate.rank} << 32 | candidate.value.index; });
}

/// Values that already have their register come first, so that a phi does not displace its own operand.
void Allocator::admitAtJoin() {
  const Block* block = current_->block;
  for (const bool phis : {false, true}) {
    for (const Candidate& candidate : candidates_) {
      const bool isPhi =
          function_[candidate.value].op == Op::Phi && function_[candidate.value].definition->block == block;
      if (isPhi == phis && isAvailable(candidate.wanted, candidate.value, nullptr))
        occupy(candidate.value, candidate.wanted);
    }
  }
  for (const Candidate& candidate : candidates_) {
    if (state(candidate.value).reg) continue;
    if (const Reg reg = findFree(candidate.value, nullptr)) occupy(candidate.value, reg);
  }
}

/// Leaves out, farthest use first, as many values as the hot path would evict and the back edge then reload.
void Allocator::admitAtLoopHeader(const Block& block) {
  const LoopDemand& demand = demands_[block.loop->index];
  const Liveness::BlockFacts& facts = liveness_[&block];
  std::array<i32, Registers::kMostBanks> room{};
  std::array<bool, Registers::kMostBanks> isMeasured{};
  for (const LiveValue& live : facts.liveIn) {
    const ClassId id = classOf(live.value);
    const u32 bank = registers_.bankOf(id);
    const auto units = static_cast<i32>(registers_.unitsIn(id));
    room[bank] += units;
    if (std::exchange(isMeasured[bank], true)) continue;
    const std::span<const Reg> order = registers_.order(id);
    const i32 spare = units * static_cast<i32>(order.size()) - static_cast<i32>(demand.highest[bank]);
    const auto preserved =
        static_cast<i32>(std::ranges::count_if(order, [&](Reg reg) { return registers_.isPreserved(reg); }));
    room[bank] +=
        demand.hasCall ? std::min(spare, units * preserved - static_cast<i32>(demand.acrossCalls[bank])) : spare;
  }
  std::erase_if(candidates_, [&](Candidate& candidate) {
    const ClassId id = classOf(candidate.value);
    const bool crosses = demand.hasCall && crossesCalls(candidate.value);
    const bool isShortLived = function_[candidate.value].op == Op::Phi &&
                              function_[candidate.value].definition->block == &block && !crosses &&
                              candidate.rank < 6 * kNear;
    if (crosses && candidate.wanted && !registers_.isPreserved(candidate.wanted)) candidate.wanted = kNoReg;
    return (room[registers_.bankOf(id)] -= static_cast<i32>(registers_.unitsIn(id))) < 0 && !isShortLived;
  });
  admitAtJoin();
}

void Allocator::enterBlock(Block& block) {
  const Liveness::BlockFacts& facts = liveness_[&block];
  loopRegisters_ = 0;
  if (block.predecessors.size() == 1 && facts.phiCount == 0) {
    for (const Resident& resident : exits_[block.predecessors[0]->from->index]) {
      // Only what is live here has a next use.
      if (state(resident.value).nextUse == kNever) continue;
      restore(resident.value, resident.reg);
      state(resident.value).isStored = resident.isStored;
    }
  } else if (block.index > 0) {
    gatherCandidates(block);
    block.isLoopHeader() ? admitAtLoopHeader(block) : admitAtJoin();
    for (const Candidate& candidate : candidates_) state(candidate.value).isStored = candidate.isStored;
    entries_[block.index] = takeSnapshot();
    for (Instr& phi : block.phis()) {
      const ValueId value = phi.result();
      phi.def().reg = state(value).reg;
      definedAt_[value.index] = blockStarts_[block.index];
      if (phi.def().reg) webRegister(value) = phi.def().reg;
      if (phi.def().reg && state(value).nextUse == kNever) release(value);
    }
  }
  if (!block.loop) return;
  // A loop of one block learns only now where its next values should go.
  for (const Edge* edge : block.predecessors) {
    if (edge->from != &block || packs_) continue;
    for (const Instr& phi : block.phis()) {
      const ValueId next = phi.input(edge->index);
      if (phi.def().reg && liveness_.isTracked(next)) state(next).fixedHint = phi.def().reg;
    }
  }
  for (const Instr& phi : block.loop->header->phis()) {
    if (phi.def().reg) loopRegisters_ |= registers_.roughMask(phi.def().reg);
  }
}

/// One move into a register that is free costs the other edge less than a block and a jump would cost this one.
/// With predicates, that block is removed later at no cost.
bool Allocator::canMoveBeforeBranch(const Edge& edge) const {
  const Block* from = edge.from;
  const Reg reg = moves_.onlyDestination();
  if (!reg || target_.predicate || packs_ || hasMoveBeforeBranch_[from->index] || from->successors.size() != 2 ||
      isGeneric(from->last->op) || from->endsInCall())
    return false;
  const auto overlaps = [&](Reg other) { return registers_[other].overlaps(registers_[reg]); };
  return edge.probability > 0.1F && std::ranges::none_of(exits_[from->index], overlaps, &Resident::reg) &&
         std::ranges::none_of(from->last->operands(), overlaps, &Operand::reg);
}

void Allocator::connectPredecessors(Block& block) {
  const Liveness::BlockFacts& facts = liveness_[&block];
  if (block.predecessors.size() <= 1 && facts.phiCount == 0) return;
  expected_.clear();
  for (const LiveValue& live : facts.liveIn) {
    candidateOf_[live.value.index] = expected_.size();
    expected_.push_back({live.value, kNoReg, true});
  }
  for (const Resident& resident : entries_[block.index]) expected_[candidateOf_[resident.value.index]] = resident;
  for (Edge* edge : block.predecessors) connect(*edge);
}

void Allocator::connect(Edge& edge) {
  Block* from = edge.from;
  Block* to = edge.to;
  const Liveness::BlockFacts& facts = liveness_[to];
  const u32 index = edge.index;
  SpillSlots::Site site = {nullptr, nullptr, blockStarts_[from->index + 1] - 1, blockStarts_[to->index],
                           edge.frequency()};
  const auto openSite = [&]() -> const SpillSlots::Site& {
    if (site.block) return site;
    site.block = from->last->op == Op::Jump ? from : function_.splitEdge(&edge);
    site.before = site.block->last;
    return site;
  };

  show(exits_[from->index]);
  const Instr* phi = to->first;
  for (u32 i = 0; const auto& [value, reg, isStored] : expected_) {
    const ValueId source = i++ < facts.phiCount ? std::exchange(phi, phi->next)->input(index) : value;
    ValueState& origin = state(source);
    if (source == value ? !reg && !origin.reg && i > facts.phiCount : function_[source].kind == Value::Kind::Undefined)
      continue;
    if (reg) moves_.add(source, {reg}, placeOf(source, origin.reg));
    if (!isStored || liveness_[value].isRematerializable) continue;
    if (liveness_[source].web != liveness_[value].web) {
      moves_.add(source, {kNoReg, slots_.slotOf(value)}, placeOf(source, origin.reg));
    } else if (origin.reg && !std::exchange(origin.isStored, true)) {
      slots_.save(openSite(), source, origin.reg);
    }
  }
  hide(exits_[from->index]);
  if (!site.block && canMoveBeforeBranch(edge)) {
    hasMoveBeforeBranch_[from->index] = true;
    site.block = from;
    site.before = from->last;
  }
  moves_.emit(moves_.empty() ? site : openSite());
}

}  // namespace cg
