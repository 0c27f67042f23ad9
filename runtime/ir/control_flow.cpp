#include "ir/control_flow.h"

namespace cg {
namespace {

constexpr u32 kUnreached = ~u32{0};

void orderBlocks(Function& function) {
  struct Visit {
    Block* block;
    u32 remaining;
  };
  std::vector<Block*>& blocks = function.blocks;
  const std::span<Visit> stack = function.arena.array<Visit>(blocks.size());
  const std::span<Block*> postorder = function.arena.array<Block*>(blocks.size());
  for (Block* block : blocks) block->index = kUnreached;

  size_t depth = 0;
  size_t finished = 0;
  const auto enter = [&](Block* block) {
    block->index = 0;
    stack[depth++] = {block, block->successors.size()};
  };
  enter(blocks.front());
  while (depth > 0) {
    Visit& top = stack[depth - 1];
    if (top.remaining == 0) {
      postorder[finished++] = top.block;
      --depth;
    } else if (Block* next = top.block->successor(--top.remaining); next->index == kUnreached) {
      enter(next);
    }
  }

  for (Block* block : blocks) {
    if (block->index != kUnreached) continue;
    for (Edge* edge : block->successors) function.detach(edge);
  }
  blocks.resize(finished);
  for (u32 i = 0; i < finished; ++i) {
    blocks[i] = postorder[finished - 1 - i];
    blocks[i]->index = i;
  }
}

/// The nearest block that dominates all the predecessors seen so far. Each path up the tree ends where it meets an
/// earlier one, so many predecessors cost no more than the blocks above them.
Block* commonDominatorOfPredecessors(const Block* block, std::span<const Block*> passedFor) {
  Block* common = nullptr;
  for (const Edge* edge : block->predecessors) {
    Block* other = edge->from;
    if (!other->dominator && other->index != 0) continue;
    if (!common) common = other;
    while (other != common && passedFor[other->index] != block) {
      Block*& later = other->index > common->index ? other : common;
      passedFor[later->index] = block;
      later = later->dominator;
    }
  }
  return common;
}

/// Returns whether any dominator changed.
bool refineDominators(Function& function) {
  const std::span<const Block*> passedFor = function.arena.array<const Block*>(function.blocks.size());
  bool changed = false;
  for (Block* block : std::span(function.blocks).subspan(1)) {
    Block* dominator = commonDominatorOfPredecessors(block, passedFor);
    changed |= dominator != block->dominator;
    block->dominator = dominator;
  }
  return changed;
}

void numberDominatorTree(Function& function) {
  // `treeExit` holds the size of the subtree, then the next free number in it, which ends as its end.
  for (Block* block : function.blocks) block->treeExit = 1;
  for (size_t i = function.blocks.size(); i-- > 1;) {
    function.blocks[i]->dominator->treeExit += function.blocks[i]->treeExit;
  }
  for (Block* block : function.blocks) {
    block->treeEntry = block->dominator ? block->dominator->treeExit : 0;
    if (block->dominator) block->dominator->treeExit += block->treeExit;
    block->treeExit = block->treeEntry + 1;
  }
}

bool isReducible(const Function& function) {
  for (const Block* block : function.blocks) {
    for (const Edge* edge : block->successors) {
      if (edge->to->index <= block->index && !edge->to->dominates(block)) return false;
    }
  }
  return true;
}

/// Cooper, Harvey and Kennedy's algorithm. One round is exact for a reducible graph.
void findDominators(Function& function) {
  for (Block* block : function.blocks) block->dominator = nullptr;
  refineDominators(function);
  numberDominatorTree(function);
  if (isReducible(function)) return;
  while (refineDominators(function)) {
  }
  numberDominatorTree(function);
}

/// Inner loops first: walks back from each latch, and steps over a loop already found through its header.
void findLoops(Function& function) {
  const size_t count = function.blocks.size();
  const std::span<Block*> outermost = function.arena.array<Block*>(count);  // A union-find forest of headers.
  const std::span<Block*> pending = function.arena.array<Block*>(count);
  const auto find = [&](Block* block) {
    Block* root = block;
    while (outermost[root->index]) root = outermost[root->index];
    while (block != root) block = std::exchange(outermost[block->index], root);
    return root;
  };

  function.loops.clear();
  for (Block* block : function.blocks) block->loop = nullptr;
  for (size_t i = count; i-- > 0;) {
    Block* header = function.blocks[i];
    size_t waiting = 0;
    const auto include = [&](Block* block) {
      block = find(block);
      if (block == header) return;
      outermost[block->index] = header;
      (block->loop ? block->loop->parent : block->loop) = header->loop;
      pending[waiting++] = block;
    };
    for (const Edge* edge : header->predecessors) {
      if (!header->dominates(edge->from)) continue;
      if (!header->loop) {
        header->loop = function.loops.emplace_back(function.arena.make<Loop>());
        header->loop->header = header;
      }
      include(edge->from);
    }
    while (waiting > 0) {
      for (const Edge* edge : pending[--waiting]->predecessors) include(edge->from);
    }
  }
}

/// Numbers the loops in preorder, as `numberDominatorTree` does blocks.
void numberLoops(Function& function) {
  std::vector<Loop*>& loops = function.loops;
  for (Loop* loop : loops) {
    ++loop->end;
    if (loop->parent) loop->parent->end += loop->end;
  }
  u32 nextOutermost = 0;
  for (size_t i = loops.size(); i-- > 0;) {
    Loop* loop = loops[i];
    u32& next = loop->parent ? loop->parent->end : nextOutermost;
    loop->index = next;
    next += loop->end;
    loop->end = loop->index + 1;
    loop->depth = loop->parent ? loop->parent->depth + 1 : 1;
  }
  std::ranges::sort(loops, {}, &Loop::index);
}

}  // namespace

void analyseControlFlow(Function& function) {
  if (!function.controlFlowChanged) return;
  orderBlocks(function);
  findDominators(function);
  findLoops(function);
  numberLoops(function);
  function.controlFlowChanged = false;
}

}  // namespace cg
