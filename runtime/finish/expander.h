// Runs the expand rules, on whatever they build as well.
#pragma once

#include "target/rewriter.h"

namespace cg {

/// Gives an instruction the first of its encodings that holds its operands, or the last if it refers to a label.
void chooseEncoding(const Function& function, Instr& instr);
/// For an instruction that has one of several encodings, the first that it could have.
Op firstEncoding(const Function& function, const Instr& instr);

class Expander : public Rewriter {
 public:
  explicit Expander(Function& function) : Rewriter(Stage::Allocated) { start(function); }

  /// Leaves an instruction alone if it is finished. What replaces one is glued together.
  void expand(Instr& instr);
  /// Replaces an instruction that cannot be encoded as it stands, if a `relax` rule can. That is glued together too.
  bool relax(Instr& instr);

 protected:
  bool expandsWaits_ = false;  ///< Until the pass that inserts waits has seen them, they stay.

 private:
  void built(Instr& instr) override { expand(instr); }
  bool expandGeneric(Instr& instr);

  Instr* outermost_ = nullptr;
};

}  // namespace cg
