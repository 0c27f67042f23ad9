// A block where lanes may wait gets a gate before it, which turns them on, and skips the block if there are none. An
// edge to such a block adds its lanes to the gate's mask, and takes the wave to the earliest gate. The mask and the
// block's uniform phis are variables until the new graph is complete.
#include "ir/control_flow.h"
#include "ir/ssa_builder.h"
#include "lanes/lanes.h"
#include "lanes/wave_plan.h"
#include "target/subtarget.h"

namespace cg {
namespace {

constexpr float kSkipped = 0.1F;
/// It costs less to run so many instructions with no lane active than to branch around them.
constexpr u32 kLongestUnskipped = 3;

class LaneMasker {
 public:
  explicit LaneMasker(Function& function)
      : function_(function),
        plan_(function),
        gates_(function.arena.array<Gate>(plan_.stops().size())),
        saved_(function.arena.array<Saved>(plan_.stops().size())) {}

  void run() {
    for (u32 position = 0; const WavePlan::Stop& stop : plan_.stops()) {
      if (stop.isGated) gates_[position].block = function_.newBlock();
      if (stop.isGated && stop.gathersAll) saved_[plan_.positionOf(stop.anchor)].isWanted = true;
      ++position;
    }
    for (u32 position = 0; const WavePlan::Stop& stop : plan_.stops()) {
      if (stop.isGated) buildGate(stop, gates_[position]);
      plan_.branchesDivergently(*stop.block) ? splitLanes(stop, saved_[position]) : followEdges(stop, saved_[position]);
      ++position;
    }
    analyseControlFlow(function_);
    SsaBuilder builder(function_);
    for (u32 position = 0; const WavePlan::Stop& stop : plan_.stops()) {
      if (stop.isGated) resolveVariables(stop, gates_[position], builder);
      ++position;
    }
  }

 private:
  using InBlock = SsaBuilder::InBlock;

  /// Lanes that are sent to a gate.
  struct Arrival {
    Instr* before;
    ValueId condition;        ///< None for all that are active.
    std::span<ValueId> phis;  ///< What they bring.
  };
  struct Gate {
    Block* block = nullptr;
    ValueId mask;
    ArenaList<Arrival> arrivals;
  };
  struct Saved {
    bool isWanted = false;
    ValueId lanes;
  };

  ValueId newMask() {
    const ValueId mask = function_.newValue(kBool);
    function_[mask].spread = Spread::Divergent;
    return mask;
  }
  ValueId compute(Instr& before, Op op, std::initializer_list<Operand> uses) {
    Instr* instr = function_.create(op, {{}}, uses);
    function_.define(*instr, 0, newMask());
    before.block->insert(&before, instr);
    return instr->result();
  }
  Operand all() { return Operand::of(function_.number(kBool, 1)); }
  ValueId inverse(Instr& before, ValueId mask) { return compute(before, Op::Xor, {Operand::of(mask), all()}); }
  Instr& endWithJump(Block* block) {
    block->append(function_.create(Op::Jump, 0, 0));
    return *block->last;
  }
  void endWithSkip(Block* block) {
    block->append(function_.create(Op::Branch, {}, {Operand()}));
    block->last->use(0) = Operand::of(compute(*block->last, Op::AnyActive, {}));
    function_[block->last->input(0)].spread = Spread::Scalar;
  }

  Gate& gateOf(const Block* block) { return gates_[plan_.positionOf(block)]; }
  /// Where the wave goes once its lanes have been sent to a block.
  Block* nextGate(const WavePlan::Stop& from, const Block* to) const {
    const u32 position = plan_.positionOf(to);
    return gates_[from.waiting.empty() ? position : std::min(position, from.waiting.front().position)].block;
  }

  void send(const Edge& edge, Instr& before, ValueId condition) {
    Scratch<ValueId> brought(function_.arena);
    for (const Instr& phi : edge.to->phis()) brought.push_back(phi.input(edge.index));
    gateOf(edge.to).arrivals.push(function_.arena, {&before, condition, function_.arena.copy<ValueId>(brought)});
  }

  /// Every edge to the block has been sent to a gate by now.
  void buildGate(const WavePlan::Stop& stop, Gate& gate) {
    gate.mask = stop.gathersAll ? saved_[plan_.positionOf(stop.anchor)].lanes : newMask();
    gate.block->append(function_.create(Op::Activate, {}, {Operand::of(gate.mask)}));
    stop.block->predecessors.truncate(0);
    for (Instr& phi : stop.block->phis()) phi.useCount = 1;
    if (stop.gathersAll || isSkippedAnyway(*stop.block, gates_[stop.waiting.front().position].block)) {
      endWithJump(gate.block);
      function_.connect(gate.block, stop.block, 1);
      return;
    }
    endWithSkip(gate.block);
    function_.connect(gate.block, stop.block, 1 - kSkipped);
    function_.connect(gate.block, gates_[stop.waiting.front().position].block, kSkipped);
  }

  /// Whether a block does no harm with no lane active, and then leads where skipping it would.
  bool isSkippedAnyway(const Block& block, const Block* skippedTo) const {
    const Target& target = function_.subtarget->target;
    u32 length = 0;
    for (const Block* at = &block; at->last->op == Op::Jump; at = at->successor(0)) {
      for (const Instr* instr = at->first; instr != at->last; instr = instr->next) {
        if (++length > kLongestUnskipped || (target.traits(instr->op) & (kReads | kWrites | kEffect | kCall)))
          return false;
      }
      const Block* to = at->successor(0);
      if (to->hasPhis()) return false;
      if (plan_[to].isGated) return nextGate(plan_[at], to) == skippedTo;
      if (to->predecessors.size() > 1) return false;
    }
    return false;
  }

  void followEdges(const WavePlan::Stop& stop, Saved& saved) {
    Block* block = stop.block;
    // It goes above whatever sets the flag for the branch.
    Instr* first = block->afterPhis();
    if (saved.isWanted) saved.lanes = compute(first->op == Op::Entry ? *first->next : *first, Op::ActiveAnd, {all()});
    for (Edge* edge : block->successors) {
      if (!plan_[edge->to].isGated) continue;
      Block* gate = nextGate(stop, edge->to);
      Block* site = block->last->op == Op::Jump ? block : function_.newBlock();
      send(*edge, site == block ? *block->last : endWithJump(site), {});
      function_.retarget(edge, site == block ? gate : site);
      if (site != block) function_.connect(site, gate, 1);
    }
  }

  void splitLanes(const WavePlan::Stop& stop, Saved& saved) {
    Block* block = stop.block;
    Instr& branch = *block->last;
    const u32 side = plan_.positionOf(block->successor(0)) < plan_.positionOf(block->successor(1)) ? 0 : 1;
    Edge* first = block->successors[side];
    Edge* second = block->successors[1 - side];
    const std::array conditions = {branch.input(0), inverse(branch, branch.input(0))};
    const Operand goesFirst = Operand::of(conditions[side]);
    Block* skippedTo = nextGate(stop, second->to);

    if (plan_[first->to].isGated) {
      if (saved.isWanted) saved.lanes = compute(branch, Op::ActiveAnd, {all()});
      erase(branch);
      Instr& jump = endWithJump(block);
      send(*first, jump, conditions[side]);
      send(*second, jump, conditions[1 - side]);
      block->successors.truncate(0);
      function_.connect(block, nextGate(stop, first->to), 1);
      return;
    }
    if (saved.isWanted) {
      saved.lanes = compute(branch, Op::SaveAndKeepLanes, {goesFirst});
    } else {
      block->insert(&branch, function_.create(Op::KeepLanes, {}, {goesFirst}));
    }
    send(*second, *branch.previous, conditions[1 - side]);
    erase(branch);
    block->successors[0] = first;
    block->successors.truncate(1);
    const bool skips = !isSkippedAnyway(*first->to, skippedTo);
    first->probability = skips ? 1 - kSkipped : 1;
    skips ? endWithSkip(block) : void(endWithJump(block));
    if (skips) function_.connect(block, skippedTo, kSkipped);
  }

  void resolveVariables(const WavePlan::Stop& stop, const Gate& gate, SsaBuilder& builder) {
    Scratch<InBlock> writes(function_.arena);
    for (u32 i = 0; Instr& phi : stop.block->phis()) {
      writes.assign(1, {stop.anchor, function_.undefined(function_.typeOf(phi.result()))});
      for (const Arrival& arrival : gate.arrivals) writes.push_back({arrival.before->block, arrival.phis[i]});
      const InBlock read = {gate.block, function_.values.add(Value(function_[phi.result()]))};
      phi.use(0) = Operand::of(read.value);
      builder.build(writes, {&read, 1});
      ++i;
    }
    if (!stop.gathersAll) resolveMask(stop, gate, builder);
  }

  void resolveMask(const WavePlan::Stop& stop, const Gate& gate, SsaBuilder& builder) {
    Instr* start = stop.anchor->afterPhis();
    const ValueId none = compute(start->op == Op::Entry ? *start->next : *start, Op::Broadcast,
                                 {Operand::of(function_.number(kBool, 0))});
    Scratch<InBlock> writes(1, {stop.anchor, none}, function_.arena);
    Scratch<InBlock> reads(1, {gate.block, gate.mask}, function_.arena);
    Scratch<ValueId> earlier(function_.arena);
    for (const Arrival& arrival : gate.arrivals) {
      Block* block = arrival.before->block;
      earlier.push_back(block == stop.anchor ? none : reads.emplace_back(InBlock{block, newMask()}).value);
      writes.push_back({block, newMask()});
    }
    builder.build(writes, reads);
    for (u32 i = 0; const auto& [before, condition, phis] : gate.arrivals) {
      const Operand waiting = Operand::of(function_.resolve(earlier[i]));
      const bool isFirst = waiting.value() == none;
      ValueId lanes = condition || isFirst
                          ? compute(*before, Op::ActiveAnd, {condition ? Operand::of(condition) : all()})
                          : compute(*before, Op::ActiveOr, {waiting});
      if (condition && !isFirst) lanes = compute(*before, Op::Or, {waiting, Operand::of(lanes)});
      function_.replace(writes[++i].value, lanes);
    }
  }

  Function& function_;
  WavePlan plan_;
  std::span<Gate> gates_;   ///< By position, as is the next.
  std::span<Saved> saved_;  ///< The lanes that are active in a block, for the gates that gather them all.
};

}  // namespace

void maskLanes(Function& function) {
  analyseControlFlow(function);
  LaneMasker(function).run();
}

}  // namespace cg
