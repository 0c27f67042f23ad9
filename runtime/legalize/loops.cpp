// The operations that become loops.
#include "legalize/legalizer.h"

namespace cg {

template <class Step>
void Legalizer::buildLoop(std::span<ValueId> carried, float repeats, Step&& step) {
  Instr& original = root();
  Block* after = original.block;
  Block* before = function().splitOffHead(original);
  Block* loop = function().newBlock();
  before->append(function().create(Op::Jump, 0, 0));
  function().connect(before, loop, 1);
  Instr* branch = function().create(Op::Branch, {}, {Operand()});
  branch->location = original.location;
  loop->append(branch);
  function().connect(loop, loop, repeats);
  function().connect(loop, after, 1 - repeats);

  Scratch<Instr*> phis(function().arena);
  for (ValueId& value : carried) {
    Instr* phi = phis.emplace_back(function().create(Op::Phi, {{}}, {Operand::of(value), Operand()}));
    function().define(*phi, 0, function().newValue(typeOf(value)));
    loop->insert(branch, phi);
    value = phi->result();
  }
  splitPhis(*loop);
  for (ValueId& value : carried) value = function().resolve(value);

  moveTo(*branch);
  branch->use(0) = Operand::of(step());
  for (size_t i = 0; i < carried.size(); ++i) phis[i]->use(1) = Operand::of(carried[i]);
  moveTo(original);
}

ValueId Legalizer::updated(AtomicKind kind, ValueId old, ValueId operand) {
  const auto with = [&](Op op) { return binary(op, old, operand); };
  const ValueId zero = number(typeOf(old), 0);
  switch (kind) {
    case AtomicKind::Exchange: return operand;
    case AtomicKind::Add: return with(Op::Add);
    case AtomicKind::Sub: return with(Op::Sub);
    case AtomicKind::And: return with(Op::And);
    case AtomicKind::Nand: return binary(Op::Xor, with(Op::And), -1);
    case AtomicKind::Or: return with(Op::Or);
    case AtomicKind::Xor: return with(Op::Xor);
    case AtomicKind::SMax: return with(Op::SMax);
    case AtomicKind::SMin: return with(Op::SMin);
    case AtomicKind::UMax: return with(Op::UMax);
    case AtomicKind::UMin: return with(Op::UMin);
    case AtomicKind::FAdd: return with(Op::FAdd);
    case AtomicKind::FSub: return with(Op::FSub);
    case AtomicKind::FMax: return with(Op::MaxNum);
    case AtomicKind::FMin: return with(Op::MinNum);
    case AtomicKind::FMaximum: return with(Op::Maximum);
    case AtomicKind::FMinimum: return with(Op::Minimum);
    case AtomicKind::SubSaturating: return with(Op::USubSat);
    case AtomicKind::IncrementWrap: {
      const ValueId wraps = compare(IntPredicate::Uge, old, operand);
      return choose(wraps, zero, binary(Op::Add, old, 1));
    }
    case AtomicKind::DecrementWrap: {
      const ValueId less = binary(Op::Add, old, -1);
      return choose(compare(IntPredicate::Uge, less, operand), operand, less);
    }
    case AtomicKind::SubIfNoWrap: break;
  }
  const ValueId fits = compare(IntPredicate::Uge, old, operand);
  return choose(fits, with(Op::Sub), old);
}

/// The first guess at the old value need not be atomic, as the exchange checks it.
void Legalizer::lowerExchangeLoop(Instr& instr) {
  const Type type = typeOf(instr.result());
  const Type bitsType = Type::integer(type.totalBits());
  MemoryPlace place = placeOf(instr, 1);
  place.flags |= kVolatile;
  std::array<ValueId, 1> seen = {load(bitsType, place, 0)};
  buildLoop(seen, 0.25F, [&] {
    const ValueId expected = seen[0];
    const ValueId next =
        updated(static_cast<AtomicKind>(instr.attribute(0)), unary(Op::Bitcast, type, expected), instr.input(2));
    const ValueId nextBits = unary(Op::Bitcast, bitsType, next);
    useAccess(place);
    seen[0] = build(Op::CompareExchange, bitsType,
                    {instr.use(1), Operand::of(expected), Operand::of(nextBits), instr.use(3), instr.use(4)});
    return compare(IntPredicate::Ne, seen[0], expected);
  });
  replace(unary(Op::Bitcast, type, seen[0]));
}

/// Each round moves the dividend's top bit into the remainder, and a bit of the quotient in at the bottom.
void Legalizer::lowerLongDivide(Instr& instr) {
  const Type type = typeOf(instr.result());
  const ValueId divisor = instr.input(1);
  std::array<ValueId, 3> state = {instr.input(0), number(type, 0), number(subtarget().word, type.bits())};
  buildLoop(state, 0.95F, [&] {
    auto& [quotient, remainder, rounds] = state;
    const ValueId incoming = binary(Op::LShr, quotient, type.bits() - 1);
    const ValueId doubled = binary(Op::Or, binary(Op::Shl, remainder, 1), incoming);
    const ValueId overflows = compare(IntPredicate::Slt, remainder, number(type, 0));
    const ValueId divides = binary(Op::Or, overflows, compare(IntPredicate::Uge, doubled, divisor));
    remainder = choose(divides, binary(Op::Sub, doubled, divisor), doubled);
    const ValueId newBit = unary(Op::ZExt, type, divides);
    quotient = binary(Op::Or, binary(Op::Shl, quotient, 1), newBit);
    rounds = binary(Op::Add, rounds, -1);
    return compare(IntPredicate::Ne, rounds, number(typeOf(rounds), 0));
  });
  replace(TwoValues{state[0], state[1]});
}

}  // namespace cg
