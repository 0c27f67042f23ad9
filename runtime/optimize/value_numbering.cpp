#include "optimize/optimize.h"
#include "target/rewriter.h"

namespace cg {
namespace {

class ValueNumbering final : public Rewriter {
 public:
  explicit ValueNumbering(Function& function)
      : Rewriter(Stage::Legalize),
        // With lanes, what is still costly after legalisation is one instruction that cannot trap.
        harmless_(kCommutative | (function.subtarget->target.hasLanes ? kCostly : 0)),
        tableBits_(std::bit_width(function.values.size() / 2 + 16)),
        table_(function.arena.array<Instr*>(size_t{1} << tableBits_)),
        halves_(function.arena.array<Instr*>(function.keepsVectors ? function.values.size() : 0)) {
    start(function);
  }

  void visit(Instr& instr) {
    prepare(instr);
    if (instr.defCount == 0 || instr.op == Op::Phi || (target().traits(instr.op) & ~harmless_) != kPure) return;
    // Comparisons are made again where they are used, so there is nothing to share.
    if ((typeOf(instr.result()) == kBool && !target().hasLanes) || isNeedlessExtension(instr)) return;
    Block* place = target().isVerified ? instr.block : coldestPlace(instr);
    if (!halves_.empty() && sharesSplit(instr, place)) return;
    // One entry per bucket: a miss only costs an instruction, and the latest is the likeliest to dominate.
    Instr*& earlier = table_[hashToBits(hash(instr), tableBits_)];
    if (earlier && computesSame(*earlier, instr) && canStandIn(*earlier, instr)) {
      earlier->flags &= instr.flags;
      for (u32 i = 0; i < instr.defCount; ++i) function().replace(instr.def(i).value(), earlier->def(i).value());
      return discard(instr);
    }
    earlier = &instr;
    hoist(instr, place);
  }

 private:
  /// Taking both halves of a vector at once lets them stay where they are. Returns whether it has dealt with `instr`.
  bool sharesSplit(Instr& instr, Block* place) {
    if ((instr.op != Op::Low && instr.op != Op::High) || !typeOf(instr.result()).isVector() ||
        instr.input(0).index >= halves_.size())
      return false;
    const auto indexOf = [](const Instr& half) { return half.op == Op::High ? 1 : 0; };
    Instr*& earlier = halves_[instr.input(0).index];
    if (!earlier || !earlier->block->dominates(instr.block)) {
      earlier = &instr;
      hoist(instr, place);
      return true;
    }
    if (earlier->op != instr.op && earlier->op != Op::Split) {
      moveTo(*earlier);
      const TwoValues halves = buildTwo(Op::Split, typeOf(instr.result()), {instr.use(0)});
      replace(halves.at(indexOf(*earlier)));
      earlier = &definition(halves[0]);
    }
    moveTo(instr);
    return replace(earlier->def(earlier->op == Op::Split ? indexOf(instr) : 0).value());
  }

  static void hoist(Instr& instr, Block* place) {
    if (place == instr.block) return;
    erase(instr);
    place->insert(place->last, &instr);
  }

  /// The bits of a phi are known only now that it has its operands.
  bool isNeedlessExtension(Instr& instr) {
    if (instr.op != Op::And && instr.op != Op::SExtFrom) return false;
    const ValueId input = instr.input(0);
    if (opOf(input) != Op::Phi && opOf(input) != Op::Select) return false;
    const bool needless = instr.op == Op::SExtFrom ? signBits(input) > typeOf(input).bits() - instr.attribute(1)
                                                   : kindOf(instr.input(1)) == Value::Kind::Number &&
                                                         (knownZeros(input) | bits(instr.input(1))) == -1;
    moveTo(instr);
    return needless && replace(input);
  }

  /// A verifier may have learnt a bound on the operands since an earlier block, which the old result would not have.
  /// An extension is the exception, as it is the result that comparisons test.
  bool canStandIn(const Instr& earlier, const Instr& instr) const {
    const bool isConversion = instr.op == Op::And || instr.op == Op::ZExt || instr.op == Op::SExtFrom ||
                              instr.op == Op::Trunc || instr.op == Op::AnyExt || instr.op == Op::AddressSpaceCast ||
                              !isGeneric(instr.op);
    return earlier.block == instr.block ||
           (earlier.block->dominates(instr.block) && (isConversion || !target().isVerified));
  }

  Block* coldestPlace(const Instr& instr) const {
    Block* place = instr.block;
    for (const Loop* loop = place->loop; loop; loop = place->loop) {
      Block* outside = loop->header->dominator;
      const auto isAvailable = [&](const Operand& use) {
        if (!use.isValue() || function()[use.value()].isConstant()) return true;
        const Instr& source = definition(use.value());
        return source.block->dominates(outside) && &source != outside->last;
      };
      if (outside->frequency * 2 > place->frequency || !std::ranges::all_of(instr.uses(), isAvailable)) break;
      place = outside;
    }
    return place;
  }

  static u64 hash(const Instr& instr) {
    u64 key = static_cast<u64>(instr.op);
    for (const Operand& use : instr.uses()) key = key * 1000003 + use.payload;
    return key;
  }

  bool computesSame(const Instr& a, const Instr& b) const {
    const auto same = [](const Operand& x, const Operand& y) { return x.kind == y.kind && x.payload == y.payload; };
    return a.op == b.op && typeOf(a.result()) == typeOf(b.result()) && std::ranges::equal(a.uses(), b.uses(), same);
  }

  Traits harmless_;
  u32 tableBits_;
  std::span<Instr*> table_;
  std::span<Instr*> halves_;  ///< By vector: the latest instruction to take a half of it.
};

}  // namespace

void numberValues(Function& function) {
  ValueNumbering numbering(function);
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) numbering.visit(instr);
  }
}

}  // namespace cg
