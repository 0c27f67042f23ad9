// Makes a shuffle out of the permutations that vector units have. A pick is a lane of the two inputs in a row, or is
// negative if any will do.
#include "legalize/legalizer.h"

namespace cg {
namespace {

/// A permutation with two results, and the lane of both inputs in a row that goes to lane `i` of result `which`.
struct Exchange {
  Op op;
  u32 (*source)(u32 i, u32 which, u32 count);
};

constexpr Exchange kExchanges[] = {
    {Op::Transpose, [](u32 i, u32 which, u32 count) { return (i & ~1U) + which + i % 2 * count; }},
    {Op::Interleave, [](u32 i, u32 which, u32 count) { return i / 2 + which * count / 2 + i % 2 * count; }},
    {Op::Deinterleave, [](u32 i, u32 which, u32) { return 2 * i + which; }},
};

bool isWanted(i32 pick) { return pick >= 0; }

}  // namespace

/// Gives nothing if no one instruction does it.
ValueId Legalizer::permute(ValueId first, ValueId second, std::span<const i32> picks) {
  const Type type = typeOf(first);
  const u32 count = type.lanes();
  const u32 wrap = first == second ? count : 2 * count;
  const auto follows = [&](const auto& source) {
    return std::ranges::all_of(std::views::iota(0U, count),
                               [&](u32 i) { return picks[i] < 0 || std::cmp_equal(picks[i], source(i) % wrap); });
  };
  const auto attempt = [&](Op op, Operands uses) { return offers(op, type, uses) ? build(op, type, uses) : ValueId(); };
  const Operand a = Operand::of(first);
  const Operand b = Operand::of(second);
  for (u32 start = 0; start < count; ++start) {
    if (!follows([&](u32 i) { return i + start; })) continue;
    return start == 0 ? first : attempt(Op::SlideLanes, {a, b, operand(start)});
  }
  for (u32 group = 2; group <= count; group *= 2) {
    if (follows([&](u32 i) { return i ^ (group - 1); }))
      return attempt(Op::ReverseLanes, {a, operand(i64{group} * type.bits())});
  }
  for (const auto [op, source] : kExchanges) {
    for (const u32 which : {0, 1}) {
      if (follows([&](u32 i) { return source(i, which, count); }) && offers(op, type, {a, b}, 2))
        return buildTwo(op, type, {a, b}).at(which);
    }
  }
  return {};
}

/// Looks the bytes up in the sources, two at a time. A pick counts through all the sources.
ValueId Legalizer::pickBytes(std::span<const ValueId> sources, std::span<const i32> picks) {
  const Type type = typeOf(sources[0]);
  const Type bytes = Type::vector(Type::integer(8), type.bytes());
  const Type table = bytes.withLanes(2 * type.bytes());
  if (!subtarget().isLegal(bytes) ||
      !offers(Op::PickBytes, bytes, {Operand::of(number(table, 0)), Operand::of(number(bytes, 0))}))
    return {};
  const u32 width = type.element().bytes();
  ValueId picked;
  for (u32 first = 0; first < sources.size(); first += 2) {
    ValueId searched = unary(Op::Bitcast, bytes, sources[first]);
    if (first + 1 < sources.size()) searched = join(table, searched, unary(Op::Bitcast, bytes, sources[first + 1]));
    Values indices = newValues();
    for (u32 i = 0; i < type.bytes(); ++i) {
      const i64 within = picks[i / width] - i64{first} * type.lanes();
      const bool isHere = within >= 0 && within < 2 * i64{type.lanes()};
      indices.push_back(number(bytes.element(), isHere ? within * width + i % width : -1));
    }
    const ValueId found = build(Op::PickBytes, bytes, {Operand::of(searched), Operand::of(gather(bytes, indices))});
    picked = picked ? binary(Op::Or, picked, found) : found;
  }
  return unary(Op::Bitcast, type, picked);
}

/// Cuts or pads the inputs to the type of the result. Gives nothing if the halves are better made one by one.
ValueId Legalizer::shuffleInRegister(Type type, TwoValues inputs, std::span<const i32> picks) {
  const u32 count = type.lanes();
  const u32 given = typeOf(inputs[0]).lanes();
  const auto pieceWith = [&](u32 pick) {
    ValueId piece = inputs.at(pick / given);
    for (u32 size = given / 2; size >= count; size /= 2) piece = halfOf(piece, pick / size % 2);
    return lengthen(piece, count);
  };
  const u32 pieceLanes = std::min(count, given);
  const i32 leader = *std::ranges::find_if(picks, isWanted);
  if (count > 1 && std::ranges::all_of(picks, [&](i32 pick) { return pick < 0 || pick == leader; })) {
    if (const ValueId scalar = knownLane(inputs.at(leader / given), leader % given)) return splat(type, scalar);
    const bool hasRegister = subtarget().isLegal(typeOf(inputs[0]));
    const Operands uses = {Operand::of(hasRegister ? inputs.at(leader / given) : pieceWith(leader)),
                           operand(leader % (hasRegister ? given : pieceLanes))};
    if (leader % pieceLanes != 0 || std::ranges::count(picks, leader) > 1 || picks[0] < 0) {
      if (offers(Op::SplatLane, type, uses)) return build(Op::SplatLane, type, uses);
    }
  }
  if (given < count && hasHalves(type)) return {};

  Scratch<u32> pieces(function().arena);
  const std::span<i32> local = function().arena.copy(picks);
  for (i32& pick : local) {
    if (pick < 0) continue;
    const u32 piece = pick / pieceLanes;
    if (!std::ranges::contains(pieces, piece)) pieces.push_back(piece);
    pick = static_cast<i32>((std::ranges::find(pieces, piece) - pieces.begin()) * count + pick % pieceLanes);
  }
  if (pieces.size() > 2 && hasHalves(type)) return {};
  Values sources = newValues();
  for (const u32 piece : pieces) sources.push_back(pieceWith(piece * pieceLanes));
  for (u32 turn = 0; sources.size() <= 2 && turn < 2; ++turn) {
    if (const ValueId made = permute(sources.front(), sources.back(), local)) return made;
    std::ranges::reverse(sources);
    for (i32& pick : local) pick ^= static_cast<i32>(sources.size() == 2 ? count : 0);
  }
  return hasHalves(type) ? ValueId() : pickBytes(sources, local);
}

ValueId Legalizer::shuffle(Type type, TwoValues inputs, std::span<const i32> picks) {
  const Type from = typeOf(inputs[0]);
  const bool isListed = opOf(inputs[0]) == Op::Vector && opOf(inputs[1]) == Op::Vector && !isLong(from);
  if (registerFor(type) && registerFor(from) && !isListed && std::ranges::any_of(picks, isWanted)) {
    if (isShort(type)) {
      const std::span<i32> padded = function().arena.array<i32>(registerFor(type).lanes());
      std::ranges::fill(std::ranges::copy(picks, padded.begin()).out, padded.end(), -1);
      return shorten(shuffle(registerFor(type), inputs, padded), type.lanes());
    }
    if (const ValueId made = subtarget().isLegal(type) ? shuffleInRegister(type, inputs, picks) : ValueId())
      return made;
    if (hasHalves(type)) {
      const ValueId low = shuffle(type.half(), inputs, picks.first(picks.size() / 2));
      const std::span<const i32> upper = picks.last(picks.size() / 2);
      return join(type, low, std::ranges::any_of(upper, isWanted) ? shuffle(type.half(), inputs, upper) : low);
    }
  }
  Values lanes = newValues();
  for (const i32 pick : picks)
    lanes.push_back(pick < 0 ? number(type.element(), 0) : lane(inputs.at(pick / from.lanes()), pick % from.lanes()));
  return vectorOf(type, lanes);
}

bool Legalizer::fitShuffle(Instr& instr) {
  const Type type = typeOf(instr.result());
  const TwoValues inputs = {instr.input(0), instr.input(1)};
  const auto given = static_cast<i32>(typeOf(inputs[0]).lanes());
  const std::span<i32> picks = function().arena.array<i32>(type.lanes());
  for (u32 i = 0; i < picks.size(); ++i)
    picks[i] = instr.attribute(2 + i) % (inputs[0] == inputs[1] ? given : 2 * given);
  if (registerFor(type) || !isWrapped(inputs[0], Op::Trunc)) return replace(shuffle(type, inputs, picks));
  // Lanes that no register holds move as the wider ones that stand for them.
  const Type wider = typeOf(inputOf(inputs[0], 0));
  const TwoValues extended = {inputOf(inputs[0], 0), unary(Op::AnyExt, wider, inputs[1])};
  return replace(unary(Op::Trunc, type, shuffle(wider.withLanes(type.lanes()), extended, picks)));
}

}  // namespace cg
