// Applies calling conventions to parameters, calls and returns.
//
// Afterwards the operands of `entry`, `call` and `ret` are legal values, each fixed to its register, and use 1 of a
// call is the index of its convention. What travels on the stack is loaded and stored explicitly.
#include <utility>

#include "legalize/argument_placer.h"
#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {
namespace {

/// Results that do not fit in registers go through memory, whose address is a hidden first argument.
std::span<const Argument> withResultAddress(Function& function, std::span<const Argument> arguments) {
  const std::span<Argument> extended = function.arena.array<Argument>(arguments.size() + 1);
  extended[0] = {.type = function.module->stackPointer, .structReturn = true};
  std::ranges::copy(arguments, extended.begin() + 1);
  return extended;
}

u32 resultAlignment(const Target& target, std::span<const Argument> results) {
  return std::min(results.front().alignment, target.frame.alignment);
}

bool contains(const Function& function, Op op) {
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      if (instr.op == op) return true;
    }
  }
  return false;
}

void requireStack(const ArgumentPlacer& placer) {
  if (placer.stackBytes() > 0 && placer.convention().stackSlotBytes == 0) {
    fail("there are too many arguments: at most {} fit in registers, and none can go on the stack",
         placer.convention().arguments.front().registers.size());
  }
}

}  // namespace

template <class Visit>
void Legalizer::placeArguments(std::span<const Argument> arguments, std::span<const Placement> placements,
                               ArgumentPlacer& placer, Visit&& visit) const {
  Scratch<Type> types(function().arena);
  for (u32 i = 0; i < arguments.size();) {
    const Argument& argument = arguments[i];
    const Partition partition{placements, argument.extension};
    if (const FeatureSet refused = placer.convention().refusesVectors & features();
        refused && argument.type.isVector()) {
      fail("passing a vector with the feature '{}' is not supported",
           target().features[std::countr_zero(refused)].name);
    }
    if (argument.inRegister && target().hasLanes) fail("the attribute 'inreg' is not supported");
    if (argument.byValue && placer.convention().packsStack) {
      visit(i++, 1, partition, placer.placeOnStack(argument.byValueBytes, argument.alignment));
      continue;
    }
    if (argument.nest && placer.convention().nest) {
      if (target().anyUnitIn(subtarget().withheld, placer.convention().nest))
        fail("the attribute 'nest' is not supported in this instruction set");
      visit(i++, 1, partition, Location{argument.type, 1, {&placer.convention().nest, 1}});
      continue;
    }
    const Placement* placement = partition.find(argument.type);
    u32 partCount = 1;
    if (!placement || placement->passedAs || argument.type.isVector()) {
      types.clear();
      appendPartTypes(argument.type, partition, types);
      placement = partition.find(types.front());
      partCount = types.size();
    }
    const u32 run = placement->longestRun == 0 || argument.run <= placement->longestRun ? argument.run : 1;
    if (argument.byValue) {
      if (!placement->split) fail("passing a structure by value is not supported");
      partCount = (argument.byValueBytes + placement->type.bytes() - 1) / placement->type.bytes();
    }
    // A convention that aligns anything aligns a vector as its register. The registers of a long one go one by one.
    const bool hasRegisters = argument.type.isVector() && subtarget().hasVectorRegisters;
    u32 alignment = argument.alignment;
    if (hasRegisters)
      alignment = placement->aligned || placement->backfill ? std::max(alignment, promoted(argument.type).bytes()) : 1;
    visit(i, run, partition, placer.place(*placement, run * partCount, alignment, hasRegisters && run == 1));
    i += run;
  }
}

bool Legalizer::fitsInRegisters(std::span<const Argument> results, const Convention& convention) const {
  if (results.empty() ||
      (results.size() == 1 && results[0].type.totalBits() <= subtarget().word.bits() && !results[0].type.isVector()))
    return true;
  ArgumentPlacer placer(target(), convention);
  placeArguments(results, convention.results, placer, [](u32, u32, const Partition&, const Location&) {});
  return placer.stackBytes() == 0;
}

void Legalizer::passArguments(std::span<const Argument> arguments, std::span<const ValueId> values,
                              std::span<const Placement> placements, ArgumentPlacer& placer, SlotId stack,
                              Scratch<Operand>& registers) {
  Values parts = newValues();
  placeArguments(
      arguments, placements, placer, [&](u32 first, u32 count, const Partition& partition, const Location& location) {
        parts.clear();
        const Argument& argument = arguments[first];
        if (argument.isUndefined) return;
        if (argument.byValue) {
          const MemoryPlace source = {values[first],
                                      {static_cast<u8>(floorLog2(argument.alignment)), argument.addressSpace}};
          i64 done = 0;
          for (size_t i = 0; i < location.registers.size(); ++i) {
            const Type piece = Type::integer(8 * std::min<i64>(location.part.bytes(), argument.byValueBytes - done));
            parts.push_back(
                unary(Op::AnyExt, location.part, load(piece, source, std::exchange(done, done + piece.bytes()))));
          }
          if (done < argument.byValueBytes) {
            const MemoryPlace destination = offsetPlace(stackPlace(stack), location.stackOffset);
            copyMemory(destination, offsetPlace(source, done), argument.byValueBytes - done);
          }
        } else {
          for (const ValueId value : values.subspan(first, count)) appendParts(value, partition, parts);
        }
        for (u32 i = 0; i < parts.size(); ++i) {
          if (i < location.registers.size()) {
            registers.push_back(Operand::of(parts[i], location.registers[i]));
          } else {
            store(parts[i], stackPlace(stack), location.offsetOf(i));
          }
        }
      });
  requireStack(placer);
}

void Legalizer::defineRegisters(std::span<const Argument> arguments, std::span<const Placement> placements,
                                ArgumentPlacer placer, Scratch<Operand>& registers) {
  placeArguments(arguments, placements, placer, [&](u32, u32, const Partition&, const Location& location) {
    for (const Reg reg : location.registers) registers.push_back(Operand::of(function().newValue(location.part), reg));
  });
}

/// Stores registers where they would be if the stack arguments began with them, and returns that address.
ValueId Legalizer::homeRegisters(std::span<const Operand> registers, size_t fromEnd) {
  const i64 size = typeOf(registers[0].value()).bytes();
  const i64 start = -size * static_cast<i64>(fromEnd);
  function().frame.homedBytes = std::max<u32>(function().frame.homedBytes, -start);
  for (i64 offset = start; const Operand& reg : registers)
    store(reg.value(), stackPlace(incoming_), std::exchange(offset, offset + size));
  return function().address(incoming_, pointer(), static_cast<i32>(start));
}

/// Takes from the front of `registers` the results that `defineRegisters` made.
void Legalizer::receiveArguments(std::span<const Argument> arguments, std::span<const Placement> placements,
                                 ArgumentPlacer& placer, std::span<const Operand>& registers, Values& values) {
  Values parts = newValues();
  placeArguments(
      arguments, placements, placer, [&](u32 first, u32 count, const Partition& partition, const Location& location) {
        const std::span<const Operand> own =
            std::exchange(registers, registers.subspan(location.registers.size())).first(location.registers.size());
        if (arguments[first].byValue) {
          values.push_back(
              own.empty() ? function().address(incoming_, arguments[first].type, static_cast<i32>(location.stackOffset))
                          : homeRegisters(own, location.registersToEnd));
          return;
        }
        parts.clear();
        for (const Operand& reg : own) parts.push_back(reg.value());
        for (u32 i = own.size(); i < location.count; ++i) {
          MemoryPlace stack = stackPlace(incoming_);
          if (!overwritesArguments_) stack.flags = kInvariant;
          parts.push_back(load(location.part, stack, location.offsetOf(i)));
        }
        std::span<const ValueId> remaining = parts;
        for (const Argument& argument : arguments.subspan(first, count))
          values.push_back(assemble(argument.type, partition, remaining));
      });
  requireStack(placer);
}

Instr& Legalizer::insertWith(Op op, std::span<const Operand> defs, std::span<const Operand> uses) {
  if (defs.size() > UINT16_MAX) fail("an instruction has more than {} results", UINT16_MAX);
  Instr* instr = function().create(op, defs.size(), uses.size());
  for (u32 i = 0; i < defs.size(); ++i) {
    function().define(*instr, i, defs[i].value());
    instr->def(i) = defs[i];
  }
  std::ranges::copy(uses, instr->uses().begin());
  return insert(instr);
}

void Legalizer::lowerEntry(Instr& entry) {
  const Signature& signature = function().signature;
  const bool hasResultAddress = !fitsInRegisters(signature.results, *convention_);
  const std::span<const Argument> arguments =
      hasResultAddress ? withResultAddress(function(), signature.arguments) : signature.arguments;
  overwritesArguments_ = std::ranges::count(function().signatures, Signature::Tail::Must, &Signature::tail) > 0;
  sharedSlot(incoming_, Slot::Kind::Incoming);

  ArgumentPlacer placer(target(), *convention_);
  Scratch<Operand> registers(function().arena);
  defineRegisters(arguments, convention_->arguments, placer, registers);
  const bool readsVariadic = signature.variadic && contains(function(), Op::VaStart);
  const Placement* words = Partition{convention_->arguments}.find(pointer());
  if (readsVariadic) {
    if (convention_->stackSlotBytes == 0) fail("variadic functions are not supported");
    ArgumentPlacer after = placer;
    placeArguments(arguments, convention_->arguments, after, [](u32, u32, const Partition&, const Location&) {});
    for (const Reg reg : after.unused(*words)) registers.push_back(Operand::of(function().newValue(pointer()), reg));
  }
  insertWith(Op::Entry, registers, {});

  std::span<const Operand> remaining = registers;
  Values values = newValues();
  receiveArguments(arguments, convention_->arguments, placer, remaining, values);
  function().frame.incomingBytes = placer.stackBytes();
  if (readsVariadic) {
    variadicArguments_ = remaining.empty()
                             ? function().address(incoming_, pointer(), static_cast<i32>(placer.stackBytes()))
                             : homeRegisters(remaining, remaining.size());
  }
  if (hasResultAddress) resultAddress_ = values.front();
  for (u32 i = 0; i < entry.defCount; ++i) function().replace(entry.def(i).value(), values[i + hasResultAddress]);
  remove();
}

/// The link register becomes one more parameter.
ValueId Legalizer::returnAddress() {
  if (returnAddress_) return returnAddress_;
  Instr& entry = *function().blocks[0]->first;
  Scratch<Operand> defs(entry.defs().begin(), entry.defs().end(), function().arena);
  returnAddress_ = function().newValue(pointer());
  defs.push_back(Operand::of(returnAddress_, target().frame.returnAddress));
  const Place outer = place_;
  moveTo(entry);
  insertWith(Op::Entry, defs, {});
  remove();
  place_ = outer;
  return returnAddress_;
}

void Legalizer::lowerReturn(Instr& exit) {
  const std::span<const Argument> results = function().signature.results;
  Values values = newValues();
  for (const Operand& use : exit.uses()) values.push_back(use.value());
  Scratch<Operand> registers(function().arena);
  if (resultAddress_) {
    for (u32 i = 0; i < values.size(); ++i)
      store(values[i],
            {resultAddress_,
             {static_cast<u8>(floorLog2(resultAlignment(target(), results))), function().module->stackSpace}},
            results[i].offset);
  } else {
    ArgumentPlacer placer(target(), *convention_);
    passArguments(results, values, convention_->results, placer, {}, registers);
  }
  insertWith(Op::Return, {}, registers);
  remove();
}

bool Legalizer::canBeTailCall(const Instr& call, const Signature& signature, const Convention& convention) const {
  const bool must = signature.tail == Signature::Tail::Must;
  if (signature.tail == Signature::Tail::No || (!must && !subtarget().tailCalls) || !convention.tailCallee ||
      target().anyUnitIn(subtarget().withheld, convention.tailCallee))
    return false;
  const Instr* exit = call.next;
  while (exit->op == Op::LifetimeEnd) exit = exit->next;
  if (exit->op != Op::Return || resultAddress_ || !fitsInRegisters(signature.results, convention)) return false;
  if (convention.preserved != convention_->preserved || signature.returnsTwice) return false;
  // A `va_list` points into this frame, and LLVM marks a call as `tail` even after the list has escaped.
  if (variadicArguments_) return false;

  if (exit->useCount > 0 &&
      (exit->useCount != call.defCount || convention.results.data() != convention_->results.data()))
    return false;
  for (u32 i = 0; i < exit->useCount; ++i) {
    const Argument::Extension promised = function().signature.results[i].extension;
    if (function().resolve(exit->input(i)) != call.def(i).value()) return false;
    if (promised != Argument::Extension::None && promised != signature.results[i].extension) return false;
  }
  if (std::ranges::any_of(signature.arguments,
                          [](const Argument& argument) { return argument.byValue || argument.nest; }))
    return false;
  // A linker turns a jump to a weak symbol that is missing into nothing, and control would run off the end.
  const ValueId callee = call.input(0);
  if (!must && kindOf(callee) == Value::Kind::Symbol &&
      function().module->symbols[SymbolId(function()[callee].base())].linkage == Linkage::ExternWeak)
    return false;

  ArgumentPlacer placer(target(), convention);
  placeArguments(signature.arguments, convention.arguments, placer, [](u32, u32, const Partition&, const Location&) {});
  return must ? !signature.variadic && placer.stackBytes() <= function().frame.incomingBytes : placer.stackBytes() == 0;
}

void Legalizer::lowerCall(Instr& call) {
  const Signature signature = function().signatures[call.attribute(1)];
  const Convention& convention = subtarget().convention(signature);
  const bool isTail = canBeTailCall(call, signature, convention);
  if (!isTail && signature.tail == Signature::Tail::Must) fail("this 'musttail' call is not supported");

  Values values = newValues();
  values.reserve(call.useCount);
  MemoryPlace resultPlace;
  if (!fitsInRegisters(signature.results, convention)) {
    const Argument& last = signature.results.back();
    resultPlace = stackPlace(function().slots.add(
        {Slot::Kind::Local, u64{last.offset} + last.type.bytes(), resultAlignment(target(), signature.results)}));
    values.push_back(resultPlace.address);
  }
  for (const Operand& use : call.uses().subspan(2)) values.push_back(use.value());

  Scratch<Operand> uses(function().arena);
  uses.reserve(call.useCount + 2);
  uses.push_back(Operand::of(call.input(0), isTail ? convention.tailCallee : kNoReg));
  uses.push_back(operand(&convention - target().conventions.data()));
  ArgumentPlacer placer(target(), convention);
  passArguments(resultPlace.address ? withResultAddress(function(), signature.arguments) : signature.arguments, values,
                convention.arguments, placer, isTail ? incoming_ : sharedSlot(outgoing_, Slot::Kind::Outgoing), uses);
  if (isTail) {
    while (call.next) discard(*call.next);
    insertWith(Op::TailCall, {}, uses);
    remove();
    return;
  }

  if (target().hasLanes) passInputs(call.input(0), uses);
  FrameFacts& frame = function().frame;
  frame.makesCalls = true;
  frame.returnsTwice |= signature.returnsTwice;
  frame.outgoingBytes = std::max(frame.outgoingBytes, placer.stackBytes());
  ArgumentPlacer resultPlacer(target(), convention);
  Scratch<Operand> defs(function().arena);
  if (!resultPlace.address) defineRegisters(signature.results, convention.results, resultPlacer, defs);
  const bool unwinds = !call.next;
  if (unwinds) defineException(call, convention, defs);
  Instr& lowered = insertWith(Op::Call, defs, uses);
  lowered.flags = call.flags & kClobbersAll;

  values.clear();
  if (resultPlace.address) {
    for (const Argument& result : signature.results) values.push_back(load(result.type, resultPlace, result.offset));
  } else {
    std::span<const Operand> remaining = defs;
    receiveArguments(signature.results, convention.results, resultPlacer, remaining, values);
  }
  for (u32 i = 0; i < values.size(); ++i) function().replace(call.def(i).value(), values[i]);
  remove();
  if (!unwinds || !lowered.next) return;
  // The call must end its block, so its results are put together on the way to the next.
  Block* returned = function().splitEdge(lowered.block->successors[0]);
  while (Instr* instr = lowered.next) {
    erase(*instr);
    returned->insert(returned->last, instr);
  }
}

/// A landing pad gets its two words as if the call had returned them. A register that holds a result on the one path
/// and one of these on the other is one value.
void Legalizer::defineException(const Instr& call, const Convention& convention, Scratch<Operand>& results) {
  const std::array<Argument, 2> words = {{{.type = pointer()}, {.type = pointer()}}};
  Scratch<Operand> registers(function().arena);
  defineRegisters(words, convention.results, ArgumentPlacer(target(), convention), registers);
  if (registers.size() != words.size()) fail("the convention has no registers for an exception");
  for (const auto [stated, placed] : std::views::zip(call.defs().last(words.size()), registers)) {
    const auto shared = std::ranges::find(results, placed.reg, &Operand::reg);
    function().replace(stated.value(), (shared == results.end() ? results.emplace_back(placed) : *shared).value());
  }
}

}  // namespace cg
