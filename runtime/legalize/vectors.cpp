// Turns operations on vectors that have no register, or no instruction, into operations on their lanes.
// Where no vector has a register, each is defined by `vector`, which lists the lanes, or on a target with lanes by a
// `bitcast` of the words that hold its narrow ones.
#include "legalize/legalizer.h"
#include "support/error.h"

namespace cg {

ValueId Legalizer::lane(ValueId vector, u32 index) {
  if (!typeOf(vector).isVector()) return vector;
  if (subtarget().hasVectorRegisters) return readLane(vector, index);
  if (opOf(vector) == Op::Bitcast)
    return regroupedLane(function().resolve(definition(vector).input(0)), typeOf(vector), index);
  if (opOf(vector) != Op::Vector)
    fail("'{}' is not supported on {}", target().nameOf(opOf(vector)), typeOf(vector).name());
  return function().resolve(definition(vector).input(index));
}

ValueId Legalizer::vectorOf(Type type, std::span<const ValueId> lanes) {
  if (!type.isVector()) return lanes.front();
  if (subtarget().hasVectorRegisters && subtarget().isLegal(type)) return gather(type, lanes);
  Instr* instr = function().create(Op::Vector, 1, lanes.size());
  for (u32 i = 0; i < lanes.size(); ++i) instr->use(i) = Operand::of(lanes[i]);
  function().define(*instr, 0, function().newValue(type));
  return insert(instr).result();
}

void Legalizer::scalarizeLaneWise(Instr& instr) {
  const Type type = instr.defCount == 1 ? typeOf(instr.result()) : Type();
  if (!type.isVector() || !isGeneric(instr.op) || (target().traits(instr.op) & (kReads | kWrites)))
    fail("'{}' is not supported on vectors", target().nameOf(instr.op));
  const std::span<Operand> uses = function().arena.copy<Operand>(instr.uses());
  Values lanes = newValues();
  for (u32 i = 0; i < type.lanes(); ++i) {
    for (u32 k = 0; k < uses.size(); ++k) {
      if (uses[k].isValue()) uses[k] = Operand::of(lane(instr.input(k), i));
    }
    if (target().hasLanes) builtFlags_ = instr.flags;
    lanes.push_back(build(instr.op, type.element(), uses));
  }
  replace(vectorOf(type, lanes));
}

bool Legalizer::livesInWords(Type type) const {
  return target().hasLanes && type.isVector() && type.bits() < 32 && type.totalBits() % 32 == 0;
}

/// One lane of the same bits as another type. It gathers the pieces of the old lanes that it overlaps.
ValueId Legalizer::regroupedLane(ValueId source, Type type, u32 index) {
  const Type from = typeOf(source);
  const u32 oldCount = std::max(from.lanes(), 1U);
  const bool reversed = function().module->bigEndian;
  const i64 start = i64{reversed ? std::max(type.lanes(), 1U) - 1 - index : index} * type.bits();
  ValueId gathered;
  for (i64 k = start / from.bits(); k < oldCount && k * from.bits() < start + type.bits(); ++k) {
    const i64 distance = k * from.bits() - start;
    ValueId piece = unary(Op::Bitcast, Type::integer(from.bits()), lane(source, reversed ? oldCount - 1 - k : k));
    piece = unary(Op::ZExt, Type::integer(type.bits()), distance < 0 ? binary(Op::LShr, piece, -distance) : piece);
    if (distance > 0) piece = binary(Op::Shl, piece, distance);
    gathered = gathered ? binary(Op::Or, gathered, piece) : piece;
  }
  return unary(Op::Bitcast, type.element(), gathered);
}

/// The same bits as another vector or a scalar.
ValueId Legalizer::regroup(ValueId source, Type type) {
  if (typeOf(source).isVector() && opOf(source) == Op::Bitcast)
    source = function().resolve(definition(source).input(0));
  if (typeOf(source) == type) return source;
  if (livesInWords(type)) {
    Instr* wrapper = function().create(Op::Bitcast, {{}}, {Operand::of(regroup(source, wordsFor(type)))});
    function().define(*wrapper, 0, function().newValue(type));
    return insert(wrapper).result();
  }
  Values lanes = newValues();
  for (u32 i = 0; i < std::max(type.lanes(), 1U); ++i) lanes.push_back(regroupedLane(source, type, i));
  return vectorOf(type, lanes);
}

bool Legalizer::packLanes(Instr& instr) {
  const i64 code = target().hasLanes && instr.defCount == 1 ? ask(target().coalesce, instr, 0) : 0;
  if (code == 0) return false;
  const Type type = typeOf(instr.result());
  const Type words = wordsFor(type);
  std::array<ValueId, 3> inputs;
  for (u32 k = 0; k < inputs.size(); ++k) inputs[k] = k < instr.useCount ? regroup(instr.input(k), words) : inputs[0];
  Values results = newValues();
  for (u32 i = 0; i < std::max(words.lanes(), 1U); ++i) {
    const auto word = [&](u32 k) { return Operand::of(lane(inputs[k], i)); };
    results.push_back(build(Op::Packed, words.element(), {operand(code), word(0), word(1), word(2)}));
  }
  return replace(regroup(vectorOf(words, results), type));
}

/// Shuffles 16-bit lanes a word at a time. Two that stay together need no operation.
bool Legalizer::shuffleHalves(Instr& instr) {
  const Type type = typeOf(instr.result());
  const u32 count = typeOf(instr.input(0)).lanes();
  const Type words = wordsFor(typeOf(instr.input(0)));
  const TwoValues inputs = {regroup(instr.input(0), words), regroup(instr.input(1), words)};
  const auto sourcesOf = [&](u32 word) {
    return std::pair<u32, u32>(std::max(instr.attribute(2 + 2 * word), 0), std::max(instr.attribute(3 + 2 * word), 0));
  };
  const auto wordWith = [&](u32 source) { return lane(inputs[source / count], source % count / 2); };
  const auto half = [&](u32 source) {
    return source % 2 == 0 ? binary(Op::And, wordWith(source), 0xFFFF) : binary(Op::LShr, wordWith(source), 16);
  };
  Values results = newValues();
  for (u32 i = 0; i < type.lanes() / 2; ++i) {
    const auto [low, high] = sourcesOf(i);
    if (low % 2 == 0 && high == low + 1) {
      results.push_back(wordWith(low));
    } else if (i > 0 && sourcesOf(i - 1) == sourcesOf(i)) {
      results.push_back(results.back());
    } else {
      const ValueId lower = half(low);
      results.push_back(binary(Op::Or, lower, binary(Op::Shl, high == low ? lower : half(high), 16)));
    }
  }
  return replace(regroup(vectorOf(wordsFor(type), results), type));
}

/// Lanes that are not whole bytes are packed, so those go through one integer.
void Legalizer::scalarizeMemory(Instr& instr) {
  const bool loads = instr.op == Op::Load;
  const Type type = typeOf(loads ? instr.result() : instr.input(0));
  const MemoryPlace place = placeOf(instr, loads ? 0 : 1);
  const bool isPacked = type.bits() % 8 != 0;
  if (isPacked && type.totalBits() > Type::kMaxBits) fail("{} is too long for a vector of packed lanes", type.name());
  // Where accesses are merged later, narrow lanes go a word at a time.
  const Type whole = livesInWords(type) ? wordsFor(type) : isPacked ? Type::integer(type.totalBits()) : type;
  const Type element = whole.element();
  const u32 count = std::max(whole.lanes(), 1U);
  if (!loads) {
    const ValueId stored = whole != type ? regroup(instr.input(0), whole) : instr.input(0);
    for (u32 i = 0; i < count; ++i) store(lane(stored, i), place, i64{i} * element.bytes());
    remove();
    return;
  }
  Values lanes = newValues();
  for (u32 i = 0; i < count; ++i) lanes.push_back(load(element, place, i64{i} * element.bytes()));
  replace(whole != type ? regroup(vectorOf(whole, lanes), type) : vectorOf(type, lanes));
}

/// Returns false for the instructions that break their operands into parts themselves.
bool Legalizer::scalarize(Instr& instr) {
  const Type type = instr.defCount > 0 ? typeOf(instr.result()) : Type();
  const auto isLane = [&](ValueId index, u32 which) {
    const Type indexType = typeOf(index);
    return zeroExtend(which, indexType.bits()) == which ? compare(IntPredicate::Eq, index, number(indexType, which))
                                                        : number(kBool, 0);
  };
  Values lanes = newValues();
  switch (instr.op) {
    case Op::Call:
    case Op::Return:
    case Op::VaArg:
    case Op::InlineAsm:
    case Op::AsmGoto: return false;
    case Op::Vector: return true;
    case Op::Load:
    case Op::Store: scalarizeMemory(instr); return true;
    case Op::Bitcast: return replace(regroup(instr.input(0), type));
    case Op::Extract: {
      const u32 count = typeOf(instr.input(0)).lanes();
      if (const ValueId index = instr.input(1); kindOf(index) == Value::Kind::Number) {
        return replace(lane(instr.input(0), std::min<u64>(zeroExtend(bits(index), typeOf(index).bits()), count - 1)));
      }
      ValueId found = lane(instr.input(0), 0);
      for (u32 i = 1; i < count; ++i) found = choose(isLane(instr.input(1), i), lane(instr.input(0), i), found);
      return replace(found);
    }
    case Op::Insert:
      for (u32 i = 0; i < type.lanes(); ++i)
        lanes.push_back(choose(isLane(instr.input(2), i), instr.input(1), lane(instr.input(0), i)));
      return replace(vectorOf(type, lanes));
    case Op::Shuffle:
      if (type.bits() == 16 && livesInWords(type) && livesInWords(typeOf(instr.input(0)))) return shuffleHalves(instr);
      for (u32 i = 0, count = typeOf(instr.input(0)).lanes(); i < type.lanes(); ++i) {
        const u32 source = std::max(instr.attribute(2 + i), 0);
        lanes.push_back(lane(instr.input(source / count), source % count));
      }
      return replace(vectorOf(type, lanes));
    case Op::Reduce:
    case Op::ReduceOrdered: {
      const ValueId vector = instr.uses().back().value();
      const bool hasStart = instr.op == Op::ReduceOrdered;
      ValueId total = hasStart ? instr.input(1) : lane(vector, 0);
      for (u32 i = hasStart ? 0 : 1; i < typeOf(vector).lanes(); ++i)
        total = binary(static_cast<Op>(instr.attribute(0)), total, lane(vector, i));
      return replace(total);
    }
    default:
      if (!packLanes(instr)) scalarizeLaneWise(instr);
      return true;
  }
}

}  // namespace cg
