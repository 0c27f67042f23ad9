// A loop's variable should take its step once its old value has had its last use. The two can then share a register,
// and a load or store that comes just before can take the step with it.
#include "select/select.h"
#include "target/subtarget.h"

namespace cg {
namespace {

class StepPlacer {
 public:
  explicit StepPlacer(Function& function)
      : function_(function),
        target_(function.subtarget->target),
        variables_(function.arena),
        variableOf_(function.arena.array<u32>(function.values.size())) {}

  void run() {
    for (const Loop* loop : function_.loops) {
      for (const Instr& phi : loop->header->phis()) addVariable(phi, *loop);
    }
    if (variables_.empty()) return;
    for (Block* block : function_.blocks) {
      for (Instr* instr = block->afterPhis(); instr; instr = instr->next) {
        ++position_;
        for (const Operand& use : instr->uses()) noteUse(use, *instr);
      }
      ++position_;
      for (const Edge* edge : block->successors) {
        for (const Instr& phi : edge->to->phis()) noteUse(phi.use(edge->index), *block->last);
      }
    }
    for (const Variable& variable : variables_) place(variable);
  }

 private:
  struct User {
    Instr* instr = nullptr;
    u32 position = 0;
  };
  struct Variable {
    Instr* step;
    Block* latch;
    User lastOfOld, firstOfNew;
    u32 lowestUser = ~u32{0}, highestUser = 0;  ///< Of the new value, as places in the dominator tree.
  };

  void addVariable(const Instr& phi, const Loop& loop) {
    if (phi.useCount != 2) return;
    const Edge* back = phi.block->predecessors[loop.contains(phi.block->predecessors[0]->from->loop) ? 0 : 1];
    const ValueId next = phi.input(back->index);
    if (function_[next].isConstant() || variableOf_[next.index] != 0) return;
    Instr& step = *function_[next].definition;
    const Traits traits = target_.traits(step.op);
    if (!step.block || step.block->loop != &loop || isGeneric(step.op) || step.defCount != 1 || step.isPredicated() ||
        (traits & (kReads | kWrites | kEffect | kReadsState | kWritesState)))
      return;
    const auto isOld = [&](const Operand& use) { return use.isValue() && use.value() == phi.result(); };
    const auto isFixed = [&](const Operand& use) {
      return !use.isValue() || isOld(use) || !loop.contains(function_[use.value()].definition->block->loop);
    };
    if (std::ranges::none_of(step.uses(), isOld) || !std::ranges::all_of(step.uses(), isFixed)) return;
    variables_.push_back({&step, back->from});
    variableOf_[next.index] = variableOf_[phi.result().index] = variables_.size();
  }

  void noteUse(const Operand& use, Instr& user) {
    if (!use.isValue() || variableOf_[use.payload] == 0) return;
    Variable& variable = variables_[variableOf_[use.payload] - 1];
    if (use.value() != variable.step->result()) {
      if (&user != variable.step) variable.lastOfOld = {&user, position_};
      return;
    }
    if (!variable.firstOfNew.instr) variable.firstOfNew = {&user, position_};
    variable.lowestUser = std::min(variable.lowestUser, user.block->treeEntry);
    variable.highestUser = std::max(variable.highestUser, user.block->treeEntry);
  }

  void place(const Variable& variable) {
    Instr& step = *variable.step;
    const auto& [last, lastPosition] = variable.lastOfOld;
    const auto& [first, firstPosition] = variable.firstOfNew;
    const auto suits = [&](const Block* block) {
      return block->loop == step.block->loop && block->treeEntry <= variable.lowestUser &&
             variable.highestUser < block->treeExit;
    };
    Instr* before = nullptr;
    const bool isClear = last && lastPosition < firstPosition;
    const bool canFollow = isClear && last->next && suits(last->block);
    if (canFollow && (target_.traits(last->op) & (kReads | kWrites))) {
      before = last->next;
    } else if ((isClear || !last) && first != first->block->last && suits(first->block) && !readsState(*first)) {
      before = first;
    } else if (canFollow) {
      before = last->next;
    } else if (isClear && last->block != variable.latch && suits(variable.latch)) {
      before = variable.latch->afterPhis();
    }
    if (!before || before == &step) return;
    erase(step);
    before->block->insert(before, &step);
  }

  bool readsState(const Instr& instr) const { return instr.isPredicated() || (target_.traits(instr.op) & kReadsState); }

  Function& function_;
  const Target& target_;
  Scratch<Variable> variables_;
  std::span<u32> variableOf_;  ///< By value, old or new: one more than its index.
  u32 position_ = 0;
};

}  // namespace

void placeSteps(Function& function) {
  if (!function.loops.empty()) StepPlacer(function).run();
}

}  // namespace cg
