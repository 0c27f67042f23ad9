#include "optimize/optimize.h"
#include "target/rewriter.h"

namespace cg {
namespace {

class Combiner final : public Rewriter {
 public:
  explicit Combiner(Function& function) : Rewriter(Stage::Combine), hasVectors_(function.hasVectors()) {
    start(function);
  }

  void built(Instr& instr) override {
    prepare(instr);
    if (instr.defCount > 0 && instr.op != Op::Phi && !(hasVectors_ && involvesVectors(function(), instr)))
      apply(target().combine, instr);
  }

 private:
  bool hasVectors_;
};

}  // namespace

void combine(Function& function) {
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      for (const Operand& use : instr.uses()) {
        if (use.isValue()) ++function[use.value()].uses;
      }
    }
  }
  function.isCombined = true;
  Combiner combiner(function);
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) combiner.built(instr);
  }
}

}  // namespace cg
