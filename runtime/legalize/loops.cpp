// The operations that become loops.
#include "legalize/legalizer.h"
#include "support/error.h"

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

/// An exchange that fails only because the rest of the word differed is tried again with what was there.
void Legalizer::lowerNarrowExchange(Instr& instr) {
  const Type type = typeOf(instr.result());
  const Type word = subtarget().widened(type.bits());
  const i64 bytes = word.bytes();
  const MemoryPlace place = {binary(Op::And, instr.input(0), -bytes),
                             {static_cast<u8>(floorLog2(bytes)), instr.access.addressSpace},
                             kVolatile};
  const ValueId shift = binary(Op::Shl, binary(Op::And, unary(Op::Trunc, word, instr.input(0)), bytes - 1), 3);
  const auto placed = [&](ValueId value) { return binary(Op::Shl, unary(Op::ZExt, word, value), shift); };
  const ValueId others = binary(Op::Xor, placed(number(type, -1)), -1);
  const std::array given = {placed(instr.input(1)), placed(instr.input(2))};
  std::array<ValueId, 1> seen = {load(word, place, 0)};
  buildLoop(seen, 0.25F, [&] {
    const ValueId rest = binary(Op::And, seen[0], others);
    const Operand expected = Operand::of(binary(Op::Or, rest, given[0]));
    const Operand replacement = Operand::of(binary(Op::Or, rest, given[1]));
    useAccess(place);
    seen[0] = build(Op::CompareExchange, word,
                    {Operand::of(place.address), expected, replacement, instr.use(3), instr.use(4)});
    return compare(IntPredicate::Ne, binary(Op::And, seen[0], others), rest);
  });
  replace(unary(Op::Trunc, type, binary(Op::LShr, seen[0], shift)));
}

/// A copy or a fill of any size, a byte at a time. A fill with a wider pattern has a count of those for its size.
void Legalizer::lowerBlockLoop(Instr& instr) {
  const bool isFill = instr.op == Op::MemSet;
  const u8 stepLog2 = isFill ? floorLog2(typeOf(instr.input(1)).bytes()) : 0;
  if (!target().hasLanes && stepLog2 == 0) return;
  if (instr.op == Op::MemMove && typeOf(instr.input(0)) != typeOf(instr.input(1)))
    fail("a 'memmove' of variable size between these address spaces is not supported");
  const ValueId size = instr.input(2);
  const Type byte = Type::integer(8);
  Instr& guard =
      *function().create(Op::Branch, {}, {Operand::of(compare(IntPredicate::Ne, size, number(typeOf(size), 0)))});
  Block* before = function().splitOffHead(instr);
  Block* after = instr.block;
  before->append(&guard);
  function().connect(before, after, 0.9F);

  std::array<ValueId, 1> done = {number(typeOf(size), 0)};
  buildLoop(done, 0.9F, [&] {
    ValueId index = done[0];
    if (instr.op == Op::MemMove) {
      const ValueId backwards = binary(Op::Sub, binary(Op::Add, size, -1), index);
      index = choose(compare(IntPredicate::Ugt, instr.input(0), instr.input(1)), backwards, index);
    }
    const auto at = [&](u32 which, u8 space) {
      const ValueId base = instr.input(which);
      const ValueId offset = binary(Op::Shl, unary(Op::ZExt, typeOf(base), index), stepLog2);
      return MemoryPlace{
          binary(Op::Add, base, offset), {std::min(stepLog2, instr.access.alignmentLog2), space}, instr.flags};
    };
    store(isFill ? instr.input(1) : load(byte, at(1, instr.attribute(4)), 0), at(0, instr.access.addressSpace), 0);
    done[0] = binary(Op::Add, done[0], 1);
    return compare(IntPredicate::Ne, done[0], size);
  });
  function().connect(before, after, 0.1F);
  remove();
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
