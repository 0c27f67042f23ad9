#include "driver/pipeline.h"

#include "allocate/allocate.h"
#include "assemble/assemble.h"
#include "finish/finish.h"
#include "frame/frame.h"
#include "ir/control_flow.h"
#include "ir/dead_code.h"
#include "ir/verifier.h"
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

void weighBranches(Function& function) {
  function.addressLabelCount = function.labelCount;
  estimateProbabilities(function);
}

void lowerControlFlow(Function& function) {
  lowerSwitches(function);
  analyseControlFlow(function);
}

struct Pass {
  enum Need : u8 { kRequired, kOptional };

  std::string_view name;
  void (*run)(Function&);
  Need need = kRequired;
  IrForm form = IrForm::Ssa;  ///< Of what it leaves.
};

constexpr Pass kPasses[] = {
    {"weigh-branches", weighBranches},
    {"combine", combine, Pass::kOptional},
    {"simplify-branches", simplifyBranches, Pass::kOptional},
    {"lower-switches", lowerControlFlow},
    {"legalize", legalize},
    {"frequencies", analyseFrequencies},
    {"merge-stores", mergeStores, Pass::kOptional},
    {"share-slots", shareLocalSlots},
    {"number-values", numberValues, Pass::kOptional},
    {"remove-dead-code", removeDeadCode},
    {"sink", sinkOperations, Pass::kOptional},
    {"select", selectInstructions},
    {"place-constants", placeConstants},
    {"allocate", allocateRegisters, Pass::kRequired, IrForm::Allocated},
    {"merge-tails", mergeTails, Pass::kOptional, IrForm::Allocated},
    {"frame", lowerFrame, Pass::kRequired, IrForm::Allocated},
    {"expand", expandPseudos, Pass::kRequired, IrForm::Allocated},
    {"peephole", applyPeepholes, Pass::kOptional, IrForm::Allocated},
    {"predicate", predicateBranches, Pass::kOptional, IrForm::Allocated},
    {"layout", layOutBlocks, Pass::kRequired, IrForm::Allocated},
    {"assemble", assembleStatements, Pass::kRequired, IrForm::Allocated},
    {"fit-distances", fitDistances, Pass::kRequired, IrForm::Allocated},
};

}  // namespace

void runPipeline(Function& function, const PassObserver& afterPass) {
  const Subtarget& subtarget = *function.subtarget;
  for (const Pass& pass : kPasses) {
    const std::vector<std::string>& disabled = subtarget.machine.options->disabledPasses;
    if (pass.need == Pass::kOptional && (!subtarget.optimize || std::ranges::count(disabled, pass.name) > 0)) continue;
    pass.run(function);
    function.activeLocation = 0;
    if (afterPass) afterPass(pass.name, function);
    if (subtarget.machine.options->verify) verify(function, pass.form);
  }
}

std::vector<std::string_view> passNames(bool onlyOptional) {
  std::vector<std::string_view> names;
  for (const Pass& pass : kPasses) {
    if (!onlyOptional || pass.need == Pass::kOptional) names.push_back(pass.name);
  }
  return names;
}

}  // namespace cg
