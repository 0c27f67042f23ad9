#include "ir/dead_code.h"
#include "optimize/optimize.h"
#include "target/rewriter.h"

namespace cg {
namespace {

class Combiner final : public Rewriter {
 public:
  Combiner() : Rewriter(Stage::Combine) {}

  void built(Instr& instr) override {
    prepare(instr);
    if (instr.defCount > 0 && instr.op != Op::Phi && !involvesVectors(function(), instr))
      apply(target().combine, instr);
  }
};

}  // namespace

void combine(Function& function) {
  removeDeadCode(function);
  function.isCombined = true;
  Combiner combiner;
  combiner.start(function);
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) combiner.built(instr);
  }
}

}  // namespace cg
