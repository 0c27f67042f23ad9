#include "ir/control_flow.h"
#include "lanes/lanes.h"
#include "support/error.h"

namespace cg {
namespace {

constexpr u32 kMostSharedBytes = 1 << 16;

using Addresses = std::vector<std::pair<SymbolId, u32>>;

/// Calls `visit(constant, symbol)` for each address in shared memory.
template <class Visit>
void forEachShared(const Function& function, Visit&& visit) {
  for (u32 i = 0, count = function.values.size(); i < count; ++i) {
    const Value& value = function[ValueId(i)];
    if (value.kind == Value::Kind::Symbol &&
        function.module->symbols[SymbolId(value.base())].addressSpace == function.subtarget->target.lanes.sharedSpace)
      visit(ValueId(i), SymbolId(value.base()));
  }
}

/// The launcher decides how large it is.
bool isDynamic(const Symbol& symbol) { return !symbol.defined || symbol.size == 0; }

u32 reserve(const Symbol& symbol, u32& end) {
  const u64 start = alignUp(end, std::max(symbol.alignment, 1U));
  if (!symbol.bytes.empty() || !symbol.references.empty())
    fail("'{}' is in shared memory, which cannot have an initialiser", symbol.name);
  if (start + symbol.size > kMostSharedBytes) fail("shared memory is over its limit of {} bytes", kMostSharedBytes);
  end = start + (isDynamic(symbol) ? 0 : symbol.size);
  return start;
}

void placeShared(Function& function) {
  const Machine& machine = function.subtarget->machine;
  const auto& symbols = function.module->symbols;
  Addresses addresses = machine.commonShared;
  const auto find = [&](SymbolId id) { return std::ranges::find(addresses, id, &Addresses::value_type::first); };
  const size_t common = addresses.size();
  bool needsCommon = !function.signatures.empty();
  forEachShared(function, [&](ValueId, SymbolId id) {
    needsCommon |= find(id) < addresses.begin() + common;
    if (find(id) == addresses.end()) addresses.emplace_back(id, 0);
  });

  // The most aligned go first, and those of no fixed size all start where the others end.
  const std::span own = std::span(addresses).subspan(common);
  std::ranges::stable_sort(own, {}, [&](const auto& entry) {
    return std::pair(isDynamic(symbols[entry.first]), ~symbols[entry.first].alignment);
  });
  u32& end = function.lanes.sharedBytes = needsCommon ? machine.commonSharedBytes : 0;
  for (auto& [id, address] : own) address = reserve(symbols[id], end);
  forEachShared(function, [&](ValueId constant, SymbolId id) {
    function.replace(constant,
                     function.number(function.typeOf(constant), find(id)->second + function[constant].offset()));
  });
}

ValueId addInstr(Function& function, Block* block, Instr* before, Op op, Type type,
                 std::initializer_list<Operand> uses) {
  Instr* instr = function.create(op, {{}}, uses);
  function.define(*instr, 0, function.newValue(type));
  block->insert(before, instr);
  return instr->result();
}

ValueId anything(Function& function, Type type) {
  return type.element() == kBool ? function.number(type, 0) : function.undefined(type);
}

/// Each round calls the target of the first lane that is left, for all the lanes that have it.
void callEachTarget(Function& function, Instr& call) {
  Block* before = call.block;
  Block* calling = function.splitBefore(call);
  Block* after = function.splitBefore(*call.next);
  Block* header = function.newBlock();
  Block* latch = function.newBlock();
  const ValueId wanted = call.input(0);
  const ValueId first = addInstr(function, header, nullptr, Op::FirstLane, function.typeOf(wanted), {call.use(0)});
  const Operand isTurn =
      Operand::of(addInstr(function, header, nullptr, Op::ICmp, kBool,
                           {Operand::small(static_cast<i32>(IntPredicate::Eq)), call.use(0), Operand::of(first)}));
  call.use(0) = Operand::of(first);
  for (Block* block : {before, calling}) block->append(function.create(Op::Jump, 0, 0));
  for (Block* block : {header, latch}) block->append(function.create(Op::Branch, {}, {isTurn}));
  function.connect(before, header, 1);
  function.connect(header, calling, 0.9F);
  function.connect(calling, latch, 1);
  function.connect(header, latch, 0.1F);
  function.connect(latch, after, 0.9F);
  function.connect(latch, header, 0.1F);
  for (u32 i = 0; i < call.defCount; ++i) {
    const ValueId result = call.def(i).value();
    const Type type = function.typeOf(result);
    function.define(call, i, function.newValue(type));
    Instr* phi = function.create(Op::Phi, {{}}, {call.def(i), Operand::of(anything(function, type))});
    function.define(*phi, 0, result);
    latch->insert(latch->first, phi);
  }
}

/// An edge that is never taken lets every block reach the exit, which is then last in the wave's order.
void leaveEndlessLoops(Function& function) {
  const std::span<bool> reachesExit = function.arena.array<bool>(function.blocks.size());
  Scratch<Block*> pending(function.arena);
  const auto spreadFrom = [&](Block* start) {
    for (pending.push_back(start); !pending.empty();) {
      const Block* block = pending.back();
      pending.pop_back();
      if (block->index >= reachesExit.size() || std::exchange(reachesExit[block->index], true)) continue;
      for (const Edge* edge : block->predecessors) pending.push_back(edge->from);
    }
  };
  for (Block* block : function.blocks) {
    if (block->successors.empty()) spreadFrom(block);
  }
  for (size_t i = reachesExit.size(); i-- > 0;) {
    if (reachesExit[i]) continue;
    spreadFrom(function.blocks[i]);
    Block* fork = function.splitEdge(function.blocks[i]->successors[0]);
    erase(*fork->last);
    fork->append(function.create(Op::Branch, {}, {Operand::of(function.number(kBool, 1))}));
    function.connect(fork, function.newBlock(), 0)->to->append(function.create(Op::Unreachable, 0, 0));
  }
}

/// Lanes that are done, or that reach `unreachable`, wait at one return for the others.
void joinExits(Function& function) {
  Scratch<Block*> exits(function.arena);
  std::ranges::copy_if(function.blocks, std::back_inserter(exits),
                       [](Block* block) { return block->successors.empty(); });
  if (exits.size() == 1 && exits[0]->last->op == Op::Return) return;
  Block* joined = function.newBlock();
  const std::span<const Argument> results = function.signature.results;
  Instr* exit = function.create(Op::Return, 0, results.size());
  for (u32 i = 0; i < results.size(); ++i) {
    Instr* phi = function.create(Op::Phi, 1, exits.size());
    for (u32 k = 0; const Block* block : exits) {
      phi->use(k++) =
          block->last->op == Op::Return ? block->last->use(i) : Operand::of(anything(function, results[i].type));
    }
    function.define(*phi, 0, function.newValue(results[i].type));
    joined->append(phi);
    exit->use(i) = phi->def();
  }
  joined->append(exit);
  for (Block* block : exits) {
    erase(*block->last);
    block->append(function.create(Op::Jump, 0, 0));
    function.connect(block, joined, 1);
  }
}

}  // namespace

void addCommonShared(const Function& function, Machine& machine) {
  forEachShared(function, [&](ValueId, SymbolId id) {
    const Symbol& symbol = function.module->symbols[id];
    if (isDynamic(symbol)) fail("'{}' has no fixed size, so only a kernel can use it", symbol.name);
    if (std::ranges::count(machine.commonShared, id, &Addresses::value_type::first) == 0)
      machine.commonShared.emplace_back(id, reserve(symbol, machine.commonSharedBytes));
  });
}

void prepareForLanes(Function& function) {
  const LaneInfo& lanes = function.subtarget->target.lanes;
  function.lanes.isKernel = function.signature.convention == lanes.kernelConvention;
  function.lanes.inputs = function.arena.array<Reg>(lanes.inputs.size());
  placeShared(function);

  Scratch<Instr*> indirectCalls(function.arena);
  for (Block* block : function.blocks) {
    if (block->last->op == Op::IndirectJump || block->last->op == Op::AsmGoto)
      fail("'{}' is not supported for {}", genericInfo(block->last->op).name, function.subtarget->target.name);
    if (function.signatures.empty()) continue;
    for (Instr& instr : *block) {
      if (instr.op == Op::Call && function[function.resolve(instr.input(0))].kind != Value::Kind::Symbol)
        indirectCalls.push_back(&instr);
    }
  }
  function.lanes.callsIndirectly = !indirectCalls.empty();
  for (Instr* call : indirectCalls) callEachTarget(function, *call);
  leaveEndlessLoops(function);
  joinExits(function);
  analyseControlFlow(function);
}

}  // namespace cg
