#include "allocate/liveness.h"

#include <cmath>

namespace cg {
namespace {

/// It reads nothing that can change, so it gives the same result anywhere.
bool canRematerialize(const Target& target, const Instr& instr) {
  if (instr.op == Op::SlotAddress) return true;
  const Traits forbidden = kWrites | kEffect | kReadsState | kWritesState | (instr.has(kInvariant) ? 0 : kReads);
  if (isGeneric(instr.op) || instr.defCount != 1 || instr.def().tied || instr.def().reg ||
      (target.traits(instr.op) & forbidden))
    return false;
  return std::ranges::none_of(instr.uses(), [](const Operand& use) {
    return use.isValue() || use.kind == Operand::Kind::Register || use.kind >= Operand::Kind::Tuple;
  });
}

}  // namespace

Liveness::Liveness(Function& function, Registers& registers)
    : function_(function),
      registers_(registers),
      blocks_(function.arena.array<BlockFacts>(function.blocks.size())),
      values_(function.arena.array<ValueFacts>(function.values.size())),
      definedIn_(function.arena.array<u32>(function.values.size())),
      tupleUses_(1, TupleUse(), function.arena) {
  std::ranges::fill(definedIn_, kNowhere);
  findLiveIns();
  joinWebs();
  scanBlocks();
  // Distances say what to evict. With lanes there are so many registers that often nothing has to be.
  const auto isCrowded = [&](const BlockFacts& facts) {
    constexpr u32 kForTuples = 16;
    const Subtarget& subtarget = *function.subtarget;
    const ClassId id = subtarget.classOf(subtarget.widened(1), function.lanes.allocatesVectors);
    return facts.highest[registers.bankOf(id)] + kForTuples > registers.order(id).size();
  };
  if (!function.subtarget->target.hasLanes || std::ranges::any_of(blocks_, isCrowded)) measureDistances();
  shareCallsWithPhis();
}

Distance Liveness::costOf(const Edge& edge) {
  constexpr float kPerMiss = 8;
  const bool exits = edge.from->loop && !edge.from->loop->contains(edge.to->loop);
  return exits ? kBeyondLoop
               : static_cast<Distance>(std::lrint(kPerMiss / std::max(edge.probability, 1.0F / 512) - kPerMiss));
}

/// Walks back from each use to the definition, one value at a time, so the work is the size of the answer.
void Liveness::findLiveIns() {
  struct Use {
    u32 block;
    Distance position;  ///< `kNever` for a phi's operand, which is used on the way out.
    u32 next;
  };
  struct Entry {
    u32 block;
    ValueId value;
    Distance firstUse;
  };
  Arena& arena = function_.arena;
  const Target& target = function_.subtarget->target;
  Scratch<Use> uses(1, Use{}, arena);
  const std::span<u32> lastUse = arena.array<u32>(values_.size());
  Scratch<ValueId> crossing(arena);
  const auto addUse = [&](ValueId value, u32 block, Distance position) {
    u32& last = lastUse[value.index];
    if (last == 0) crossing.push_back(value);
    if (last != 0 && uses[last].block == block) return;
    uses.push_back({block, position, last});
    last = uses.size() - 1;
  };

  Scratch<Entry> entries(arena);
  uses.reserve(values_.size());
  entries.reserve((target.hasLanes ? 64 : 16) * blocks_.size());
  const std::span<u32> entryOf = arena.array<u32>(values_.size());
  for (const Block* block : function_.blocks) {
    BlockFacts& facts = blocks_[block->index];
    for (const Instr& instr : *block) {
      if (instr.op == Op::Phi) {
        ++facts.phiCount;
        entryOf[instr.result().index] = entries.size();
        entries.push_back({block->index, instr.result(), kNever});
      } else {
        for (const Operand& use : instr.uses()) {
          if (!use.isValue()) continue;
          if (definedIn_[use.payload] != block->index) {
            addUse(use.value(), block->index, facts.length);
          } else if (function_[use.value()].op == Op::Phi) {
            Distance& first = entries[entryOf[use.payload]].firstUse;
            first = std::min(first, facts.length);
          }
        }
        ++facts.length;
      }
      for (const Operand& def : instr.defs()) {
        if (!def.isValue()) continue;
        definedIn_[def.payload] = block->index;
        const ClassId id = function_[def.value()].registerClass;
        values_[def.payload] = {.web = def.value(),
                                .isRematerializable = canRematerialize(target, instr),
                                .bank = static_cast<u8>(registers_.bankOf(id)),
                                .units = static_cast<u8>(registers_.unitsIn(id))};
      }
    }
    for (const Edge* edge : block->successors) {
      for (const Instr& phi : edge->to->phis()) {
        const ValueId incoming = phi.input(edge->index);
        if (!isTracked(incoming)) {
          values_[incoming.index] = {incoming, 0, 0, true};
        } else if (definedIn_[incoming.index] != block->index) {
          addUse(incoming, block->index, kNever);
        }
      }
    }
  }

  // The walk below is most of the work in a large function, so it has the graph in two compact arrays.
  const std::span<u32> firstPredecessor = arena.array<u32>(blocks_.size() + 1);
  Scratch<u32> predecessors(arena);
  predecessors.reserve(2 * blocks_.size());
  for (const Block* block : function_.blocks) {
    for (const Edge* edge : block->predecessors) predecessors.push_back(edge->from->index);
    firstPredecessor[block->index + 1] = predecessors.size();
  }
  const std::span<ValueId> visitedFor = arena.array<ValueId>(blocks_.size());
  for (const ValueId value : crossing) {
    size_t next = entries.size();
    for (u32 at = lastUse[value.index]; at != 0; at = uses[at].next) {
      visitedFor[uses[at].block] = value;
      entries.push_back({uses[at].block, value, uses[at].position});
    }
    for (visitedFor[definedIn_[value.index]] = value; next < entries.size(); ++next) {
      const u32 block = entries[next].block;
      for (u32 i = firstPredecessor[block]; i < firstPredecessor[block + 1]; ++i) {
        if (std::exchange(visitedFor[predecessors[i]], value) != value)
          entries.push_back({predecessors[i], value, kNever});
      }
    }
  }

  const std::span<u32> ends = arena.array<u32>(blocks_.size() + 1);
  for (const Entry& entry : entries) ++ends[entry.block + 1];
  liveIns_ = arena.uninitialized<LiveValue>(entries.size());
  firstUses_ = arena.uninitialized<Distance>(entries.size());
  for (size_t i = 0; i < blocks_.size(); ++i) {
    blocks_[i].liveIn = liveIns_.subspan(ends[i], ends[i + 1]);
    ends[i + 1] += ends[i];
  }
  for (const Entry& entry : entries) {
    const u32 at = ends[entry.block]++;
    liveIns_[at] = {entry.value, std::min(entry.firstUse, kFar)};
    firstUses_[at] = entry.firstUse;
  }
}

/// A second sweep carries the distances round the back edges. They are estimates, so that is enough.
void Liveness::measureDistances() {
  if (blocks_.size() == 1) return;
  const std::span<Distance> fromEnd = function_.arena.array<Distance>(values_.size());
  for (const bool isFirst : {true, false}) {
    for (size_t i = blocks_.size(); i-- > 1;) {
      if (!isFirst && !function_.blocks[i]->loop) continue;
      const BlockFacts& facts = blocks_[i];
      for (const LiveValue& live : facts.liveIn) fromEnd[live.value.index] = kFar;
      forEachLiveOut(*function_.blocks[i], [&](ValueId value, Distance distance) {
        fromEnd[value.index] = std::min(fromEnd[value.index], distance);
      });
      for (LiveValue& live : facts.liveIn) {
        if (firstUses_[&live - liveIns_.data()] == kNever)
          live.distance = std::min(facts.length + fromEnd[live.value.index], kFar);
      }
    }
  }
}

void Liveness::joinWebs() {
  // After a second return from setjmp, a slot must still hold what it held at the first.
  if (function_.frame.returnsTwice) return;
  const auto find = [&](ValueId value) {
    while (values_[value.index].web != value)
      value = values_[value.index].web = values_[values_[value.index].web.index].web;
    return value;
  };
  Scratch<ValueId> members(function_.arena);
  for (const Block* block : function_.blocks) {
    for (const Instr& phi : block->phis()) {
      members.push_back(phi.result());
      for (const Operand& use : phi.uses()) {
        if (values_[use.payload].isRematerializable) continue;
        members.push_back(use.value());
        values_[find(use.value()).index].web = find(phi.result());
      }
    }
  }
  for (const ValueId member : members) values_[member.index].web = find(member);
  // The webs get names of their own, so that any member can leave and be a web by itself.
  Scratch<ValueId> renamed(members.size(), ValueId(), function_.arena);
  for (size_t i = 0; i < members.size(); ++i)
    renamed[i] = ValueId(values_[members[i].index].web.index + values_.size());
  for (size_t i = 0; i < members.size(); ++i) values_[members[i].index].web = renamed[i];
}

/// A loop's phi counts the calls that its next value crosses, so that both get the same preserved register.
void Liveness::shareCallsWithPhis() {
  for (const Loop* loop : function_.loops) {
    for (const Instr& phi : loop->header->phis()) {
      ValueFacts& facts = values_[phi.result().index];
      for (const Edge* edge : loop->header->predecessors) {
        const ValueFacts& next = values_[phi.input(edge->index).index];
        if (loop->contains(edge->from->loop) && next.web == facts.web)
          facts.callFrequency = std::max(facts.callFrequency, next.callFrequency);
      }
    }
  }
}

/// The walk goes backwards, so a value ends up with the first tuple that it is used in.
void Liveness::noteTuples(const Instr& instr) {
  for (const Operand& use : instr.uses()) {
    if (use.kind != Operand::Kind::Tuple || !instr.use(use.payload).isValue()) continue;
    const std::span<const Operand> parts = instr.uses().subspan(use.payload, registers_[use.reg].unitCount);
    for (u32 i = 0; i < parts.size(); ++i) {
      values_[parts[i].payload].tuple = tupleUses_.size();
      values_[parts[i].payload].part = i;
    }
    tupleUses_.push_back({parts, registers_[use.reg].home});
  }
}

/// Measures pressure and calls, and expels from its web any value that is live at the same time as another member.
void Liveness::scanBlocks() {
  constexpr u32 kDead = 0;
  const std::span<u32> callsBelow = function_.arena.array<u32>(values_.size());  // One more than that, while live.
  const std::span<ValueId> liveMember = function_.arena.array<ValueId>(values_.size());
  const Target& target = function_.subtarget->target;

  const auto dies = [&](const Operand& use) { return callsBelow[use.payload] == kDead; };
  // A tied result should overwrite an operand that dies, and of two such, the one in its own web.
  const auto chooseTiedOperand = [&](Instr& instr) {
    if (instr.useCount != 2 || !instr.use(0).isValue() || !instr.use(1).isValue()) return;
    const auto merit = [&](const Operand& use) {
      return std::pair(dies(use), values_[use.payload].web == values_[instr.result().index].web);
    };
    if (merit(instr.use(1)) > merit(instr.use(0))) std::swap(instr.use(0).payload, instr.use(1).payload);
  };

  for (const Block* block : std::views::reverse(function_.blocks)) {
    BlockFacts& facts = blocks_[block->index];
    Pressure pressure{};
    u32 calls = 1;
    const auto memberSlot = [&](ValueId value) {
      const u32 web = values_[value.index].web.index;
      return web >= values_.size() ? &liveMember[web - values_.size()] : nullptr;
    };
    const auto becomeLive = [&](ValueId value, Distance /*unused*/ = 0) {
      if (callsBelow[value.index] != kDead) return;
      callsBelow[value.index] = calls;
      const ValueFacts& live = values_[value.index];
      facts.highest[live.bank] = std::max(facts.highest[live.bank], pressure[live.bank] += live.units);
      ValueId* member = memberSlot(value);
      if (!member) return;
      ValueId leaver = std::exchange(*member, value);
      if (leaver && function_[leaver].op == Op::Phi) std::swap(leaver, *member);
      if (leaver) values_[leaver.index].web = leaver;
    };
    const auto die = [&](ValueId value) {
      pressure[values_[value.index].bank] -= values_[value.index].units;
      if (const u32 crossed = calls - std::exchange(callsBelow[value.index], kDead)) {
        ValueFacts& crossing = values_[value.index];
        crossing.callFrequency += static_cast<float>(crossed) * block->frequency;
        crossing.callCount = std::min<u32>(crossing.callCount + crossed, UINT16_MAX);
      }
      if (ValueId* member = memberSlot(value)) *member = {};
    };

    forEachLiveOut(*block, becomeLive);
    for (Instr* instr = block->last; instr && instr->op != Op::Phi; instr = instr->previous) {
      for (const Operand& def : instr->defs()) {
        if (def.isValue()) becomeLive(def.value());
      }
      for (const Operand& def : instr->defs()) {
        if (def.isValue()) die(def.value());
      }
      if (target.hasLanes) noteTuples(*instr);
      if (target.traits(instr->op) & kCall) {
        ++calls;
        facts.hasCall = true;
        for (size_t bank = 0; bank < pressure.size(); ++bank)
          facts.acrossCalls[bank] = std::max(facts.acrossCalls[bank], pressure[bank]);
      }
      if (instr->defCount == 1 && instr->def().tied && instr->def().isValue()) {
        if (target.traits(instr->op) & kCommutative) chooseTiedOperand(*instr);
        const Operand& use = instr->use(instr->def().form);
        if (dies(use)) values_[use.payload].wanted = values_[instr->result().index].wanted;
      }
      for (const Operand& use : instr->uses()) {
        if (!use.isValue()) continue;
        if (use.reg && dies(use)) values_[use.payload].wanted = use.reg;
        becomeLive(use.value());
      }
    }
    for (const Instr& phi : block->phis()) {
      const ValueFacts& joined = values_[phi.result().index];
      for (const Operand& use : phi.uses().first(joined.tuple ? phi.useCount : 0)) {
        if (!values_[use.payload].tuple)
          std::tie(values_[use.payload].tuple, values_[use.payload].part) = std::pair(joined.tuple, joined.part);
      }
      if (!joined.wanted || joined.callCount > 0) continue;
      for (const Operand& use : phi.uses()) values_[use.payload].wanted = joined.wanted;
    }
    for (const LiveValue& live : facts.liveIn.first(facts.phiCount)) becomeLive(live.value);
    for (const LiveValue& live : facts.liveIn) die(live.value);
  }
}

}  // namespace cg
