// Replaces a branch around a few instructions by those instructions, predicated.
#include "finish/expander.h"
#include "finish/finish.h"

namespace cg {
namespace {

constexpr u32 kLongestArm = 4;

class Predicator final : Expander {
 public:
  using Expander::Expander;

  void visit(Block& block) {
    if (!endsInBranch(block)) return;
    while (!subtarget().hasPrefix && (joinTest(block, 0) || joinTest(block, 1))) {
    }
    std::array<Arm, 2> arms = {measure(*block.successors[0]), measure(*block.successors[1])};
    // A skipped instruction still takes its turn, and that must cost little more than the branch did.
    // A prefix takes the turn that the branch had.
    const float allowance = subtarget().optimizeSize ? kLongestArm : subtarget().hasPrefix ? 0.8F : 1.6F;
    if (arms[0].fits && arms[1].fits && arms[0].next && arms[0].next == arms[1].next &&
        arms[0].waste + arms[1].waste <= allowance + 0.5F) {
      return absorb(block, arms, arms[0].next);
    }
    for (u32 i = 0; i < 2; ++i) {
      Block* other = block.successor(1 - i);
      if (arms[i].fits && arms[i].waste <= allowance &&
          (!arms[i].next || arms[i].next == other || arms[i].next == emptyBlockTarget(other))) {
        return absorb(block, {&arms[i], 1}, other);
      }
    }
  }

 private:
  struct Arm {
    Edge* edge;
    bool fits = false;
    Block* next = nullptr;  ///< Null if it leaves the function.
    float waste = 0;
  };

  static bool endsInBranch(const Block& block) {
    return block.successors.size() == 2 && block.last->isPredicated() &&
           block.last->use(0).kind == Operand::Kind::Successor;
  }
  static Block* emptyBlockTarget(const Block* block) {
    return block->first->op == Op::Jump ? block->successor(0) : nullptr;
  }

  Arm measure(Edge& edge) const {
    const Block& block = *edge.to;
    const bool jumps = block.last->op == Op::Jump;
    if (block.predecessors.size() != 1 || block.address || (!jumps && !block.successors.empty()) ||
        edge.to == edge.from)
      return {&edge};
    u32 length = 0;
    for (const Instr& instr : block) {
      if (instr.op == Op::Jump) break;
      const Traits traits = target().traits(instr.op);
      if (!(traits & kPredicable) || (traits & (kReadsState | kWritesState | kCall)) || instr.isPredicated() ||
          ++length > kLongestArm)
        return {&edge};
    }
    return {&edge, length > 0, jumps ? block.successor(0) : nullptr,
            static_cast<float>(length) * (1 - edge.probability)};
  }

  /// The condition under which the branch takes an edge.
  u8 conditionFor(Block& block, const Edge* edge) {
    Instr& branch = *block.last;
    if (block.successors[branch.use(0).payload] == edge) return branch.predicate;
    moveTo(branch);
    if (!apply(target().invert, insert(function().clone(branch)))) refuse("a predicated branch needs an 'invert' rule");
    const u8 inverse = branch.previous->predicate;
    erase(*branch.previous);
    return inverse;
  }

  /// Two tests in a row that leave for one place under one condition need one branch: skipping the second test leaves
  /// the flags that the first has set.
  bool joinTest(Block& block, u32 successor) {
    Edge* onward = block.successors[successor];
    Edge* leaving = block.successors[1 - successor];
    Block& second = *onward->to;
    if (second.predecessors.size() != 1 || second.address || &second == &block || !endsInBranch(second)) return false;
    const auto destination = [](Block* to) { return emptyBlockTarget(to) ? emptyBlockTarget(to) : to; };
    const u32 side = destination(second.successor(0)) == destination(leaving->to) ? 0 : 1;
    if (destination(second.successor(side)) != destination(leaving->to)) return false;
    u32 length = 0;
    for (const Instr* instr = second.first; instr != second.last; instr = instr->next) {
      const Traits traits = target().traits(instr->op);
      if (!(traits & kPredicable) || (traits & (kReadsState | kCall)) || instr->isPredicated() ||
          ((traits & kWritesState) && instr->next != second.last) || ++length > kLongestArm + 1)
        return false;
    }
    const float waste = static_cast<float>(length + 1) * leaving->probability;
    if ((waste > 1 && !subtarget().optimizeSize) ||
        conditionFor(block, leaving) != conditionFor(second, second.successors[side]))
      return false;

    const u8 condition = conditionFor(block, onward);
    erase(*block.last);
    for (Instr& instr : second) {
      if (instr.next) instr.predicate = condition;
      erase(instr);
      block.append(&instr);
    }
    second.append(function().create(Op::Unreachable, 0, 0));
    second.successors[1 - side]->probability *= onward->probability;
    second.successors[side]->probability = 1 - second.successors[1 - side]->probability;
    function().detach(onward);
    function().detach(leaving);
    std::swap(block.successors, second.successors);
    second.successors.truncate(0);
    for (Edge* edge : block.successors) edge->from = &block;
    return true;
  }

  void absorb(Block& block, std::span<const Arm> arms, Block* next) {
    for (const Arm& arm : arms) {
      const u8 condition = conditionFor(block, arm.edge);
      for (Instr& instr : *arm.edge->to) {
        if (instr.op == Op::Jump) break;
        erase(instr);
        instr.predicate = condition;
        block.insert(block.last, &instr);
      }
      if (!arm.next) arm.edge->to->append(function().create(Op::Unreachable, 0, 0));
      if (arm.next) function().detach(arm.edge->to->successors[0]);
      arm.edge->to->successors.truncate(0);
      arm.edge->to->last->op = Op::Unreachable;
    }
    for (Edge* edge : block.successors) function().detach(edge);
    block.successors.truncate(0);
    erase(*block.last);
    block.append(function().create(Op::Jump, 0, 0));
    function().connect(&block, next, 1);
  }
};

}  // namespace

void predicateBranches(Function& function) {
  const Target& target = function.subtarget->target;
  if (!target.predicate || !target.predicatesBlocks(function.subtarget->features)) return;
  Predicator predicator(function);
  for (Block* block : function.blocks) predicator.visit(*block);
}

}  // namespace cg
