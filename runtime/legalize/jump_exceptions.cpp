// Exceptions by setjmp and longjmp. A function with landing pads keeps a context on the unwinder's list. Before each
// call it notes there which entry of its exception table applies, and where the long jump is to land. So there is no
// block that dispatches: each call still has an edge to its own landing pad, along which no register survives.
#include "ir/control_flow.h"
#include "legalize/instrumenter.h"
#include "legalize/legalize.h"
#include "support/error.h"

namespace cg {
namespace {

/// The words of a context. The last five are a buffer for `__builtin_longjmp`.
enum ContextWord : u8 {
  kCallSite = 1,
  kException = 2,
  kSelector = 3,
  kPersonality = 6,
  kTable = 7,
  kFramePointer = 8,
  kLanding = 9,
  kStackPointer = 10,
  kContextWords = 13,
};
constexpr i64 kNoHandler = -1;

class JumpExceptions final : Instrumenter {
 public:
  explicit JumpExceptions(Function& function) : Instrumenter(function), context_(newSlot(kContextWords)) {}

  void run() {
    for (size_t i = 0, count = function().blocks.size(); i < count; ++i) visit(*function().blocks[i]);
    const Symbol& symbol = function().module->symbols[function().symbol];
    moveTo(*function().blocks[0]->first->next);
    set(kPersonality, function().address(symbol.personality, pointer()));
    set(kTable, function().address(symbol.exceptionTable, pointer()));
    set(kFramePointer, build(Op::FrameAddress, pointer(), {operand(0)}));
    perform(Op::EnterContext, {Operand::of(wordOf(context_, 0))});
    function().controlFlowChanged = true;
    analyseControlFlow(function());
  }

 private:
  void set(ContextWord word, ValueId value) { storeWord(value, wordOf(context_, word)); }

  void visit(Block& block) {
    bool isUnhandled = false;
    for (Instr& instr : block) {
      moveTo(instr);
      if (instr.op == Op::Return) perform(Op::LeaveContext, {Operand::of(wordOf(context_, 0))});
      if (instr.op == Op::Call) forbidTailCall(instr);
      if (instr.op == Op::Call && !instr.next) {
        prepareLanding(instr);
      } else if ((instr.op == Op::Call || instr.op == Op::Resume) && !std::exchange(isUnhandled, true)) {
        set(kCallSite, number(pointer(), kNoHandler));
      }
    }
  }

  void forbidTailCall(const Instr& call) const {
    if (std::exchange(function().signatures[call.attribute(1)].tail, Signature::Tail::No) == Signature::Tail::Must)
      fail("a 'musttail' call is not supported in a function with setjmp/longjmp exceptions");
  }

  void prepareLanding(Instr& call) {
    Edge* edge = call.block->successors[1];
    Block* landing = function().splitEdge(edge);
    landing->address = function().newLabel();
    const ValueId address = function().address(landing->address, pointer());
    const ValueId mode = number(pointer(), subtarget().mode->addressBits);
    set(kCallSite, number(pointer(), edge->landingPad));
    set(kLanding, build(Op::Or, pointer(), {Operand::of(address), Operand::of(mode)}));
    set(kStackPointer, build(Op::StackSave, pointer(), {}));
    call.flags |= kClobbersAll;

    moveTo(*landing->last);
    for (u32 def = call.defCount - 2; const ContextWord word : {kException, kSelector}) {
      function().replace(call.def(def).value(), loadWord(wordOf(context_, word)));
      function().define(call, def++, function().newValue(pointer()));
    }
  }

  SlotId context_;
};

}  // namespace

void unwindByJumps(Function& function) {
  if (function.subtarget->machine.unwindsByJumps && !function.exceptions.pads.empty()) JumpExceptions(function).run();
}

}  // namespace cg
