// A stack protector: a copy of a secret word lies between the local objects and the saved registers, and each way out
// of the function checks that it is still there.
#include "ir/control_flow.h"
#include "legalize/instrumenter.h"
#include "legalize/legalize.h"
#include "support/error.h"

namespace cg {
namespace {

/// Whether a use of an object's address can do more than read or write within the object.
bool exposesObject(const Function& function, const Instr& instr, u32 use) {
  const Value& address = function[instr.input(use)];
  if (address.kind != Value::Kind::Slot) return false;
  if (!(instr.op == Op::Load || (instr.op == Op::Store && use == 1))) return true;
  const Type accessed = function.typeOf(instr.op == Op::Load ? instr.result() : instr.input(0));
  return accessed.bytes() > function.slots[SlotId(address.base())].size;
}

bool needsGuard(const Function& function) {
  using enum Subtarget::Protector;
  const Subtarget::Protector protector = function.subtarget->protector;
  if (protector == None || protector == Always) return protector == Always;
  const Slot::Rank least = protector == WithBuffers ? Slot::Rank::Buffer : Slot::Rank::Array;
  if (std::ranges::any_of(function.slots, [&](const Slot& slot) { return slot.rank >= least; })) return true;
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      if (instr.op == Op::DynamicAlloca) return true;
      for (u32 i = 0; protector == WithAddresses && i < instr.useCount; ++i) {
        if (instr.use(i).isValue() && exposesObject(function, instr, i)) return true;
      }
    }
  }
  return false;
}

class StackProtector final : Instrumenter {
 public:
  explicit StackProtector(Function& function) : Instrumenter(function), copy_(newSlot(1)) {}

  void run() {
    function().frame.hasGuard = true;
    function().slots[copy_].rank = Slot::Rank::Guard;
    moveTo(*function().blocks[0]->first->next);
    storeWord(loadGuard(), wordOf(copy_, 0));
    for (size_t i = 0, count = function().blocks.size(); i < count; ++i) {
      if (Instr& last = *function().blocks[i]->last; last.op == Op::Return) checkBefore(wayOut(last));
    }
    function().controlFlowChanged = true;
    analyseControlFlow(function());
  }

 private:
  ValueId loadGuard() {
    const Module& module = *function().module;
    if (module.flag("stack-protector-guard-symbol")) fail("'stack-protector-guard-symbol' is not supported");
    const ModuleFlag* kind = module.flag("stack-protector-guard");
    if (!kind || kind->text == "global") return loadWord(build(Op::StackGuard, pointer(), {}));
    if (kind->text != "tls") fail("the stack-protector-guard '{}' is not supported", kind->text);
    const ModuleFlag* offset = module.flag("stack-protector-guard-offset");
    const ValueId thread = build(Op::ThreadPointer, pointer(), {});
    return loadWord(
        build(Op::Add, pointer(), {Operand::of(thread), Operand::of(number(pointer(), offset ? offset->number : 0))}));
  }

  /// A tail call touches no local object, so the check can come before it and leave it a jump.
  Instr& wayOut(Instr& exit) const {
    Instr* before = exit.previous;
    while (before && before->op == Op::LifetimeEnd) before = before->previous;
    const bool isTailCall =
        before && before->op == Op::Call && function().signatures[before->attribute(1)].tail != Signature::Tail::No;
    return isTailCall ? *before : exit;
  }

  void checkBefore(Instr& exit) {
    if (!failure_) {
      failure_ = function().newBlock();
      failure_->append(function().create(Op::Unreachable, 0, 0));
      failure_->last->location = exit.location;
      moveTo(*failure_->last);
      perform(Op::StackSmashed, {});
    }
    Block* block = exit.block;
    moveTo(exit);
    const ValueId guard = loadGuard();
    const ValueId isIntact = build(
        Op::ICmp, kBool,
        {operand(static_cast<i64>(IntPredicate::Eq)), Operand::of(guard), Operand::of(loadWord(wordOf(copy_, 0)))});
    perform(Op::Branch, {Operand::of(isIntact)});
    function().connect(block, function().splitBefore(exit));
    function().connect(block, failure_);
  }

  SlotId copy_;
  Block* failure_ = nullptr;
};

}  // namespace

void protectStack(Function& function) {
  if (needsGuard(function)) StackProtector(function).run();
}

}  // namespace cg
