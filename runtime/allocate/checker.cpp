#include "allocate/checker.h"

#include "ir/printer.h"
#include "support/error.h"
#include "target/clobbers.h"

namespace cg {
namespace {

/// The units of slots are numbered after those of registers, this many to a slot.
constexpr u64 kUnitsPerSlot = UnitSet::kCapacity;

template <class Facts>
auto factsIn(Facts& facts, u64 first, u64 count) {
  return std::ranges::subrange(facts.lower_bound({first, 0, 0}), facts.lower_bound({first + count, 0, 0}));
}

template <class Facts>
void forget(Facts& facts, u64 first, u64 count) {
  const auto range = factsIn(facts, first, count);
  facts.erase(range.begin(), range.end());
}

}  // namespace

AllocationChecker::AllocationChecker(const Function& function)
    : function_(function), target_(function.subtarget->target) {
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      original_.insert(&instr);
      for (const Operand& operand : instr.operands()) {
        if (operand.isValue() && operand.reg) fixed_[&operand] = operand.reg;
        if (operand.kind == Operand::Kind::Tuple) tuples_.insert(&operand);
      }
    }
  }
}

void AllocationChecker::reject(const Instr& instr, std::string_view problem) const {
  fail("invalid allocation: {}, in `{}` of block b{}", problem, print(function_, instr), instr.block->index);
}

u64 AllocationChecker::placeOf(const Operand& operand) const {
  if (!operand.isReference()) return target_.registers[operand.reg].firstUnit;
  const SlotId slot(function_.references[operand.reference()].index);
  const SlotId home = function_.slots[slot].home;
  return (u64{(home ? home : slot).index} + 1) * kUnitsPerSlot;
}

void AllocationChecker::move(State& state, const Operand& to, const Operand& from, u32 units) const {
  std::vector<Fact> moved;
  for (const auto& [place, value, piece] : factsIn(state.facts, placeOf(from), units))
    moved.emplace_back(place - placeOf(from) + placeOf(to), value, piece);
  forget(state.facts, placeOf(to), units);
  state.facts.insert(moved.begin(), moved.end());
}

void AllocationChecker::checkConstraints(const Instr& instr) const {
  for (const Operand& operand : instr.operands()) {
    if (tuples_.contains(&operand) && operand.kind == Operand::Kind::Register) {
      const Operand* part = &operand < instr.uses().data() ? &instr.def(operand.payload) : &instr.use(operand.payload);
      for (const u32 unit : target_.unitsOf(operand.reg)) {
        if (target_.registers[part++->reg].firstUnit != unit) reject(instr, "a value is not in its place in a tuple");
      }
    }
    if (!operand.isValue()) continue;
    // A tied operand is copied to its result's register, so it is the result's class that counts.
    const auto isTiedTo = [&](const Operand& def) { return def.tied && &instr.use(def.form) == &operand; };
    if (const auto fixed = fixed_.find(&operand); fixed != fixed_.end()) {
      if (fixed->second != operand.reg) reject(instr, "an operand is not in its fixed register");
    } else if ((!target_.registers[operand.reg].isIn(function_[operand.value()].registerClass) &&
                std::ranges::none_of(instr.defs(), isTiedTo)) ||
               target_.anyUnitIn(function_.subtarget->reserved, operand.reg)) {
      reject(instr, "an operand is not in a register of its class");
    }
  }
  for (const Operand& def : instr.defs()) {
    if (!def.isValue()) continue;
    if (def.tied && def.reg != instr.use(def.form).reg) reject(instr, "a tied result is not in its operand's register");
    for (const Operand& other : def.early ? instr.operands() : instr.defs()) {
      const bool isOwn = &other == &def || (def.tied && &other == &instr.use(def.form));
      if (!isOwn && other.isValue() && target_.registers[other.reg].overlaps(target_.registers[def.reg]))
        reject(instr, "a result overlaps another operand");
    }
  }
}

void AllocationChecker::execute(const Instr& instr, State& state, bool report) const {
  const auto unitsIn = [&](const Operand& operand) { return u32{target_.registers[operand.reg].unitCount}; };
  if (instr.op == Op::Copy || instr.op == Op::Reload)
    return move(state, instr.def(), instr.use(0), unitsIn(instr.def()));
  if (instr.op == Op::Spill) return move(state, instr.use(1), instr.use(0), unitsIn(instr.use(0)));

  if (report && original_.contains(&instr)) checkConstraints(instr);
  for (const Operand& use : instr.uses()) {
    if (!report || !use.isValue() || state.undefined.contains(use.payload)) continue;
    for (u32 piece = 0; piece < unitsIn(use); ++piece) {
      if (!state.facts.contains({placeOf(use) + piece, use.payload, piece}))
        reject(instr, fmt::format("%{} is not in {}", use.payload, target_.registers[use.reg].name));
    }
  }
  if (const Clobbers clobbers(function_, instr); clobbers) {
    const UnitSet units = clobbers.units();
    std::erase_if(state.facts,
                  [&](const Fact& fact) { return std::get<0>(fact) < kUnitsPerSlot && units.has(std::get<0>(fact)); });
  }
  for (const Operand& def : instr.defs()) {
    if (!def.isValue()) continue;
    // Copies of a value go stale when it is computed again, unless it is rematerialised.
    if (original_.contains(&instr))
      std::erase_if(state.facts, [&](const Fact& fact) { return std::get<1>(fact) == def.payload; });
    forget(state.facts, placeOf(def), unitsIn(def));
    for (u32 piece = 0; piece < unitsIn(def); ++piece) state.facts.emplace(placeOf(def) + piece, def.payload, piece);
  }
}

void AllocationChecker::check() const {
  // Wherever a phi's operand is, the phi is too.
  const auto crossEdge = [&](const State& exit, const Edge& edge) {
    std::multimap<u32, u32> phisOf;
    std::set<u32> phis;
    State entry = exit;
    for (const Instr& phi : edge.to->phis()) {
      const ValueId incoming = phi.input(edge.index);
      phisOf.emplace(incoming.index, phi.result().index);
      phis.insert(phi.result().index);
      entry.undefined.erase(phi.result().index);
      if (function_[incoming].kind == Value::Kind::Undefined || exit.undefined.contains(incoming.index))
        entry.undefined.insert(phi.result().index);
    }
    std::erase_if(entry.facts, [&](const Fact& fact) { return phis.contains(std::get<1>(fact)); });
    for (const auto& [place, value, piece] : exit.facts) {
      for (auto [at, past] = phisOf.equal_range(value); at != past; ++at) entry.facts.emplace(place, at->second, piece);
    }
    return entry;
  };
  const auto meet = [](const State& a, const State& b) {
    State both;
    std::ranges::set_intersection(a.undefined, b.undefined, std::inserter(both.undefined, both.undefined.end()));
    for (const Fact& fact : a.facts) {
      if (b.facts.contains(fact) || b.undefined.contains(std::get<1>(fact))) both.facts.insert(both.facts.end(), fact);
    }
    for (const Fact& fact : b.facts) {
      if (a.undefined.contains(std::get<1>(fact)) && !both.undefined.contains(std::get<1>(fact)))
        both.facts.insert(fact);
    }
    return both;
  };
  const auto run = [&](const Block& block, State state, bool report) {
    for (InstrIterator at(block.afterPhis()); at != Block::end(); ++at) execute(*at, state, report);
    return state;
  };

  std::vector<std::optional<State>> entries(function_.blocks.size());
  entries[0].emplace();
  std::set<u32> pending = {0};
  // Sweeping onwards from the last block visited lets each round of a loop settle before the next begins.
  for (u32 index = 0; !pending.empty();) {
    const auto next = pending.lower_bound(index);
    index = pending.extract(next == pending.end() ? pending.begin() : next).value();
    const State exit = run(*function_.blocks[index], entries[index].value_or(State()), false);
    for (const Edge* edge : function_.blocks[index]->successors) {
      std::optional<State>& entry = entries[edge->to->index];
      State arriving = entry ? meet(*entry, crossEdge(exit, *edge)) : crossEdge(exit, *edge);
      if (entry == arriving) continue;
      entry = std::move(arriving);
      pending.insert(edge->to->index);
    }
  }
  for (const Block* block : function_.blocks) run(*block, entries[block->index].value_or(State()), true);
}

}  // namespace cg
