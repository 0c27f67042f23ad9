#include "driver/pipeline.h"

#include "allocate/allocate.h"
#include "assemble/assemble.h"
#include "finish/finish.h"
#include "frame/frame.h"
#include "ir/control_flow.h"
#include "ir/dead_code.h"
#include "ir/verifier.h"
#include "lanes/lanes.h"
#include "legalize/legalize.h"
#include "optimize/optimize.h"
#include "select/select.h"
#include "target/subtarget.h"

namespace cg {
namespace {

void analyseFrequencies(Function& function) {
  analyseControlFlow(function);
  estimateFrequencies(function);
}

void instrument(Function& function) {
  protectStack(function);
  unwindByJumps(function);
}

void weighBranches(Function& function) {
  function.addressLabelCount = function.labelCount;
  estimateProbabilities(function);
}

void lowerControlFlow(Function& function) {
  lowerSwitches(function);
  analyseControlFlow(function);
}

/// Switches go first, while a default that cannot be reached still shows.
void prepareLanes(Function& function) {
  lowerControlFlow(function);
  prepareForLanes(function);
}

void selectMasks(Function& function) {
  analyseFrequencies(function);
  removeDeadValues(function);
  selectInstructions(function);
  placeConstants(function);
}

struct Pass {
  enum Trait : u8 {
    kOptional = 1 << 0,
    kWithLanes = 1 << 1,
    kWithoutLanes = 1 << 2,
    kAllocated = 1 << 3,  ///< What it leaves is no longer in SSA form.
  };

  std::string_view name;
  void (*run)(Function&);
  u8 traits = 0;
};
using enum Pass::Trait;

constexpr Pass kPasses[] = {
    {"instrument", instrument},
    {"weigh-branches", weighBranches},
    {"prepare-lanes", prepareLanes, kWithLanes},
    {"combine", combine, kOptional},
    {"merge-loads", mergeLoads, kWithoutLanes | kOptional},
    {"simplify-branches", simplifyBranches, kWithoutLanes | kOptional},
    {"lower-switches", lowerControlFlow},
    {"legalize", legalize},
    {"remove-dead-lanes", removeDeadValues, kWithLanes},
    {"structure", structureLoops, kWithLanes},
    {"frequencies", analyseFrequencies},
    {"promote-arrays", promoteArrays, kWithLanes | kOptional},
    {"merge-stores", mergeStores, kWithoutLanes | kOptional},
    {"share-slots", shareLocalSlots},
    {"place-locals", placeLocals, kWithLanes},
    {"number-values", numberValues, kOptional},
    {"remove-dead-code", removeDeadCode},
    {"reduce-strength", reduceStrength, kWithoutLanes | kOptional},
    {"sink-addresses", sinkAddresses, kWithoutLanes | kOptional},
    {"sink", sinkOperations, kOptional},
    {"find-uniform", findUniformValues, kWithLanes},
    {"merge-accesses", mergeAccesses, kWithLanes | kOptional},
    {"select", selectInstructions},
    {"settle-operands", settleOperands, kWithLanes},
    {"schedule", scheduleBlocks, kWithLanes | kOptional},
    {"place-constants", placeConstants},
    {"place-steps", placeSteps, kWithoutLanes | kOptional},
    {"allocate-vectors", allocateVectorRegisters, kWithLanes},
    {"mask-lanes", maskLanes, kWithLanes},
    {"select-masks", selectMasks, kWithLanes},
    {"favour-masks", favourMasks, kWithLanes | kOptional},
    {"allocate", allocateRegisters, kAllocated},
    {"merge-tails", mergeTails, kWithoutLanes | kOptional | kAllocated},
    {"frame", lowerFrame, kWithoutLanes | kAllocated},
    {"lane-frame", lowerLaneFrame, kWithLanes | kAllocated},
    {"expand", expandPseudos, kAllocated},
    {"peephole", applyPeepholes, kOptional | kAllocated},
    {"predicate", predicateBranches, kOptional | kAllocated},
    {"reuse-comparisons", reuseComparisons, kOptional | kAllocated},
    {"waits", insertWaits, kAllocated},
    {"hazards", avoidHazards, kAllocated},
    {"layout", layOutBlocks, kAllocated},
    {"choose-encodings", chooseEncodings, kAllocated},
    {"assemble", assembleStatements, kAllocated},
    {"fit-distances", fitDistances, kAllocated},
    {"prefixes", addPrefixes, kAllocated},
    {"shorten", shortenReferences, kOptional | kAllocated},
};

}  // namespace

void runPipeline(Function& function, const PassObserver& afterPass) {
  const Subtarget& subtarget = *function.subtarget;
  for (const Pass& pass : kPasses) {
    const std::vector<std::string>& disabled = subtarget.machine.options->disabledPasses;
    if (pass.traits & (subtarget.target.hasLanes ? kWithoutLanes : kWithLanes)) continue;
    if ((pass.traits & kOptional) && (!subtarget.optimize || std::ranges::count(disabled, pass.name) > 0)) continue;
    pass.run(function);
    function.activeLocation = 0;
    if (afterPass) afterPass(pass.name, function);
    if (subtarget.machine.options->verify) verify(function, pass.traits & kAllocated ? IrForm::Allocated : IrForm::Ssa);
  }
}

std::vector<std::string_view> passNames(bool onlyOptional) {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) {
    if (!onlyOptional || (pass.traits & kOptional)) names.push_back(pass.name);
  }
  return names;
}

}  // namespace cg
