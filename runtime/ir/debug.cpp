#include "ir/debug.h"

#include "target/subtarget.h"

namespace cg {
namespace {

class AllocationNotes {
 public:
  explicit AllocationNotes(Function& function) : function_(function), source_(function.source) {}

  void run() {
    // Blocks on edges come last, so their predecessors have their locations by then.
    for (Block* block : function_.blocks) {
      noteArrivals(*block);
      fillLocations(*block);
      claimLocations(*block);
    }
    source_.hasHiddenJumps |= function_.frame.returnsTwice;
  }

 private:
  SourcePoint& point(u32 location) const { return source_.points[location - 1]; }

  u32 addLocation(SourceLocation location, SourcePoint point) {
    function_.locations.push_back(location);
    source_.points.push_back(point);
    return source_.points.size();
  }
  u32 copyLocation(u32 location, const Block& home) {
    return addLocation(function_.locations[location - 1], {point(location).block, point(location).endRecord, &home});
  }

  void noteArrivals(const Block& block) {
    ArenaList<Operand> arrivals;
    for (const Instr* instr = block.first; instr->op == Op::Phi || instr->op == Op::Entry; instr = instr->next) {
      for (const Operand& def : instr->defs()) {
        if (def.reg) arrivals.push(function_.arena, def);
      }
    }
    source_.allocated.push_back({&block, {arrivals.begin(), arrivals.size()}, block.last->op == Op::Unreachable});
    source_.hasHiddenJumps |= block.last->op == Op::AsmGoto;
  }

  /// Whether its location tells what the program has done by the time that it runs. That of a constant is its first
  /// user's, and what is hoisted runs before its turn.
  bool isInItsPlace(const Instr& instr, u32 endLocation) const {
    if (!instr.location || instr.op == Op::Phi || instr.op == Op::Entry) return false;
    if (instr.defCount == 1 && instr.def().isValue() && function_[instr.result()].definition != &instr) return false;
    return !endLocation || point(instr.location).block <= point(endLocation).block;
  }

  /// The others work for the next instruction that has a location, or else finish the work of the last.
  void fillLocations(Block& block) {
    const u32 endLocation = block.last->location;
    Instr* waiting = block.first;
    u32 latest = block.predecessors.size() == 1 ? block.predecessors[0]->from->last->location : 0;
    if (latest && !point(latest).home) latest = 0;
    const auto fillUpTo = [&](const Instr* end, u32 location) {
      for (; waiting != end; waiting = waiting->next) waiting->location = location;
    };
    for (const Instr& instr : block) {
      if (!isInItsPlace(instr, endLocation)) continue;
      latest = instr.location;
      // Putting the parameters away is part of the prologue, which has no line of its own.
      const bool isPrologue = block.index == 0 && waiting == block.first;
      fillUpTo(&instr, isPrologue ? addLocation({}, {point(latest).block, point(latest).endRecord}) : latest);
      waiting = instr.next;
    }
    fillUpTo(nullptr, latest);
  }

  bool isToBeExpanded(const Instr& instr) const {
    const bool vanishes = instr.op == Op::Phi || instr.op == Op::Entry || instr.op == Op::Jump;
    return !vanishes && (function_.subtarget->target.traits(instr.op) & (kMachine | kPseudo)) != kMachine;
  }

  /// Makes each location belong to one block, and to one instruction where SourcePoint::original says so.
  void claimLocations(Block& block) {
    u32 original = 0, copy = 0;
    for (Instr& instr : block) {
      const bool isExit = !instr.next && block.successors.empty() && instr.op != Op::Unreachable;
      if (isExit || isToBeExpanded(instr)) {
        // A point with no home tells nothing about variables.
        instr.location = instr.location ? copyLocation(instr.location, block) : addLocation({}, {});
        point(instr.location).original = &instr;
        point(instr.location).isExit = isExit;
      } else if (instr.location && !point(instr.location).home) {
        point(instr.location).home = &block;
      } else if (instr.location && point(instr.location).home != &block) {
        if (std::exchange(original, instr.location) != instr.location) copy = copyLocation(original, block);
        instr.location = copy;
      }
    }
  }

  Function& function_;
  SourceFacts& source_;
};

}  // namespace

void SourceFacts::clear() {
  attachments.clear();
  records.clear();
  blocks.clear();
  points.clear();
  allocated.clear();
  hasHiddenJumps = false;
  firstPaddedStatement = ~u32{0};
}

void noteAllocation(Function& function) {
  if (function.debugDetail == DebugDetail::Everything) AllocationNotes(function).run();
}

}  // namespace cg
