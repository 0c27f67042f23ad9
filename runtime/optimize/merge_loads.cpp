// A number that is put together from neighbouring bytes is loaded whole, and its bytes are swapped if need be.
#include "optimize/optimize.h"
#include "optimize/probe.h"

namespace cg {
namespace {

class LoadMerger final : Rewriter {
 public:
  explicit LoadMerger(Function& function) : Rewriter(Stage::Combine), bytes_(function.arena), others_(function.arena) {
    start(function);
  }

  /// Goes backwards, so as to meet the whole of a number before its parts.
  void visit(Block& block) {
    for (Instr* instr = block.last; instr; instr = instr->previous) {
      if ((instr->op != Op::Or && instr->op != Op::Add) || !typeOf(instr->result()).isInteger() ||
          typeOf(instr->result()).bits() > 64 || function()[instr->result()].uses == 0)
        continue;
      bytes_.clear();
      others_.clear();
      // A sum is the same as an `or` only if its parts have no bit in common.
      if (gather(*instr) && (instr->op == Op::Or || others_.empty()) && bytes_.size() > 1 &&
          std::has_single_bit(bytes_.size()))
        merge(*instr);
    }
  }

 private:
  static constexpr size_t kMostParts = 12;
  static constexpr u32 kFarthestLoad = 64;

  struct Byte {
    Instr* load;
    ValueId base;
    i64 offset, shift;
  };

  Instr* soleUse(ValueId value, Op op) const {
    value = function().resolve(value);
    if (opOf(value) != op || !hasOneUse(value)) return nullptr;
    prepare(definition(value));
    return &definition(value);
  }

  bool addByte(ValueId part) {
    const Instr* shift = soleUse(part, Op::Shl);
    if (shift && kindOf(shift->input(1)) != Value::Kind::Number) return false;
    const Instr* extension = soleUse(shift ? shift->input(0) : part, Op::ZExt);
    Instr* load = extension ? soleUse(extension->input(0), Op::Load) : nullptr;
    if (!load || typeOf(load->result()) != Type::integer(8) || load->has(kVolatile)) return false;
    Byte byte = {load, load->input(0), 0, shift ? bits(shift->input(1)) : 0};
    if (const Value address = function()[byte.base]; address.kind == Value::Kind::Slot) {
      byte.base = function().address(SlotId(address.base()), address.type);
      byte.offset = address.offset();
    } else if (address.op == Op::Add && kindOf(address.definition->input(1)) == Value::Kind::Number) {
      byte.base = function().resolve(address.definition->input(0));
      byte.offset = bits(address.definition->input(1));
    }
    bytes_.push_back(byte);
    return true;
  }

  bool gather(const Instr& join, u32 depth = 0) {
    return depth < kMostParts && std::ranges::all_of(
                                     join.uses(),
                                     [&](const Operand& use) {
                                       if (const Instr* inner = soleUse(use.value(), Op::Or))
                                         return gather(*inner, depth + 1);
                                       if (!addByte(use.value())) others_.push_back(function().resolve(use.value()));
                                       return bytes_.size() + others_.size() <= kMostParts;
                                     });
  }

  /// Null unless they are all in the block, with nothing between them that could change memory.
  Instr* lastLoad(const Instr& join) const {
    Instr* last = nullptr;
    size_t left = bytes_.size();
    Instr* instr = join.previous;
    for (u32 steps = 0; instr && left > 0 && steps < kFarthestLoad; ++steps, instr = instr->previous) {
      if (last && (target().traits(instr->op) & (kWrites | kEffect))) return nullptr;
      if (!std::ranges::contains(bytes_, instr, &Byte::load)) continue;
      if (left-- == bytes_.size()) last = instr;
    }
    return left == 0 ? last : nullptr;
  }

  void merge(Instr& join) {
    std::ranges::sort(bytes_, {}, &Byte::offset);
    const Byte& first = bytes_.front();
    const i64 stride = bytes_[1].shift > first.shift ? 8 : -8;
    for (i64 i = 0; const Byte& byte : bytes_) {
      if (byte.base != first.base || static_cast<u64>(byte.offset) - first.offset != static_cast<u64>(i) ||
          byte.shift != first.shift + stride * i)
        return;
      ++i;
    }
    const bool swaps = (stride > 0) == function().module->bigEndian;
    Instr* last = lastLoad(join);
    Probe probe(function());
    if (!last || !probe.isLegal(Op::Load) || (swaps && !probe.isLegal(Op::BSwap))) return;

    const Type type = typeOf(join.result());
    const Type loaded = Type::integer(8 * bytes_.size());
    moveTo(*last);
    useAccess(first.load->access, 0);
    const ValueId address =
        build(Op::Add, pointer(), {Operand::of(first.base), Operand::of(number(pointer(), first.offset))});
    ValueId value = build(Op::Load, loaded, {Operand::of(address)});
    moveTo(join);
    if (swaps) value = build(Op::BSwap, loaded, {Operand::of(value)});
    value = build(Op::ZExt, type, {Operand::of(value)});
    value = build(Op::Shl, type,
                  {Operand::of(value), Operand::of(number(type, std::min(first.shift, bytes_.back().shift)))});
    for (const ValueId other : others_) value = build(Op::Or, type, {Operand::of(value), Operand::of(other)});
    // No part of it is to be merged again.
    for (const Byte& byte : bytes_) ++function()[byte.load->result()].uses;
    function().replace(join.result(), value);
  }

  void built(Instr& instr) override { apply(target().combine, instr); }

  Scratch<Byte> bytes_;
  Scratch<ValueId> others_;
};

}  // namespace

void mergeLoads(Function& function) {
  if (function.subtarget->target.isVerified || !function.isCombined) return;
  LoadMerger merger(function);
  for (Block* block : function.blocks) merger.visit(*block);
}

}  // namespace cg
