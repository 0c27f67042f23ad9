// One walk in reverse postorder carries the scoreboard. No result stays in flight round a loop, or across a call's
// edge.
#include <optional>

#include "finish/expander.h"
#include "finish/finish.h"
#include "ir/control_flow.h"
#include "target/scoreboard.h"

namespace cg {
namespace {

class WaitInserter final : Expander {
 public:
  explicit WaitInserter(Function& function) : Expander(function), entries_(function.blocks.size()) {
    expandsWaits_ = true;
  }

  void run() {
    entries_[0].emplace(subtarget());
    // A caller may leave anything in flight, and a callee leaves only stores.
    if (!function().lanes.isKernel) {
      entries_[0]->forget();
      wanted_ = {0, 0, Scoreboard::kAny};
    }
    for (Block* block : function().blocks)
      visit(*block, std::move(entries_[block->index]).value_or(Scoreboard(subtarget())));
  }

 private:
  void want(const Scoreboard::Counts& counts) {
    for (size_t i = 0; i < counts.size(); ++i) tighten(wanted_, i, counts[i]);
  }

  /// Volatile accesses must reach memory in order, and only those to shared memory do so by themselves.
  void wantDone(u32 counters) {
    for (; counters != 0; counters &= counters - 1) tighten(wanted_, std::countr_zero(counters), 0);
  }

  void visit(Block& block, Scoreboard board) {
    const auto isBackEdge = [&](const Edge* edge) { return edge->to->index <= edge->from->index; };
    if (std::ranges::any_of(block.predecessors, isBackEdge)) board.forget();
    for (Instr& instr : block) {
      if (instr.op == Op::Wait) {
        want({instr.attribute(0), instr.attribute(1), instr.attribute(2)});
        erase(instr);
        continue;
      }
      want(board.needed(instr));
      if (&instr == block.last &&
          (block.successors.empty() ? !function().lanes.isKernel : std::ranges::any_of(block.successors, isBackEdge)))
        want(board.neededForAll());
      if (const Scoreboard::Counts counts = board.pruned(std::exchange(wanted_, Scoreboard::kNoWait));
          counts != Scoreboard::kNoWait) {
        moveTo(instr);
        emit(Op::Wait, 0, {operand(counts[0]), operand(counts[1]), operand(counts[2])});
        board.wait(counts);
      }
      board.issue(instr);
      if (instr.has(kVolatile) && instr.access.addressSpace != target().lanes.sharedSpace)
        wantDone(board.countersOf(instr));
      if (target().traits(instr.op) & kCall) board.wait({0, 0, 0});
      if ((target().traits(instr.op) & kCall) || instr.op == Op::InlineAsm) board.forget();
    }
    for (const Edge* edge : block.successors) {
      std::optional<Scoreboard>& entry = entries_[edge->to->index];
      if (!isBackEdge(edge)) entry ? entry->merge(board) : void(entry = board);
    }
  }

  std::vector<std::optional<Scoreboard>> entries_;
  Scoreboard::Counts wanted_ = Scoreboard::kNoWait;
};

}  // namespace

void insertWaits(Function& function) {
  if (function.subtarget->target.counters.empty()) return;
  analyseControlFlow(function);
  WaitInserter(function).run();
}

}  // namespace cg
