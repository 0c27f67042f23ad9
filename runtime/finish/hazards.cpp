#include "target/hazards.h"

#include "finish/expander.h"
#include "finish/finish.h"

namespace cg {
namespace {

/// A search that has looked at so many instructions assumes the worst.
constexpr u32 kLongestSearch = 96;

class HazardAvoider final : Expander {
 public:
  explicit HazardAvoider(Function& function) : Expander(function), hazards_(function.arena), pauses_(function.arena) {}

  void run() {
    KindSet present = 0;
    for (const Block* block : function().blocks) {
      for (const Instr& instr : *block) present |= kindsOf(target(), instr);
    }
    for (const Hazard& hazard : target().hazards) {
      if (hazard.applies(features()) && (hazard.after & present) && (hazard.before & present))
        hazards_.push_back(&hazard);
    }
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) visit(instr);
    }
  }

 private:
  /// Calls `step(state, instr)` backwards along each path while that returns true. Returns false if it gave up.
  template <class State, class Step>
  bool searchBack(const Block& block, const Instr* from, State state, Step&& step) {
    for (const Instr* earlier = from; earlier; earlier = earlier->previous) {
      if (budget_ == 0) return false;
      --budget_;
      if ((target().traits(earlier->op) & kCall) || !step(state, *earlier)) return true;
    }
    return std::ranges::all_of(
        block.predecessors, [&](const Edge* edge) { return searchBack(*edge->from, edge->from->last, state, step); });
  }

  u32 repeatsOf(const Instr& instr) const {
    const auto recent = std::span(pauses_).last(std::min<size_t>(pauses_.size(), 4));
    const auto found = std::ranges::find(recent, &instr, &Pause::instr);
    return found == recent.end() ? 1 : found->length;
  }

  u32 pauseFor(const Hazard& hazard, const Instr& instr) {
    const HazardProbe start(target(), hazard, instr);
    if (!start.isConcerned()) return 0;
    u32 length = 0;
    budget_ = kLongestSearch;
    const bool isComplete =
        searchBack(*instr.block, instr.previous, start, [&](HazardProbe& probe, const Instr& earlier) {
          const HazardProbe::Finding finding = probe.step(earlier, repeatsOf(earlier));
          if (finding == HazardProbe::Finding::Hit) length = std::max(length, probe.missing());
          return finding == HazardProbe::Finding::Undecided;
        });
    return isComplete ? length : start.missing();
  }

  /// A store may not follow a load either, as a replay would load what it has stored.
  bool spoilsClause(KindSet kinds, const Instr& instr) {
    bool spoils = false;
    budget_ = kLongestSearch;
    const bool isComplete = searchBack(
        *instr.block, instr.previous, ClauseProbe(target(), instr), [&](ClauseProbe& probe, const Instr& earlier) {
          if (earlier.op == Op::Jump) return true;
          if (!(kindsOf(target(), earlier) & kinds)) return false;
          spoils |= probe.add(earlier) || ((target().traits(instr.op) & kWrites) && earlier.defCount > 0);
          return !spoils;
        });
    return spoils || !isComplete;
  }

  void visit(Instr& instr) {
    const KindSet kinds = kindsOf(target(), instr);
    u32 length = 0;
    for (const Hazard* hazard : hazards_) {
      if (kinds & hazard->before) length = std::max(length, pauseFor(*hazard, instr));
    }
    for (const ReplayedClause& clause : target().clauses) {
      if (length == 0 && (kinds & clause.kinds) && clause.applies(features()) && spoilsClause(clause.kinds, instr))
        length = 1;
    }
    if (length == 0) return;
    moveTo(instr);
    emit(Op::Pause, 0, {operand(length)});
    pauses_.push_back({instr.previous, length});
  }

  struct Pause {
    const Instr* instr;
    u32 length;
  };

  Scratch<const Hazard*> hazards_;
  Scratch<Pause> pauses_;
  u32 budget_ = 0;
};

}  // namespace

void avoidHazards(Function& function) {
  const Target& target = function.subtarget->target;
  if (!target.hazards.empty() || !target.clauses.empty()) HazardAvoider(function).run();
}

}  // namespace cg
