// Runs the legalize rules, and lowers what rules cannot express: anything with a list of operands, or with a loop.
//
// Blocks are visited in reverse postorder, so an operand has been rewritten before its user, and whatever a rule
// builds is legalised at once. A value of an illegal type ends up wrapped around legal parts: see prelude.cgd.
#pragma once

#include "target/rewriter.h"

namespace cg {

class ArgumentPlacer;

/// How a value breaks into parts: into the legal types, or into those that a convention can place.
struct Partition {
  std::span<const Placement> placements;  ///< Empty for the legal types.
  Argument::Extension extension = Argument::Extension::None;

  const Placement* find(Type type) const {
    const auto found = std::ranges::find(placements, type, &Placement::type);
    return found == placements.end() ? nullptr : &*found;
  }
};

/// The 32-bit words that a vector of narrower lanes fills.
inline Type wordsFor(Type type) {
  const u32 count = (type.totalBits() + 31) / 32;
  return count == 1 ? Type::integer(32) : Type::vector(Type::integer(32), count);
}

/// Where a memory operation goes and how.
struct MemoryPlace {
  ValueId address;
  Access access;
  u8 flags = 0;
};

class Legalizer final : public Rewriter {
 public:
  explicit Legalizer(Function& function);
  void run();

 private:
  using Values = Scratch<ValueId>;

  // legalizer.cpp
  void built(Instr& instr) override { visit(instr, true); }
  void visit(Instr& instr, bool isNew);
  void visitFrom(Instr* first);
  void lower(Instr& instr);
  void splitPhis(Block& block);
  void completePhis();
  Values newValues() const { return Values(function().arena); }
  ValueId unary(Op op, Type type, ValueId input) { return build(op, type, {Operand::of(input)}); }
  ValueId binary(Op op, ValueId left, ValueId right) {
    return build(op, typeOf(left), {Operand::of(left), Operand::of(right)});
  }
  ValueId binary(Op op, ValueId left, i64 right) { return binary(op, left, number(typeOf(left), right)); }
  ValueId compare(IntPredicate predicate, ValueId left, ValueId right) {
    return build(Op::ICmp, kBool, {Operand::small(static_cast<i32>(predicate)), Operand::of(left), Operand::of(right)});
  }
  ValueId choose(ValueId condition, ValueId first, ValueId second) {
    return build(Op::Select, typeOf(first), {Operand::of(condition), Operand::of(first), Operand::of(second)});
  }

  // parts.cpp
  /// The type that a value becomes on its way to parts, or none if it is one. A vector gives its lanes' type,
  /// and a wide integer that of its halves.
  Type stepTowardsParts(Type type, const Partition& partition) const;
  void appendPartTypes(Type type, const Partition& partition, Scratch<Type>& types) const;
  void appendParts(ValueId value, const Partition& partition, Values& parts);
  /// Takes its parts from the front of `parts`.
  ValueId assemble(Type type, const Partition& partition, std::span<const ValueId>& parts);
  Type stepTowardsRegisters(Type vector) const;
  /// Between a value and its one part.
  ValueId repack(ValueId value, Type type);
  /// Between scalars of any kind and width, keeping the low bits.
  ValueId reinterpret(ValueId value, Type type);

  // vectors.cpp
  bool scalarize(Instr& instr);
  ValueId lane(ValueId vector, u32 index);
  ValueId vectorOf(Type type, std::span<const ValueId> lanes);
  void scalarizeLaneWise(Instr& instr);
  bool packLanes(Instr& instr);
  void scalarizeMemory(Instr& instr);
  bool shuffleHalves(Instr& instr);
  bool livesInWords(Type type) const;
  ValueId regroupedLane(ValueId source, Type type, u32 index);
  ValueId regroup(ValueId source, Type type);

  // vector_registers.cpp
  /// Returns false for what has to be done lane by lane.
  bool fitVectors(Instr& instr);
  /// Whether the target has an instruction for it.
  bool offers(Op op, Type type, Operands uses, u32 resultCount = 1);
  /// The legal type that halving or doubling the lanes leads to, if any.
  Type registerFor(Type type) const;
  bool isLong(Type type) const { return registerFor(type) && registerFor(type).lanes() < type.lanes(); }
  bool isShort(Type type) const { return type.lanes() > 1 && registerFor(type).lanes() > type.lanes(); }
  bool hasHalves(Type type) const {
    return isLong(type) || (type.isVector() && type.lanes() % 2 == 0 && subtarget().isLegal(type.half()));
  }
  /// The legal type with as many lanes of the next wider integers, if any.
  Type promoted(Type type) const;
  bool isWrapped(ValueId vector, Op wrapper) const {
    return opOf(vector) == wrapper && !subtarget().isLegal(typeOf(vector));
  }
  ValueId inputOf(ValueId value, u32 index) const { return function().resolve(definition(value).input(index)); }
  ValueId halfOf(ValueId value, u32 index) { return unary(index ? Op::High : Op::Low, typeOf(value).half(), value); }
  ValueId join(Type type, ValueId low, ValueId high) {
    return build(Op::Pair, type, {Operand::of(low), Operand::of(high)});
  }
  /// A vector with more lanes, which starts with this one's.
  ValueId lengthen(ValueId vector, u32 lanes);
  ValueId shorten(ValueId vector, u32 lanes);
  bool isMask(ValueId vector, u32 depth = 0) const;
  bool fitIntrinsic(Instr& instr);
  bool fitHalf(Instr& instr);
  bool fitPair(Instr& instr);
  bool fitResize(Instr& instr);
  bool fitBitcast(Instr& instr);
  bool fitMemory(Instr& instr);
  bool fitReduction(Instr& instr);
  bool fitLaneWise(Instr& instr);
  bool halveLaneWise(Instr& instr);
  bool promoteLaneWise(Instr& instr);
  bool fitConversion(Instr& instr);
  bool fitComparison(Instr& instr);
  bool fitSelect(Instr& instr);

  // vector_lanes.cpp
  /// The legal scalar type in which a lane gets to and from a register.
  Type carrierOf(Type vector) const;
  /// The scalar that was put in a lane, if that is plain to see.
  ValueId knownLane(ValueId vector, u32 index);
  /// The load that has just given a lane's scalar, if the vector can read that memory itself.
  const Instr* repeatableLoad(ValueId carried, Type vector) const;
  ValueId loadInto(const Instr& source, Op op, Type type, Operands uses);
  ValueId readLane(ValueId vector, u32 index);
  ValueId writeLane(ValueId vector, ValueId scalar, u32 index);
  ValueId splat(Type type, ValueId scalar);
  ValueId constantVector(Type type, std::span<const ValueId> lanes);
  ValueId gather(Type type, std::span<const ValueId> lanes);

  // shuffles.cpp
  bool fitShuffle(Instr& instr);
  ValueId shuffle(Type type, TwoValues inputs, std::span<const i32> picks);
  ValueId shuffleInRegister(Type type, TwoValues inputs, std::span<const i32> picks);
  ValueId permute(ValueId first, ValueId second, std::span<const i32> picks);
  ValueId pickBytes(std::span<const ValueId> sources, std::span<const i32> picks);

  // calls.cpp
  void lowerEntry(Instr& entry);
  void lowerCall(Instr& call);
  void defineException(const Instr& call, const Convention& convention, Scratch<Operand>& results);
  void lowerReturn(Instr& exit);
  bool fitsInRegisters(std::span<const Argument> results, const Convention& convention) const;
  bool canBeTailCall(const Instr& call, const Signature& signature, const Convention& convention) const;
  /// Calls `visit(first argument, count, partition, location)` for each run of arguments that is placed together.
  template <class Visit>
  void placeArguments(std::span<const Argument> arguments, std::span<const Placement> placements,
                      ArgumentPlacer& placer, Visit&& visit) const;
  void passArguments(std::span<const Argument> arguments, std::span<const ValueId> values,
                     std::span<const Placement> placements, ArgumentPlacer& placer, SlotId stack,
                     Scratch<Operand>& registers);
  /// Adds a result to `registers` for each register that the arguments arrive in.
  void defineRegisters(std::span<const Argument> arguments, std::span<const Placement> placements,
                       ArgumentPlacer placer, Scratch<Operand>& registers);
  void receiveArguments(std::span<const Argument> arguments, std::span<const Placement> placements,
                        ArgumentPlacer& placer, std::span<const Operand>& registers, Values& values);
  ValueId homeRegisters(std::span<const Operand> registers, size_t fromEnd);
  Instr& insertWith(Op op, std::span<const Operand> defs, std::span<const Operand> uses);
  ValueId returnAddress();

  // kernels.cpp
  void lowerKernelEntry(Instr& entry);
  void passInputs(ValueId callee, Scratch<Operand>& registers);

  // inline_asm.cpp
  void lowerInlineAsm(Instr& statement);

  // memory.cpp
  MemoryPlace placeOf(const Instr& instr, u32 addressIndex) const {
    return {instr.input(addressIndex), instr.access, instr.flags};
  }
  MemoryPlace stackPlace(SlotId slot) const;
  MemoryPlace pointerPlace(ValueId address) const { return {address, {static_cast<u8>(floorLog2(pointer().bytes()))}}; }
  MemoryPlace offsetPlace(MemoryPlace place, i64 offset);
  void useAccess(const MemoryPlace& place) { Rewriter::useAccess(place.access, place.flags); }
  Reference constantAddress(ValueId address) const;
  const Symbol* constantContents(const Reference& address, u64 size) const;
  /// Raises the alignment that a memory operation states to what its addresses are known to have.
  void improveAlignment(Instr& instr);
  u64 alignmentOf(ValueId address, u64 size);
  bool lowerMemoryComparison(Instr& call);
  ValueId load(Type type, const MemoryPlace& place, i64 offset);
  void store(ValueId value, const MemoryPlace& place, i64 offset);
  void copyMemory(const MemoryPlace& to, const MemoryPlace& from, i64 bytes);
  Type accessType(i64 remaining, i64 widest) const;
  void lowerInlineCopy(Instr& copy);
  void lowerInlineFill(Instr& fill);
  void lowerVaArg(Instr& instr);
  void realignSlots();
  void realignStack();
  void lowerDynamicAlloca(Instr& instr);
  SlotId sharedSlot(SlotId& slot, Slot::Kind kind) const;

  // loops.cpp
  /// Replaces the root by a loop that carries some values. `step` updates them and returns whether to go round again.
  template <class Step>
  void buildLoop(std::span<ValueId> carried, float repeats, Step&& step);
  void lowerExchangeLoop(Instr& instr);
  ValueId updated(AtomicKind kind, ValueId old, ValueId operand);
  void lowerNarrowExchange(Instr& instr);
  void lowerBlockLoop(Instr& instr);
  void lowerLongDivide(Instr& instr);

  /// A phi of an illegal type, and the first of the phis for its parts. They get their operands last.
  struct SplitPhi {
    Instr* whole;
    Instr* firstPart;
  };

  bool hasVectors_ = false;
  bool overwritesArguments_ = false;  ///< A `musttail` call may put its own on the stack in their place.
  Scratch<SplitPhi> splitPhis_;
  Scratch<Instr*> dynamicAllocas_;  ///< They wait until the size of the outgoing arguments is known.
  const Convention* convention_ = nullptr;
  SlotId incoming_, outgoing_, frameBase_;
  ValueId resultAddress_;  ///< Where results go that do not fit in registers.
  ValueId variadicArguments_;
  ValueId returnAddress_;
};

}  // namespace cg
