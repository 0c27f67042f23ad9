// The registers that a selected instruction changes besides its results.
#pragma once

#include "target/subtarget.h"

namespace cg {

class Clobbers {
 public:
  /// A selected call names its convention in the first use after those that its description gives.
  Clobbers(const Function& function, const Instr& instr) {
    const Target& target = function.subtarget->target;
    if (isGeneric(instr.op)) {
      if (instr.op == Op::InlineAsm || instr.op == Op::AsmGoto)
        units_ = function.statements[instr.attribute(0)].clobbers;
      return;
    }
    const InstrInfo& info = target.info(instr.op);
    isCall_ = (info.traits & kCall) && instr.useCount > info.useCount;
    units_ = isCall_ ? &target.conventions[instr.attribute(info.useCount)].preserved : info.clobbers;
    if (isCall_ && instr.has(kClobbersAll)) units_ = &kNoUnits;
  }

  explicit operator bool() const { return units_ != nullptr; }
  /// A call reads its operands before it changes anything. Other instructions may not.
  bool isCall() const { return isCall_; }

  UnitSet units() const { return !units_ ? UnitSet() : isCall_ ? ~*units_ : *units_; }

 private:
  static constexpr UnitSet kNoUnits{};

  const UnitSet* units_ = nullptr;  ///< For a call, those that it preserves.
  bool isCall_ = false;
};

}  // namespace cg
