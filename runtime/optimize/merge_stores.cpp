// Two stores of constants side by side become one. A verifier also keeps track of a slot only if it is written whole.
#include "optimize/optimize.h"
#include "target/rewriter.h"

namespace cg {
namespace {

class StoreMerger final : Rewriter {
 public:
  explicit StoreMerger(Function& function) : Rewriter(Stage::Legalize), open_(function.arena) { start(function); }

  void visit(Block& block) {
    open_.clear();
    for (Instr& instr : block) {
      if (!(target().traits(instr.op) & (kReads | kWrites | kEffect))) continue;
      if ((instr.op != Op::Store && instr.op != Op::StoreTrunc) || instr.has(kVolatile)) {
        open_.clear();
        continue;
      }
      prepare(instr);
      Store store = describe(instr);
      std::erase_if(open_, [&](const Store& earlier) { return mayOverlap(earlier, store); });
      // What the fields of other objects mean to a verifier depends on the width of the access.
      if (kindOf(instr.input(0)) != Value::Kind::Number || !typeOf(instr.input(0)).isInteger() ||
          (target().isVerified && !store.slot))
        continue;
      while (absorbNeighbour(store)) {
      }
      if (open_.size() == kMostOpen) open_.erase(open_.begin());
      open_.push_back(store);
    }
  }

 private:
  static constexpr size_t kMostOpen = 8;

  /// Its address is a slot or a value, plus an offset.
  struct Store {
    Instr* instr;
    SlotId slot;
    ValueId base;
    i64 offset, bytes;

    bool hasSameBase(const Store& other) const { return slot == other.slot && base == other.base; }
  };

  Store describe(Instr& instr) const {
    const i64 bytes = instr.op == Op::Store ? typeOf(instr.input(0)).bytes() : instr.attribute(2) / 8;
    const ValueId address = instr.input(1);
    if (kindOf(address) == Value::Kind::Slot)
      return {&instr, SlotId(function()[address].base()), {}, function()[address].offset(), bytes};
    if (opOf(address) != Op::Add || kindOf(definition(address).input(1)) != Value::Kind::Number)
      return {&instr, {}, address, 0, bytes};
    const i64 offset = bits(definition(address).input(1));
    return offset == static_cast<i32>(offset) ? Store{&instr, {}, definition(address).input(0), offset, bytes}
                                              : Store{&instr, {}, address, 0, bytes};
  }

  static bool mayOverlap(const Store& a, const Store& b) {
    if (!a.hasSameBase(b)) return !a.slot || !b.slot;
    return a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
  }

  bool absorbNeighbour(Store& store) {
    const i64 bytes = 2 * store.bytes;
    if (bytes > subtarget().word.bytes()) return false;
    for (auto other = open_.begin(); other != open_.end(); ++other) {
      if (!other->hasSameBase(store) || other->bytes != store.bytes ||
          std::abs(other->offset - store.offset) != store.bytes)
        continue;
      const Store first = other->offset < store.offset ? *other : store;
      const Store second = other->offset < store.offset ? store : *other;
      const bool isAligned = store.slot ? function().slots[store.slot].alignment >= bytes && first.offset % bytes == 0
                                        : first.instr->access.alignment() >= static_cast<u64>(bytes);
      const bool bigEndian = function().module->bigEndian;
      const u64 low = zeroExtend(bits((bigEndian ? second : first).instr->input(0)), 8 * store.bytes);
      const i64 merged = signExtend(
          static_cast<u64>(bits((bigEndian ? first : second).instr->input(0))) << (8 * store.bytes) | low, 8 * bytes);
      if (!isAligned || (!target().isVerified && merged != static_cast<i16>(merged))) continue;

      const Type type = subtarget().widened(8 * bytes);
      const Operand value = Operand::of(number(type, static_cast<i64>(zeroExtend(merged, 8 * bytes))));
      const Operand address = first.instr->use(1);
      Instr* wide = type.bytes() == bytes ? function().create(Op::Store, {}, {value, address})
                                          : function().create(Op::StoreTrunc, {}, {value, address, operand(8 * bytes)});
      wide->access = {static_cast<u8>(std::max<u32>(first.instr->access.alignmentLog2, floorLog2(bytes))),
                      first.instr->access.addressSpace};
      moveTo(*store.instr);
      insert(wide);
      remove();
      discard(*other->instr);
      open_.erase(other);
      store = {wide, store.slot, store.base, first.offset, bytes};
      return true;
    }
    return false;
  }

  Scratch<Store> open_;  ///< Constant stores that nothing since could have read or overwritten.
};

}  // namespace

void mergeStores(Function& function) {
  StoreMerger merger(function);
  for (Block* block : function.blocks) merger.visit(*block);
}

}  // namespace cg
