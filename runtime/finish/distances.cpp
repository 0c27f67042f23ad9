// Branches are lengthened first, counting each literal as if it stood beside its user with a jump around it. So the
// pools, which are placed afterwards, cannot put a branch out of reach.
#include <utility>

#include "finish/expander.h"
#include "finish/finish.h"
#include "ir/printer.h"
#include "support/error.h"

namespace cg {
namespace {

/// No target needs more than this to jump over a pool, and to align it.
constexpr i64 kPoolOverhead = 12;
/// Lengthening some branches can put others out of reach. After this many rounds, those that are close go too.
constexpr u32 kExactRounds = 4;

class DistanceFitter final : Expander {
 public:
  explicit DistanceFitter(Function& function) : Expander(function), items_(function.arena), pool_(function.arena) {}

  void run() {
    if (finishIfShort()) return;
    measure();
    for (u32 round = 0; total_ > target().shortestBranch && lengthenBranches(round >= kExactRounds); ++round) measure();
    if (!function().literals.empty()) placePools();
  }

 private:
  /// An instruction, and its reference if that is relative to it.
  struct Item {
    Instr* instr;
    u32 bytes;
    bool isBarrier;  ///< Control never goes on to the next.
    Reference::Base base = Reference::Base::None;
    u32 index = 0;
    Operand* operand = nullptr;
    const OperandType* type = nullptr;

    bool usesLiteral() const { return base == Reference::Base::Literal; }
    bool usesLabel() const { return base == Reference::Base::Label; }
  };
  struct Entry {
    u32 literal;
    LabelId label;
  };

  Item describe(Instr& instr) const {
    if (isGeneric(instr.op)) return {&instr, bytesOf(instr), instr.op == Op::Data};
    const InstrInfo& info = target().info(instr.op);
    Item item{&instr, target().bytesOf(instr),
              (info.traits & (kJumps | kConditional)) == kJumps && !instr.isPredicated()};
    for (u32 i = 0; i < info.useCount; ++i) {
      if (!instr.use(i).isReference()) continue;
      item.type = target().typeOfUse(instr, i);
      if (!item.type->relative) continue;
      item.operand = &instr.use(i);
      item.base = reference(*item.operand).base;
      item.index = reference(*item.operand).index;
    }
    return item;
  }

  i64 worstBytes(const Item& item) const {
    return item.bytes + (item.usesLiteral() ? function().literals[item.index].bytes + kPoolOverhead : 0);
  }

  /// Most functions are so short that every branch reaches, and every literal can go at the end. Does that, if so.
  bool finishIfShort() {
    i64 bytes = kPoolOverhead;
    i64 reach = target().shortestBranch;
    for (const Literal& literal : function().literals) bytes += literal.bytes;
    const bool hasLiterals = !function().literals.empty();
    const auto isLiteral = [&](const Operand& use) {
      return use.isReference() && function().references[use.reference()].base == Reference::Base::Literal;
    };
    for (const Block* block : function().blocks) {
      for (Instr& instr : *block) {
        bytes += bytesOf(instr);
        if (hasLiterals && std::ranges::any_of(instr.uses(), isLiteral))
          reach = std::min(reach, items_.emplace_back(describe(instr)).type->maximum);
      }
      if (bytes > reach) return false;
    }
    for (const Item& item : items_) *item.operand = operand(Reference::to(labelFor(item.index)));
    flushAtEnd();
    return true;
  }

  u32 bytesOf(const Instr& instr) const {
    return !isGeneric(instr.op) ? target().bytesOf(instr) : instr.op == Op::Label ? 0 : instr.attribute(0);
  }

  void measure() {
    items_.clear();
    items_.reserve(function().values.size());
    total_ = 0;
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) {
        const Item& item = items_.emplace_back(describe(instr));
        total_ += worstBytes(item);
      }
    }
  }

  bool lengthenBranches(bool generously) {
    const std::span<i64> labelOffsets = function().arena.array<i64>(function().labelCount);
    i64 offset = 0;
    for (const Item& item : items_) {
      if (item.instr->op == Op::Label) labelOffsets[reference(item.instr->use(0)).index] = offset;
      offset += worstBytes(item);
    }
    Scratch<Instr*> far(function().arena);
    offset = 0;
    for (const Item& item : items_) {
      const i64 start = std::exchange(offset, offset + worstBytes(item));
      if (!item.usesLabel()) continue;
      const i64 distance = (labelOffsets[item.index] - start - item.type->bias) * (generously ? 2 : 1);
      if (distance < item.type->minimum || distance > item.type->maximum) far.push_back(item.instr);
    }
    bool changed = false;
    for (Instr* branch : far) {
      const Op encoded = std::exchange(branch->op, target().unencoded(branch->op));
      const bool relaxed = !branch->has(kVolatile) && apply(target().relax, *branch);
      branch->op = encoded;
      if (!relaxed && !generously) fail("the function is too long for the branch `{}`", print(function(), *branch));
      changed |= relaxed;
    }
    return changed;
  }

  /// Instructions that are glued together, from `first`.
  struct Group {
    size_t past;
    i64 bytes = 0, literalBytes = 0;
    i64 reach = INT32_MAX;  ///< From its start to the farthest place for one of its literals.
  };

  Group groupAt(size_t first) const {
    Group group{first};
    do {
      const Item& item = items_[group.past++];
      if (item.usesLiteral()) {
        group.literalBytes += function().literals[item.index].bytes;
        group.reach = std::min(group.reach, group.bytes + item.type->bias + item.type->maximum);
      }
      group.bytes += item.bytes;
    } while (group.past < items_.size() && items_[group.past - 1].instr->has(kGlued));
    return group;
  }

  /// A pool goes after a barrier if it could not wait for the next one, and otherwise gets a jump around it at the last
  /// moment.
  void placePools() {
    const std::span<i64> bytesToBarrier = function().arena.array<i64>(items_.size() + 1);
    for (size_t i = items_.size(); i-- > 0;) {
      const bool endsRun = items_[i].isBarrier && !items_[i].instr->has(kGlued);
      bytesToBarrier[i] = worstBytes(items_[i]) + (endsRun ? 0 : bytesToBarrier[i + 1]);
    }

    for (size_t first = 0; first < items_.size();) {
      const Group group = groupAt(first);
      const bool afterBarrier = first > 0 && items_[first - 1].isBarrier;
      const i64 wait = afterBarrier ? bytesToBarrier[first] : group.bytes + group.literalBytes;
      const i64 poolEnd = kPoolOverhead + poolBytes_;
      if (offset_ + wait + poolEnd > deadline_ || group.bytes + group.literalBytes + poolEnd > group.reach)
        flush(*items_[first].instr, !afterBarrier);
      deadline_ = std::min(deadline_, offset_ + group.reach);
      for (; first < group.past; ++first) {
        if (items_[first].usesLiteral()) *items_[first].operand = operand(Reference::to(labelFor(items_[first].index)));
      }
      offset_ += group.bytes;
    }
    flushAtEnd();
  }

  void flushAtEnd() {
    if (pool_.empty()) return;
    Block* last = function().blocks.back();
    last->append(function().create(Op::Unreachable, 0, 0));
    flush(*last->last, false);
    erase(*last->last);
  }

  LabelId labelFor(u32 index) {
    const std::vector<Literal>& literals = function().literals;
    if (!literals[index].value.anchor) {
      const auto same =
          std::ranges::find_if(pool_, [&](const Entry& entry) { return literals[entry.literal] == literals[index]; });
      if (same != pool_.end()) return same->label;
    }
    poolBytes_ += literals[index].bytes;
    return pool_.emplace_back(Entry{index, function().newLabel()}).label;
  }

  void flush(Instr& before, bool jumpsOver) {
    if (pool_.empty()) return;
    moveTo(before);
    const Reference after = jumpsOver ? newLabel() : Reference();
    if (jumpsOver) emit(Op::Goto, 0, {operand(after)});
    if (const u32 word = target().pointerBits / 8; target().object.codeAlignment < word)
      emit(Op::Align, 0, {operand(word)});
    for (const auto& [index, label] : pool_) {
      place(Reference::to(label));
      emit(Op::Data, 0, {operand(function().literals[index].bytes), operand(function().literals[index].value)});
    }
    if (jumpsOver) place(after);
    offset_ += kPoolOverhead + std::exchange(poolBytes_, 0);
    pool_.clear();
    deadline_ = INT64_MAX;
  }

  Scratch<Item> items_;
  i64 total_ = 0;

  Scratch<Entry> pool_;
  i64 poolBytes_ = 0;
  i64 offset_ = 0;
  i64 deadline_ = INT64_MAX;  ///< The pool must end by here.
};

}  // namespace

void fitDistances(Function& function) { DistanceFitter(function).run(); }

}  // namespace cg
