#include "optimize/optimize.h"
#include "target/subtarget.h"

namespace cg {
namespace {

/// `br and(a, b), T, F` becomes `br a, N, F` and, in a new block N, `br b, T, F`. With `or` the two targets swap parts.
/// Returns whether the block ended that way.
bool splitCondition(Function& function, Block& block) {
  Instr& branch = *block.last;
  if (branch.op != Op::Branch) return false;
  function.resolveUses(branch);
  const Value& condition = function[branch.input(0)];
  if ((condition.op != Op::And && condition.op != Op::Or) || condition.uses != 1) return false;
  const Instr& logic = *condition.definition;
  if (logic.block->loop != block.loop) return false;

  const u32 shortcut = condition.op == Op::And ? 1 : 0;
  Edge* decided = block.successors[shortcut];
  const float early = decided->probability / 2;
  // Both branches reach the target through one block, so that its phis need no new operands.
  Block* common = decided->to->hasPhis() ? function.splitEdge(decided) : decided->to;
  Block* second = function.splitBefore(branch);
  branch.use(0) = logic.use(1);
  Instr* first = function.create(Op::Branch, {}, {logic.use(0)});
  first->location = branch.location;
  block.append(first);
  for (u32 i = 0; i < 2; ++i)
    function.connect(&block, i == shortcut ? common : second, i == shortcut ? early : 1 - early);
  decided->probability = early / (1 - early);
  second->successors[1 - shortcut]->probability = 1 - decided->probability;
  return true;
}

Instr* skipLifetimes(Instr* instr) {
  while (instr->op == Op::LifetimeEnd) instr = instr->next;
  return instr;
}

void returnAfterCall(Function& function, Block& block) {
  Instr* call = block.last->previous;
  if (block.last->op != Op::Jump || !call || call->op != Op::Call) return;
  if (function.signatures[call->attribute(1)].tail == Signature::Tail::No) return;
  Edge* edge = block.successors[0];
  const Instr& exit = *skipLifetimes(edge->to->afterPhis());
  if (exit.op != Op::Return || (exit.useCount != 0 && exit.useCount != call->defCount)) return;
  for (u32 i = 0; i < exit.useCount; ++i) {
    ValueId returned = function.resolve(exit.input(i));
    if (const Value& value = function[returned]; value.op == Op::Phi && value.definition->block == edge->to) {
      returned = function.resolve(value.definition->input(edge->index));
    }
    if (returned != call->def(i).value()) return;
  }
  Instr* copy = function.clone(exit);
  for (u32 i = 0; i < exit.useCount; ++i) copy->use(i) = call->def(i);
  erase(*block.last);
  block.append(copy);
  function.detach(edge);
  block.successors.truncate(0);
}

}  // namespace

void simplifyBranches(Function& function) {
  // A block that is added is visited in its turn.
  for (size_t i = 0; i < function.blocks.size(); ++i) {
    Block& block = *function.blocks[i];
    while (splitCondition(function, block)) {
    }
    if (function.subtarget->tailCalls) returnAfterCall(function, block);
  }
}

}  // namespace cg
