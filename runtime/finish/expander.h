// Runs the expand rules, on whatever they build as well.
#pragma once

#include "target/rewriter.h"

namespace cg {

class Expander : public Rewriter {
 public:
  explicit Expander(Function& function) : Rewriter(Stage::Allocated) { start(function); }

  /// Leaves an instruction alone if it is finished. What replaces one is glued together.
  void expand(Instr& instr);

 private:
  void built(Instr& instr) override { expand(instr); }
  bool expandGeneric(Instr& instr);

  Instr* outermost_ = nullptr;
};

}  // namespace cg
