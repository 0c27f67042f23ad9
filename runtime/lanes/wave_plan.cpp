#include "lanes/wave_plan.h"

namespace cg {

WavePlan::WavePlan(Function& function)
    : function_(function),
      stops_(function.arena.array<Stop>(function.blocks.size())),
      positions_(function.arena.array<u32>(function.blocks.size())),
      arriving_(function.arena.array<List>(function.blocks.size())),
      loopDiverges_(function.arena.array<bool>(function.loops.size())),
      loopExits_(function.arena.array<ArenaList<const Block*>>(function.loops.size())) {
  order();
  for (const Block* block : function.blocks) {
    for (const Edge* edge : block->successors) {
      for (const Loop* loop = block->loop; loop && !loop->contains(edge->to->loop); loop = loop->parent)
        loopExits_[loop->index].push(function.arena, edge->to);
    }
  }
  update();
}

/// Walks the dominator tree. A child outside its parent's loop waits until that loop is done.
void WavePlan::order() {
  Arena& arena = function_.arena;
  const std::span<ArenaList<Block*>> children = arena.array<ArenaList<Block*>>(stops_.size());
  for (Block* block : std::span(function_.blocks).subspan(1)) children[block->dominator->index].push(arena, block);
  const std::span<ArenaList<Block*>> afterLoop = arena.array<ArenaList<Block*>>(function_.loops.size());

  struct Visit {
    const ArenaList<Block*>* candidates;
    const Loop* within;  ///< Only the candidates in this loop are entered now.
    Block* anchor;
    bool followsLoop = false;
    u32 next = 0;
  };
  Scratch<Visit> stack(arena);
  u32 position = 0;
  const auto enter = [&](Block* block, Block* anchor) {
    positions_[block->index] = position;
    stops_[position++] = {block, anchor};
    if (block->isLoopHeader()) stack.push_back({&afterLoop[block->loop->index], block->loop->parent, anchor, true});
    stack.push_back({&children[block->index], block->loop, block});
  };
  const auto isWithin = [](const Loop* loop, const Block* block) { return !loop || loop->contains(block->loop); };
  for (enter(function_.blocks[0], nullptr); !stack.empty();) {
    const Visit visit = stack.back();
    const bool isDone = visit.next == visit.candidates->size();
    if (!isDone) {
      Block* candidate = (*visit.candidates)[stack.back().next++];
      if (isWithin(visit.within, candidate)) {
        enter(candidate, visit.anchor);
      } else if (visit.followsLoop) {
        afterLoop[visit.within->index].push(arena, candidate);
      }
      continue;
    }
    stack.pop_back();
    // A block's own exits follow those of the blocks that it dominates, which may lead to them.
    for (Block* candidate : *visit.candidates) {
      if (!visit.followsLoop && !isWithin(visit.within, candidate))
        afterLoop[visit.within->index].push(arena, candidate);
    }
  }
}

void WavePlan::update() {
  while (simulate()) {
  }
}

bool WavePlan::leavesDivergentLoop(const Block* from, const Block* to) const {
  for (const Loop* loop = from->loop; loop && !loop->contains(to->loop); loop = loop->parent) {
    if (loopDiverges_[loop->index]) return true;
  }
  return false;
}

WavePlan::List WavePlan::merged(List first, List second) const {
  if (first.empty() || first.data() == second.data()) return second;
  if (second.empty()) return first;
  const std::span<Waiting> both = function_.arena.uninitialized<Waiting>(first.size() + second.size());
  // Of two entries for one block, the more recent comes first, and stays.
  const auto key = [](const Waiting& entry) { return u64{entry.position} << 32 | ~entry.since; };
  std::ranges::merge(first, second, both.begin(), {}, key, key);
  return {both.begin(), std::ranges::unique(both, {}, &Waiting::position).begin()};
}

WavePlan::List WavePlan::with(List list, const Block* block, u32 since) const {
  const Waiting added = {positionOf(block), since};
  return merged(list, function_.arena.copy(List(&added, 1)));
}

/// Lanes wait at `to` while the wave goes on to `next`. Returns whether that makes a loop divergent.
bool WavePlan::markLoops(const Block* from, const Block* to, u32 next) {
  bool isNew = false;
  for (const Loop* loop = from->loop; loop && !loop->contains(to->loop); loop = loop->parent) {
    if (loop->contains(stops_[next].block->loop)) isNew |= !std::exchange(loopDiverges_[loop->index], true);
  }
  return isNew;
}

bool WavePlan::leave(u32 position) {
  const Block* block = stops_[position].block;
  const List waiting = stops_[position].waiting;
  const u32 since = 2 * position + 1;
  const u32 earliest = waiting.empty() ? ~u32{0} : waiting.front().position;
  for (const Edge* edge : block->successors) {
    if (std::ranges::binary_search(waiting, positionOf(edge->to), {}, &Waiting::position))
      stops_[positionOf(edge->to)].joinsDivergently = true;
  }

  if (branchesDivergently(*block)) {
    const auto [first, second] = std::ranges::minmax({block->successor(0), block->successor(1)}, {},
                                                     [&](const Block* to) { return positionOf(to); });
    List list = with(waiting, second, since);
    if (positionOf(first) < earliest) {
      flow(list, positionOf(first));
    } else {
      list = with(list, first, since);
    }
    flow(list, list.front().position);
    const u32 next = std::min(positionOf(first), earliest);
    const bool isNew = markLoops(block, first, next);
    return markLoops(block, second, next) || isNew;
  }
  bool isNew = false;
  for (const Edge* edge : block->successors) {
    const u32 to = positionOf(edge->to);
    if (to <= position) continue;
    flow(to < earliest ? waiting : with(waiting, edge->to, since), std::min(to, earliest));
    isNew |= markLoops(block, edge->to, std::min(to, earliest));
  }
  return isNew;
}

/// Returns whether it found another divergent loop, whose exits have lanes waiting from its first block on.
bool WavePlan::simulate() {
  std::ranges::fill(arriving_, List());
  bool isStale = false;
  for (u32 position = 0; Stop& stop : stops_) {
    List list = arriving_[position];
    stop.isGated = !list.empty() && list.front().position == position;
    if (stop.isGated) {
      list = list.subspan(1);
      stop.gathersAll =
          std::ranges::all_of(list, [&](const Waiting& other) { return other.since <= 2 * positionOf(stop.anchor); });
      if (!stop.gathersAll) flow(list, list.front().position);
    }
    if (stop.block->isLoopHeader() && loopDiverges_[stop.block->loop->index]) {
      for (const Block* exit : loopExits_[stop.block->loop->index]) list = with(list, exit, 2 * position);
    }
    stop.waiting = list;
    isStale |= leave(position++);
  }
  return isStale;
}

}  // namespace cg
