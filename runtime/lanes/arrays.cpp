#include "ir/ssa_builder.h"
#include "lanes/lanes.h"
#include "target/rewriter.h"

namespace cg {
namespace {

constexpr u64 kWordBytes = 4;
constexpr u64 kMostWords = 16;  ///< In one array.
constexpr u64 kMostWordsInAll = 32;

class ArrayPromoter final : Rewriter {
 public:
  explicit ArrayPromoter(Function& function)
      : Rewriter(Stage::Legalize),
        slotOf_(function.arena.array<SlotId>(function.values.size())),
        arrays_(function.arena.array<Array>(function.slots.size())),
        words_(function.arena) {
    start(function);
    word_ = subtarget().widened(8 * kWordBytes);
  }

  void run() {
    findCandidates();
    for (u32 i = 0; Array& array : arrays_) {
      const Slot& slot = function().slots[SlotId(i++)];
      const u64 count = slot.size / kWordBytes;
      if (array.escapes || slot.kind != Slot::Kind::Local || slot.size % kWordBytes != 0 || count > kMostWords ||
          words_.size() + count > kMostWordsInAll)
        continue;
      array = {false, static_cast<u32>(words_.size()), static_cast<u32>(count)};
      words_.resize(words_.size() + count);
    }
    if (words_.empty()) return;

    // An address becomes its offset in the array.
    for (u32 i = 0; i < slotOf_.size(); ++i) {
      const Value address = function()[ValueId(i)];
      if (address.kind == Value::Kind::Slot && arrays_[address.base()].count > 0)
        function().replace(ValueId(i), number(address.type, address.offset()));
    }
    for (Word& word : words_) write(word, function().blocks[0], number(word_, 0));
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) promote(instr);
    }
    SsaBuilder builder(function());
    for (const Word& word : words_)
      builder.build({word.writes.begin(), word.writes.end()}, {word.reads.begin(), word.reads.end()});
  }

 private:
  struct Array {
    bool escapes = false;
    u32 first = 0, count = 0;
  };
  struct Word {
    ArenaList<SsaBuilder::InBlock> writes, reads;
    SsaBuilder::InBlock current{};
  };

  static u32 addressIndex(const Instr& instr) { return instr.op == Op::Store ? 1 : 0; }
  Type accessedType(const Instr& instr) const {
    return typeOf(instr.op == Op::Store ? instr.input(0) : instr.result());
  }

  void findCandidates() {
    for (u32 i = 0; i < slotOf_.size(); ++i) {
      if (kindOf(ValueId(i)) == Value::Kind::Slot) slotOf_[i] = SlotId(function()[ValueId(i)].base());
    }
    const auto visit = [&](Instr& instr) {
      function().resolveUses(instr);
      const bool isAccess = (instr.op == Op::Load || instr.op == Op::Store) && !instr.has(kVolatile) &&
                            instr.access.alignment() >= kWordBytes && accessedType(instr).bytes() == kWordBytes;
      for (u32 i = 0; i < instr.useCount; ++i) {
        const SlotId slot = instr.use(i).isValue() ? slotOf_[instr.use(i).payload] : SlotId();
        if (!slot || (isAccess && i == addressIndex(instr))) continue;
        if (instr.op == Op::Add && !slotOf_[instr.input(1 - i).index]) {
          slotOf_[instr.result().index] = slot;
        } else {
          arrays_[slot.index].escapes = true;
        }
      }
    };
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) visit(instr);
    }
    for (Block* block : function().blocks) {
      for (Instr& phi : block->phis()) visit(phi);
    }
  }

  void write(Word& word, Block* block, ValueId value) {
    word.writes.push(function().arena, word.current = {block, value});
  }
  ValueId read(Word& word, Block* block) {
    if (word.current.block != block)
      word.reads.push(function().arena, word.current = {block, function().newValue(word_)});
    return word.current.value;
  }

  void promote(Instr& instr) {
    if (instr.op != Op::Load && instr.op != Op::Store) return;
    const SlotId slot = slotOf_[instr.input(addressIndex(instr)).index];
    if (!slot || arrays_[slot.index].count == 0) return;
    const std::span<Word> words = std::span(words_).subspan(arrays_[slot.index].first, arrays_[slot.index].count);
    prepare(instr);
    moveTo(instr);
    const ValueId offset = instr.input(addressIndex(instr));
    const auto choose = [&](u64 index, ValueId chosen, const auto& otherwise) {
      if (kindOf(offset) == Value::Kind::Number)
        return static_cast<u64>(bits(offset)) == index * kWordBytes ? chosen : otherwise();
      const ValueId isIt = build(Op::ICmp, kBool,
                                 {operand(static_cast<i64>(IntPredicate::Eq)), Operand::of(offset),
                                  Operand::of(number(typeOf(offset), static_cast<i64>(index * kWordBytes)))});
      return build(Op::Select, word_, {Operand::of(isIt), Operand::of(chosen), Operand::of(otherwise())});
    };
    if (instr.op == Op::Load) {
      ValueId found = read(words[0], instr.block);
      for (u64 i = 1; i < words.size(); ++i) found = choose(i, read(words[i], instr.block), [&] { return found; });
      replace(build(Op::Bitcast, typeOf(instr.result()), {Operand::of(found)}));
      return;
    }
    const ValueId stored = build(Op::Bitcast, word_, {instr.use(0)});
    for (u64 i = 0; Word& word : words)
      write(word, instr.block, choose(i++, stored, [&] { return read(word, instr.block); }));
    remove();
  }

  std::span<SlotId> slotOf_;  ///< What each value is an address in.
  std::span<Array> arrays_;
  Scratch<Word> words_;
  Type word_;
};

}  // namespace

void promoteArrays(Function& function) {
  if (std::ranges::count(function.slots, Slot::Kind::Local, &Slot::kind) > 0) ArrayPromoter(function).run();
}

}  // namespace cg
