#include "emit/dwarf/terms.h"

namespace cg::dwarf {
namespace {

constexpr u32 kMostSteps = 16;

const Value& inputOf(const Function& function, const Value& value, u32 index) {
  return function[function.resolve(value.definition->input(index))];
}

/// An object that nothing refers to has no place in the frame.
Term inFrame(const Function& function, const Value& address, Term term) {
  const Slot& slot = function.slots[SlotId(address.base())];
  if (slot.kind == Slot::Kind::Local && slot.offset >= 0) return {};
  term.base = Term::Base::FrameAddress;
  term.offset = slot.offset + address.offset();
  return term;
}

/// A parameter on the stack is loaded again wherever it is needed, so its home is the best place to find it.
const Value* stackParameter(const Function& function, const Value& value) {
  if (value.op != Op::Load || !value.definition->has(kInvariant)) return nullptr;
  const Value& address = inputOf(function, value, 0);
  const bool isIncoming =
      address.kind == Value::Kind::Slot && function.slots[SlotId(address.base())].kind == Slot::Kind::Incoming;
  return isIncoming ? &address : nullptr;
}

/// That is the address of an over-aligned object.
bool isRoundedSlot(const Function& function, const Value& value) {
  return value.op == Op::And && inputOf(function, value, 0).kind == Value::Kind::Slot &&
         inputOf(function, value, 1).isNumber();
}

/// Whether the term can go on with the operation's first operand.
bool unwrap(const Function& function, const Value& value, Term& term) {
  switch (value.op) {
    case Op::Trunc:
    case Op::Bitcast:
    case Op::AssumeZExt:
    case Op::AssumeSExt: return !inputOf(function, value, 0).type.isVector();
    case Op::ZExt: {
      const u32 bits = inputOf(function, value, 0).type.bits();
      if (bits < term.bits && term.addend != 0) return false;
      term.bits = std::min(term.bits, bits);
      return true;
    }
    case Op::Add:
      term.addend = static_cast<i64>(static_cast<u64>(term.addend) + inputOf(function, value, 1).bits);
      return inputOf(function, value, 1).isNumber();
    case Op::Pair: return term.bits <= value.type.bits() / 2;
    default: return false;
  }
}

}  // namespace

Term termOf(const Function& function, ValueId id) {
  if (function.typeOf(id).isVector()) return {};
  Term term = {.bits = function.typeOf(id).bits()};
  for (u32 steps = 0; steps < kMostSteps; ++steps) {
    for (;; id = function[id].replacement) {
      term.baseBits = function.typeOf(id).bits();
      if (const Value* address = stackParameter(function, function[id])) {
        term = inFrame(function, *address, term);
        term.base = Term::Base::FrameWord;
        return term;
      }
      if (isRoundedSlot(function, function[id])) {
        term.mask = inputOf(function, function[id], 1).bits;
        return inFrame(function, inputOf(function, function[id], 0), term);
      }
      if (!function[id].replacement) break;
    }
    const Value& value = function[id];
    if (value.kind == Value::Kind::Slot) return inFrame(function, value, term);
    if (value.isNumber()) {
      term.base = Term::Base::Zero;
      term.addend = static_cast<i64>(static_cast<u64>(term.addend) + value.bits);
      return term;
    }
    if (value.isConstant() || value.op == Op::None) return {};
    if (!isGeneric(value.op) || value.op == Op::Phi || value.op == Op::Entry || value.op == Op::InlineAsm) {
      term.base = Term::Base::Value;
      term.value = id;
      return term;
    }
    if (value.op == Op::Pair && term.bits == value.type.bits() && term.addend == 0)
      return {Term::Base::Pair, term.bits, term.bits, value.definition->input(0), value.definition->input(1)};
    if (!unwrap(function, value, term)) return {};
    id = value.definition->input(0);
  }
  return {};
}

}  // namespace cg::dwarf
