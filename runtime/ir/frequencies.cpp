// Estimates how often each block runs, from branch weights where the IR has them and from its shape elsewhere.
#include "ir/control_flow.h"

namespace cg {
namespace {

// Relative weights of an edge. A loop is taken to run about sixteen times.
constexpr float kUsual = 1;
constexpr float kLessLikely = 0.6F;
constexpr float kLoopExit = 1.0F / 15;
constexpr float kCold = 1.0F / 1000;
constexpr float kMostRepeats = 4096;
constexpr float kHighestFrequency = 1e20F;
constexpr float kLowestFrequency = 1e-20F;

bool callsColdCode(const Function& function, const Block& block) {
  for (const Instr& instr : block) {
    if (instr.op == Op::Call && function.signatures[instr.attribute(1)].cold) return true;
  }
  return false;
}

/// The successor of a branch that equality with zero or minus one, or a negative sign, leads to: often an error.
const Edge* lessLikelyEdge(const Function& function, const Block& block) {
  if (block.last->op != Op::Branch || function[block.last->input(0)].op != Op::ICmp) return nullptr;
  const Instr& comparison = *function[block.last->input(0)].definition;
  const Value& right = function[comparison.input(2)];
  if (!right.isNumber() || (right.bits != 0 && right.bits != -1) || function[comparison.input(1)].op == Op::And)
    return nullptr;
  switch (static_cast<IntPredicate>(comparison.attribute(0))) {
    case IntPredicate::Eq:
    case IntPredicate::Slt: return block.successors[0];
    case IntPredicate::Ne:
    case IntPredicate::Sgt: return block.successors[1];
    default: return nullptr;
  }
}

/// Spreads one run of the entry along the forward edges, multiplying it at each header by its loop's repeats.
void propagate(Function& function, std::span<const float> repeats) {
  for (Block* block : function.blocks) {
    float incoming = block->index == 0 ? 1 : 0;
    for (const Edge* edge : block->predecessors) {
      if (edge->from->index < block->index) incoming += edge->frequency();
    }
    if (block->isLoopHeader()) incoming *= repeats[block->loop->index];
    block->frequency = std::clamp(incoming, kLowestFrequency, kHighestFrequency);
  }
}

}  // namespace

void estimateProbabilities(Function& function) {
  const std::span<bool> isCold = function.arena.array<bool>(function.blocks.size());
  const bool anyColdCalls = std::ranges::any_of(function.signatures, &Signature::cold);
  for (size_t i = function.blocks.size(); i-- > 0;) {
    const Block& block = *function.blocks[i];
    const auto leadsToCold = [&](const Edge* edge) { return isCold[edge->to->index] || edge->landingPad != 0; };
    isCold[i] = block.successors.empty() ? block.last->op == Op::Unreachable
                                         : std::ranges::all_of(block.successors, leadsToCold);
    isCold[i] = isCold[i] || (anyColdCalls && callsColdCode(function, block));
    if (std::ranges::all_of(block.successors, [](const Edge* edge) { return edge->probability >= 0; })) continue;

    const Edge* lessLikely = lessLikelyEdge(function, block);
    float total = 0;
    for (Edge* edge : block.successors) {
      const bool exits = block.loop && !block.loop->contains(edge->to->loop);
      edge->probability = leadsToCold(edge) ? kCold : exits ? kLoopExit : edge == lessLikely ? kLessLikely : kUsual;
      total += edge->probability;
    }
    for (Edge* edge : block.successors) edge->probability /= total;
  }
}

// A loop's repeats follow from the share of its header's runs that come back, which depends on the loops inside it.
// Each round settles one more level, from the innermost; the outer loops of a deeper nest keep a rough figure.
void estimateFrequencies(Function& function) {
  constexpr u32 kMostRounds = 4;
  const std::span<float> repeats = function.arena.array<float>(function.loops.size());
  std::ranges::fill(repeats, 1);
  u32 rounds = 0;
  for (const Loop* loop : function.loops) rounds = std::max(rounds, std::min(loop->depth, kMostRounds));
  for (propagate(function, repeats); rounds > 0; --rounds) {
    for (const Loop* loop : function.loops) {
      float returning = 0;
      for (const Edge* edge : loop->header->predecessors) {
        if (edge->from->index >= loop->header->index) returning += edge->frequency();
      }
      repeats[loop->index] = 1 / std::max(1 - returning / loop->header->frequency, 1 / kMostRepeats);
    }
    propagate(function, repeats);
  }
}

}  // namespace cg
