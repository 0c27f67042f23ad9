#include "target/budget.h"

#include "target/rewriter.h"

namespace cg {
namespace {

std::span<const Reg> registersOf(const Function& function, bool perLane) {
  const Subtarget& subtarget = *function.subtarget;
  return subtarget.target.classes[subtarget.classOf(subtarget.widened(1), perLane)].registers;
}

std::span<const Reg> budget(Function& function, bool perLane) {
  constexpr i64 kFewest = 12;
  const LaneInfo& lanes = function.subtarget->target.lanes;
  Rewriter rewriter(Rewriter::Stage::Allocated);
  rewriter.start(function);
  const std::span<const Reg> all = registersOf(function, perLane);
  return all.first(std::clamp((perLane ? lanes.vectorBudget : lanes.scalarBudget)(rewriter), kFewest, std::ssize(all)));
}

}  // namespace

std::span<const Reg> vectorBudget(Function& function) { return budget(function, true); }

bool outlastsCalls(const Function& function, Reg reg) {
  return !function.frame.makesCalls ||
         function.subtarget->target.anyUnitIn(function.subtarget->convention({}).preserved, reg);
}

UnitSet unitsOverBudget(Function& function) {
  const Target& target = function.subtarget->target;
  const Options& options = *function.subtarget->machine.options;
  UnitSet within;
  for (const bool perLane : {false, true}) {
    const u32 asked = perLane ? options.vectorRegisters : options.scalarRegisters;
    const size_t allowed = std::min<size_t>(budget(function, perLane).size(), asked ? asked : UnitSet::kCapacity);
    for (const Reg reg : registersOf(function, perLane).first(allowed)) target.addUnits(within, reg);
  }
  UnitSet over = ~within;
  u32 spare = function.lanes.spareRegisters;
  for (const Reg reg : std::views::reverse(vectorBudget(function))) {
    if (spare == 0 || !outlastsCalls(function, reg)) continue;
    target.addUnits(over, reg);
    --spare;
  }
  return over;
}

}  // namespace cg
