#include "ir/control_flow.h"
#include "lanes/lanes.h"

namespace cg {
namespace {

class Structurer {
 public:
  explicit Structurer(Function& function) : function_(function), integer_(function.subtarget->widened(1)) {}

  void run() {
    do {
      analyseControlFlow(function_);
    } while (joinEntries());
    Scratch<Edge*> entering(function_.arena);
    Scratch<Edge*> repeating(function_.arena);
    for (const Loop* loop : function_.loops) {
      entering.clear();
      repeating.clear();
      for (Edge* edge : loop->header->predecessors)
        (loop->contains(edge->from->loop) ? repeating : entering).push_back(edge);
      funnel(entering, *loop);
      funnel(repeating, *loop);
    }
  }

 private:
  static bool isBackEdge(const Edge* edge) { return edge->to->dominates(edge->from); }

  Instr* addPhi(Block* block, Type type, size_t count) {
    Instr* phi = function_.create(Op::Phi, 1, count);
    function_.define(*phi, 0, function_.newValue(type));
    block->insert(block->first, phi);
    return phi;
  }

  /// Leads the edges to one new block, which has no terminator yet. Each phi that they fed gets its value from a phi
  /// there: `pending_` has those, for `reconnect`.
  Block* gather(std::span<Edge*> edges, std::span<Block* const> targets) {
    Block* hub = function_.newBlock();
    pending_.clear();
    for (const Block* target : targets) {
      for (const Instr& phi : target->phis()) {
        const Type type = function_.typeOf(phi.result());
        Instr* gathered = pending_.emplace_back(addPhi(hub, type, edges.size()));
        const Operand other = Operand::of(type == kBool ? function_.number(type, 0) : function_.undefined(type));
        for (u32 i = 0; const Edge* edge : edges)
          gathered->use(i++) = edge->to == target ? phi.use(edge->index) : other;
      }
    }
    for (Edge* edge : edges) {
      function_.detach(edge);
      function_.retarget(edge, hub);
    }
    std::ranges::reverse(pending_);
    return hub;
  }

  /// For each target in turn. Its phis have room, as they have lost at least one operand.
  void reconnect(Block* from, Block* target, float probability) {
    function_.connect(from, target, probability);
    for (Instr& phi : target->phis()) {
      phi.use(phi.useCount++) = pending_.back()->def();
      pending_.pop_back();
    }
  }

  void funnel(std::span<Edge*> edges, const Loop& loop) {
    Block* from = edges[0]->from;
    if (edges.size() == 1) {
      if (from->last->op != Op::Jump) function_.splitEdge(edges[0]);
      return;
    }
    Block* hub = gather(edges, std::span(&loop.header, 1));
    hub->append(function_.create(Op::Jump, 0, 0));
    reconnect(hub, loop.header, 1);
  }

  /// Finds the cycles that are left without the back edges of natural loops, by Kosaraju's method: reverse postorder is
  /// its first pass. Each gets one header that goes on to the entry that was meant. Returns whether there were any.
  bool joinEntries() {
    const size_t count = function_.blocks.size();
    const std::span<const Block*> componentOf = function_.arena.array<const Block*>(count);
    Scratch<Block*> members(function_.arena);
    Scratch<std::span<Block*>> cycles(function_.arena);
    for (Block* root : function_.blocks) {
      if (componentOf[root->index]) continue;
      componentOf[root->index] = root;
      members.assign(1, root);
      for (size_t i = 0; i < members.size(); ++i) {
        for (const Edge* edge : members[i]->predecessors) {
          if (isBackEdge(edge) || componentOf[edge->from->index]) continue;
          componentOf[edge->from->index] = root;
          members.push_back(edge->from);
        }
      }
      if (members.size() == 1) continue;
      std::erase_if(members, [&](const Block* member) {
        return std::ranges::all_of(member->predecessors, [&](const Edge* edge) {
          return isBackEdge(edge) || componentOf[edge->from->index] == root;
        });
      });
      cycles.push_back(function_.arena.copy<Block*>(members));
    }
    for (const std::span<Block*> entries : cycles) addDispatcher(entries, componentOf);
    return !cycles.empty();
  }

  /// An edge that goes forwards within the cycle stays, so that lanes which entered apart run its target together.
  void addDispatcher(std::span<Block*> entries, std::span<const Block*> componentOf) {
    const auto stays = [&](const Edge* edge) {
      const u32 from = edge->from->index;
      const u32 to = edge->to->index;
      return from < componentOf.size() && (isBackEdge(edge) || (from < to && componentOf[from] == componentOf[to]));
    };
    Scratch<Edge*> edges(function_.arena);
    Scratch<Operand> choices(function_.arena);
    for (u32 which = 0; which < entries.size(); ++which) {
      for (Edge* edge : entries[which]->predecessors) {
        if (stays(edge)) continue;
        // A block may lead to two entries, but only one of its edges can lead to the hub.
        edges.push_back(edge->from->last->op == Op::Jump ? edge : function_.splitEdge(edge)->successors[0]);
        choices.push_back(Operand::of(function_.number(integer_, which)));
      }
    }
    Block* block = gather(edges, entries);
    Instr* choice = addPhi(block, integer_, edges.size());
    std::ranges::copy(choices, choice->uses().begin());
    for (u32 which = 0; which + 1 < entries.size(); ++which) {
      Instr* test = function_.create(Op::ICmp, {{}},
                                     {Operand::small(static_cast<i32>(IntPredicate::Eq)), choice->def(),
                                      Operand::of(function_.number(integer_, which))});
      function_.define(*test, 0, function_.newValue(kBool));
      block->append(test);
      block->append(function_.create(Op::Branch, {}, {test->def()}));
      reconnect(block, entries[which], 0.5F);
      block = function_.connect(block, function_.newBlock(), 0.5F)->to;
    }
    block->append(function_.create(Op::Jump, 0, 0));
    reconnect(block, entries.back(), 1);
  }

  Function& function_;
  Type integer_;
  Scratch<Instr*> pending_{function_.arena};
};

}  // namespace

void structureLoops(Function& function) { Structurer(function).run(); }

}  // namespace cg
