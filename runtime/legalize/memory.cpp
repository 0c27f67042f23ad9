// Block copies, variadic arguments, and stack objects that the frame cannot simply hold.
#include <utility>

#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {
namespace {

constexpr i64 kLongestInlineBlock = i64{1} << 20;

Access accessWith(u64 alignment, i32 space) { return {static_cast<u8>(floorLog2(alignment)), static_cast<u8>(space)}; }

}  // namespace

SlotId Legalizer::sharedSlot(SlotId& slot, Slot::Kind kind) const {
  if (!slot) slot = function().slots.add({.kind = kind, .alignment = target().frame.alignment});
  return slot;
}

MemoryPlace Legalizer::stackPlace(SlotId slot) const {
  return {function().address(slot, function().module->stackPointer),
          accessWith(function().slots[slot].alignment, function().module->stackSpace)};
}

MemoryPlace Legalizer::offsetPlace(MemoryPlace place, i64 offset) {
  if (offset == 0) return place;
  place.address = binary(Op::Add, place.address, offset);
  place.access.alignmentLog2 = std::min<u8>(place.access.alignmentLog2, std::countr_zero(static_cast<u64>(offset)));
  return place;
}

/// The constant address that a value is, or is a constant distance from. It has no base if there is none.
Reference Legalizer::constantAddress(ValueId address) const {
  const bool isSum = opOf(address) == Op::Add && kindOf(definition(address).input(1)) == Value::Kind::Number;
  const ValueId base = isSum ? definition(address).input(0) : address;
  if (kindOf(base) != Value::Kind::Slot && kindOf(base) != Value::Kind::Symbol) return {};
  return offsetBy(referenceTo(base), isSum ? bits(definition(address).input(1)) : 0);
}

/// The variable that an address is in, if `size` bytes from there are known to hold plain numbers for good.
const Symbol* Legalizer::constantContents(const Reference& address, u64 size) const {
  if (address.base != Reference::Base::Symbol) return nullptr;
  const Symbol& symbol = function().module->symbols[SymbolId(address.index)];
  const bool isFixed = symbol.kind == Symbol::Kind::Variable && symbol.constant && symbol.isLocal() &&
                       symbol.section.empty() && symbol.references.empty();
  return isFixed && size <= symbol.size && static_cast<u64>(address.addend) <= symbol.size - size ? &symbol : nullptr;
}

/// A local object can simply be given the alignment of the widest access.
u64 Legalizer::alignmentOf(ValueId address, u64 size) {
  const Reference known = constantAddress(address);
  u32 alignment = 1;
  if (known.base == Reference::Base::Slot) {
    Slot& slot = function().slots[SlotId(known.index)];
    if (slot.kind == Slot::Kind::Local)
      slot.alignment = std::max<u64>(slot.alignment, std::bit_floor(std::min<u64>(size, subtarget().word.bytes())));
    alignment = slot.alignment;
  } else if (known.base == Reference::Base::Symbol) {
    const Symbol& symbol = function().module->symbols[SymbolId(known.index)];
    if (symbol.kind == Symbol::Kind::Variable && symbol.defined && symbol.isLocal())
      alignment = std::max(symbol.alignment, 1U);
  }
  return u64{1} << std::countr_zero(static_cast<u64>(known.addend) | alignment);
}

void Legalizer::improveAlignment(Instr& instr) {
  const auto raise = [&](u32 address, u64 size) {
    if (instr.access.alignment() < size)
      instr.access.alignmentLog2 =
          std::max<u8>(instr.access.alignmentLog2, floorLog2(alignmentOf(instr.input(address), size)));
  };
  if (instr.op == Op::Load) return raise(0, typeOf(instr.result()).bytes());
  if (instr.op == Op::Store) return raise(1, typeOf(instr.input(0)).bytes());
  if ((instr.op != Op::MemCopy && instr.op != Op::MemMove && instr.op != Op::MemSet) ||
      kindOf(instr.input(2)) != Value::Kind::Number)
    return;
  const u64 size = bits(instr.input(2));
  raise(0, size);
  if (instr.op == Op::MemSet) return;
  // Known contents are stored as numbers, so their own alignment does not matter.
  const bool isKnown = !instr.has(kVolatile) && constantContents(constantAddress(instr.input(1)), size);
  instr.use(3) =
      operand(std::max(immediate(instr.use(3)),
                       static_cast<i64>(isKnown ? instr.access.alignment() : alignmentOf(instr.input(1), size))));
}

/// Without a library, a short `memcmp` or `bcmp` is done in line. The differences of a few bytes, read as digits in
/// base 256, make a number with the sign of the first that is not zero.
bool Legalizer::lowerMemoryComparison(Instr& call) {
  constexpr u64 kLongest = 128;
  if (kindOf(call.input(0)) != Value::Kind::Symbol || call.useCount != 5 || call.defCount != 1) return false;
  const Symbol& callee = function().module->symbols[SymbolId(function()[call.input(0)].base())];
  const ValueId size = call.input(4);
  if (callee.defined || (callee.name != "memcmp" && callee.name != "bcmp") || kindOf(size) != Value::Kind::Number ||
      static_cast<u64>(bits(size)) > kLongest)
    return false;
  const Type type = typeOf(call.result());
  if (!type.isInteger() || type.bits() <= 8 || typeOf(call.input(2)) != pointer() || typeOf(call.input(3)) != pointer())
    return false;
  const Type word = subtarget().word;
  const ValueId zero = number(word, 0);
  const i64 group = word.bytes() - 1;
  ValueId result = zero;
  for (i64 past = bits(size); past > 0; past -= group) {
    ValueId sum = zero;
    for (i64 at = std::max<i64>(past - group, 0); at < past; ++at) {
      const ValueId left = unary(Op::ZExt, word, load(Type::integer(8), {call.input(2)}, at));
      const ValueId difference =
          binary(Op::Sub, left, unary(Op::ZExt, word, load(Type::integer(8), {call.input(3)}, at)));
      sum = binary(Op::Add, binary(Op::Shl, sum, 8), difference);
    }
    result = result == zero ? sum : choose(compare(IntPredicate::Ne, sum, zero), sum, result);
  }
  return replace(build(Op::SCmp, type, {Operand::of(result), Operand::of(zero)}));
}

ValueId Legalizer::load(Type type, const MemoryPlace& place, i64 offset) {
  const MemoryPlace at = offsetPlace(place, offset);
  useAccess(at);
  return unary(Op::Load, type, at.address);
}

void Legalizer::store(ValueId value, const MemoryPlace& place, i64 offset) {
  const MemoryPlace at = offsetPlace(place, offset);
  useAccess(at);
  perform(Op::Store, {Operand::of(value), Operand::of(at.address)});
}

void Legalizer::copyMemory(const MemoryPlace& to, const MemoryPlace& from, i64 bytes) {
  useAccess(to);
  perform(Op::MemCopy,
          {Operand::of(to.address), Operand::of(from.address), Operand::of(number(pointer(), bytes)),
           operand(static_cast<i64>(from.access.alignment())), operand(from.access.addressSpace), operand(0)});
}

/// A float stands in where no integer is as wide.
Type Legalizer::accessType(i64 remaining, i64 widest) const {
  const u32 width = 8 * std::bit_floor(static_cast<u64>(std::min(remaining, widest)));
  const bool needsFloat = width > subtarget().word.bits() && subtarget().isLegal(Type::floating(width));
  return needsFloat ? Type::floating(width) : Type::integer(width);
}

/// If the blocks may overlap, everything is read before anything is written.
void Legalizer::lowerInlineCopy(Instr& copy) {
  const i64 size = immediate(copy.use(2));
  if (size < 0 || size > kLongestInlineBlock) fail("{} bytes are too many to copy in line", static_cast<u64>(size));
  const MemoryPlace to = placeOf(copy, 0);
  const MemoryPlace from = {copy.input(1), accessWith(immediate(copy.use(3)), copy.attribute(4)), copy.flags};
  const Reference source = constantAddress(from.address);
  if (const Symbol* known = copy.has(kVolatile) ? nullptr : constantContents(source, size)) {
    for (i64 written = 0; written < size;) {
      const Type type = accessType(size - written, std::min<i64>(copy.attribute(5), subtarget().word.bytes()));
      u64 contents = 0;
      for (u32 i = 0; i < type.bytes(); ++i) {
        const u64 at = source.addend + written + (function().module->bigEndian ? i : type.bytes() - 1 - i);
        contents = contents << 8 | (at < known->bytes.size() ? known->bytes[at] : 0);
      }
      store(number(type, static_cast<i64>(contents)), to, std::exchange(written, written + type.bytes()));
    }
    remove();
    return;
  }
  Values held = newValues();
  i64 written = 0;
  for (i64 read = 0; read < size;) {
    const Type type = accessType(size - read, copy.attribute(5));
    held.push_back(load(type, from, read));
    read += type.bytes();
    if (copy.attribute(6) && read < size) continue;
    for (const ValueId value : held) store(value, to, std::exchange(written, written + typeOf(value).bytes()));
    held.clear();
  }
  remove();
}

void Legalizer::lowerInlineFill(Instr& fill) {
  const i64 size = immediate(fill.use(2));
  if (size < 0 || size > kLongestInlineBlock) fail("{} bytes are too many to set in line", static_cast<u64>(size));
  const Type widest = Type::integer(accessType(std::max<i64>(size, 1), fill.attribute(3)).bits());
  const ValueId pattern = binary(Op::Mul, unary(Op::ZExt, widest, fill.input(1)), 0x0101010101010101);
  for (i64 written = 0; written < size;) {
    const Type type = accessType(size - written, fill.attribute(3));
    store(reinterpret(pattern, type), placeOf(fill, 0), written);
    written += type.bytes();
  }
  remove();
}

/// A `va_list` is a pointer to the next argument.
void Legalizer::lowerVaArg(Instr& instr) {
  const Type type = typeOf(instr.result());
  const i64 slot = convention_->stackSlotBytes;
  if (slot == 0) fail("variadic arguments are not supported");
  const i64 aligned = std::clamp<i64>(std::bit_ceil(type.bytes()), slot, target().frame.alignment);
  const MemoryPlace list = pointerPlace(instr.input(0));
  const ValueId next = binary(Op::And, binary(Op::Add, load(pointer(), list, 0), aligned - 1), -aligned);
  store(binary(Op::Add, next, alignUp<i64>(type.bytes(), slot)), list, 0);
  replace(load(type, {next, accessWith(aligned, 0)}, 0));
}

/// An object that needs more alignment than the stack has gets a larger slot, and an address rounded up within it.
/// So the stack pointer is never realigned, and no frame needs a third base register.
void Legalizer::realignSlots() {
  const u32 natural = subtarget().isInterrupt ? pointer().bytes() : target().frame.alignment;
  if (target().isVerified) return;  // It would refuse the rounding, and judges alignment by the offset in the frame.
  if (std::ranges::all_of(function().slots, [&](const Slot& slot) { return slot.alignment <= natural; })) return;
  const std::span<ValueId> rounded = function().arena.array<ValueId>(function().slots.size());
  for (u32 i = 0, count = function().values.size(); i < count; ++i) {
    const Value address = function()[ValueId(i)];
    if (address.kind != Value::Kind::Slot) continue;
    const Slot slot = function().slots[SlotId(address.base())];
    if (slot.alignment <= natural) continue;
    ValueId& start = rounded[address.base()];
    if (!start) {
      const u32 slack = slot.alignment - natural;
      const SlotId larger = function().slots.add({Slot::Kind::Local, slot.size + slack, natural});
      function().slots[larger].rank = slot.rank;
      start = binary(Op::And, function().address(larger, address.type, static_cast<i32>(slack)), -i64{slot.alignment});
    }
    function().replace(ValueId(i), binary(Op::Add, start, address.offset()));
  }
}

/// For the functions that an interrupt handler calls.
void Legalizer::realignStack() {
  const Operand stackPointer = operand(target().frame.stackPointer);
  moveTo(*function().blocks[0]->first->next);
  const ValueId found = build(Op::ReadRegister, pointer(), {stackPointer});
  perform(Op::WriteRegister, {Operand::of(binary(Op::And, found, -i64{target().frame.alignment})), stackPointer});
}

/// The outgoing arguments stay at the bottom of the stack, below the new object.
void Legalizer::lowerDynamicAlloca(Instr& instr) {
  prepare(instr);
  moveTo(instr);
  const FrameInfo& frame = target().frame;
  const i64 outgoing = alignUp(function().frame.outgoingBytes, frame.alignment);
  const ValueId top = binary(Op::Add, build(Op::ReadRegister, pointer(), {operand(frame.stackPointer)}), outgoing);
  const ValueId object =
      binary(Op::And, binary(Op::Sub, top, instr.input(0)), -std::max<i64>(immediate(instr.use(1)), frame.alignment));
  if (subtarget().probeBytes != 0) perform(Op::ProbeStack, {Operand::of(binary(Op::Sub, top, object))});
  perform(Op::WriteRegister, {Operand::of(binary(Op::Add, object, -outgoing)), operand(frame.stackPointer)});
  replace(object);
}

}  // namespace cg
