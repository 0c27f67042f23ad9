#include "legalize/legalizer.h"

#include <utility>

#include "legalize/legalize.h"
#include "support/error.h"

namespace cg {
namespace {

/// Past this the slot that frees a register for a far offset would itself be far from the stack pointer.
constexpr u32 kMostOutgoingBytesWithoutFramePointer = 224;

}  // namespace

Legalizer::Legalizer(Function& function)
    : Rewriter(Stage::Legalize), splitPhis_(function.arena), dynamicAllocas_(function.arena) {
  start(function);
  hasVectors_ = function.hasVectors();
  convention_ = &subtarget().ownConvention(function.signature);
}

void Legalizer::run() {
  Function& current = function();
  const size_t blockCount = current.blocks.size();  // Those that lowering adds are legal as they are built.
  Instr* body = current.blocks[0]->first->next;
  moveTo(*current.blocks[0]->first);
  current.lanes.isKernel ? lowerKernelEntry(root()) : lowerEntry(root());
  moveTo(*body);
  realignSlots();
  visitFrom(body);
  for (size_t i = 1; i < blockCount; ++i) {
    Instr* first = current.blocks[i]->afterPhis();
    splitPhis(*current.blocks[i]);
    visitFrom(first);
  }
  completePhis();
  for (Instr* instr : dynamicAllocas_) lowerDynamicAlloca(*instr);
  if (subtarget().isInterrupt && current.frame.makesCalls) realignStack();
  current.keepsVectors = hasVectors_ && subtarget().hasVectorRegisters;

  using Policy = Subtarget::FramePointer;
  FrameFacts& frame = current.frame;
  const Policy policy = subtarget().framePointer;
  frame.needsFramePointer |= frame.movesStackPointer || frame.outgoingBytes > kMostOutgoingBytesWithoutFramePointer ||
                             policy == Policy::Always || (policy == Policy::UnlessLeaf && frame.makesCalls);
}

void Legalizer::visitFrom(Instr* first) {
  for (InstrIterator at(first); at != Block::end(); ++at) {
    if ((*at).block) visit(*at, false);  // A tail call erases the return after it.
  }
}

void Legalizer::visit(Instr& instr, bool isNew) {
  const bool changed = prepare(instr);
  moveTo(instr);
  if (hasVectors_ && involvesVectors(function(), instr) &&
      ((subtarget().hasVectorRegisters && fitVectors(instr)) || scalarize(instr)))
    return;
  if ((isNew || changed || !function().isCombined) && target().combine(*this, instr)) return;
  if (target().traits(instr.op) & (kReads | kWrites)) improveAlignment(instr);
  if (!target().legalize(*this, instr)) lower(instr);
}

void Legalizer::lower(Instr& instr) {
  FrameFacts& frame = function().frame;
  const Operand stackPointer = Operand::small(target().frame.stackPointer);
  switch (instr.op) {
    case Op::Call:
      if (target().hasLibrary || target().hasLanes || !lowerMemoryComparison(instr)) lowerCall(instr);
      return;
    case Op::Return: return lowerReturn(instr);
    case Op::InlineAsm:
    case Op::AsmGoto: return lowerInlineAsm(instr);
    case Op::CopyInline: return lowerInlineCopy(instr);
    case Op::FillInline: return lowerInlineFill(instr);
    case Op::VaArg: return lowerVaArg(instr);
    case Op::ExchangeLoop: return lowerExchangeLoop(instr);
    case Op::NarrowExchange: return lowerNarrowExchange(instr);
    case Op::MemCopy:
    case Op::MemMove:
    case Op::MemSet: return lowerBlockLoop(instr);
    case Op::LongDivide: return lowerLongDivide(instr);
    case Op::LoadAt: replace(load(typeOf(instr.result()), placeOf(instr, 0), instr.attribute(1))); return;
    case Op::StoreAt: store(instr.input(0), placeOf(instr, 1), instr.attribute(2)); break;
    case Op::VaStart:
      if (!variadicArguments_) fail("'va_start' is in a function that is not variadic");
      store(variadicArguments_, pointerPlace(instr.input(0)), 0);
      break;
    case Op::VaCopy: store(load(pointer(), pointerPlace(instr.input(1)), 0), pointerPlace(instr.input(0)), 0); break;
    case Op::DynamicAlloca:
      if (!target().frame.stackPointer || target().hasLanes) fail("an alloca of dynamic size is not supported");
      if (subtarget().splitsStack) fail("an alloca of dynamic size is not supported on a split stack");
      frame.movesStackPointer = true;
      return dynamicAllocas_.push_back(&instr);
    case Op::StackSave: replace(build(Op::ReadRegister, typeOf(instr.result()), {stackPointer})); return;
    case Op::StackRestore: perform(Op::WriteRegister, {instr.use(0), stackPointer}); break;
    case Op::WriteRegister:
      frame.movesStackPointer |= instr.attribute(1) == target().frame.stackPointer;
      [[fallthrough]];
    case Op::ReadRegister:
      if (const Reg reg = instr.uses().back().payload; !target().anyUnitIn(subtarget().reserved, reg)) {
        fail("the register '{}' is not reserved, so it cannot be a variable", target().registers[reg].name);
      }
      return;
    case Op::SetJump: frame.returnsTwice = frame.needsFramePointer = true; return;
    case Op::FrameAddress:
      if (instr.attribute(0) != 0) return;
      frame.needsFramePointer = true;
      replace(function().address(sharedSlot(frameBase_, Slot::Kind::Frame), typeOf(instr.result())));
      return;
    case Op::ReturnAddress:
      if (instr.attribute(0) == 0 && target().frame.returnAddress) replace(returnAddress());
      return;
    default: return;
  }
  remove();
}

void Legalizer::splitPhis(Block& block) {
  Instr* body = nullptr;
  for (Instr& phi : block.phis()) {
    if (phi.op != Op::Phi) break;  // The wrappers go after the phis.
    const Type type = typeOf(phi.result());
    if (subtarget().isLegal(type)) continue;
    Scratch<Type> types(function().arena);
    appendPartTypes(type, {}, types);
    Values parts = newValues();
    for (const Type partType : types) {
      Instr* part = function().create(Op::Phi, 1, phi.useCount);
      std::ranges::fill(part->uses(), Operand());
      function().define(*part, 0, parts.emplace_back(function().newValue(partType)));
      block.insert(&phi, part);
    }
    splitPhis_.push_back({&phi, &definition(parts.front())});
    if (!body) body = block.afterPhis();
    erase(phi);
    moveTo(*body);
    std::span<const ValueId> remaining = parts;
    function().replace(phi.result(), assemble(type, {}, remaining));
  }
}

void Legalizer::completePhis() {
  Values parts = newValues();
  Scratch<Type> types(function().arena);
  for (const auto [whole, firstPart] : splitPhis_) {
    for (const Edge* edge : firstPart->block->predecessors) {
      const ValueId incoming = function().resolve(whole->input(edge->index));
      moveTo(*edge->from->last);
      parts.clear();
      if (kindOf(incoming) == Value::Kind::Undefined) {
        types.clear();
        appendPartTypes(typeOf(incoming), {}, types);
        for (const Type type : types) parts.push_back(function().undefined(type));
      } else {
        appendParts(incoming, {}, parts);
      }
      for (Instr* phi = firstPart; const ValueId part : parts)
        std::exchange(phi, phi->next)->use(edge->index) = Operand::of(part);
    }
  }
}

void legalize(Function& function) { Legalizer(function).run(); }

}  // namespace cg
