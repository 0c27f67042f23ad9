// Branches are lengthened first, counting each literal as if it stood beside its user with a jump around it, and also
// within every branch that starts before its pool is due. So the pools, which are placed afterwards, cannot put a
// branch out of reach.
#include <utility>

#include "finish/expander.h"
#include "finish/finish.h"
#include "ir/printer.h"
#include "support/error.h"
#include "target/platform.h"
#include "target/prefix.h"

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
    if (!function().literals.empty() && (features() & target().executeOnly))
      fail("execute-only code cannot load this address, as that needs a literal pool");
    if (finishIfShort()) return;
    measure();
    for (u32 round = 0; total_ > branchReach_ && lengthenBranches(round >= kExactRounds); ++round) measure();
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
    const OperandType* type = nullptr;  ///< Null for an entry of a table.

    bool usesLiteral() const { return base == Reference::Base::Literal; }
    bool usesLabel() const { return base == Reference::Base::Label; }
  };
  struct Entry {
    u32 literal;
    LabelId label;
  };

  Item describe(Instr& instr) const {
    if (stepOf(instr) > 1)
      return {&instr, bytesOf(instr), true, Reference::Base::Label, reference(instr.use(1)).index, &instr.use(1)};
    if (isGeneric(instr.op)) return {&instr, bytesOf(instr), instr.op == Op::Data};
    const InstrInfo& info = target().info(instr.op);
    Item item{&instr, bytesOf(instr), (info.traits & (kJumps | kConditional)) == kJumps && !instr.isPredicated()};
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

  /// Above 1 for the entry of a table that counts forwards only.
  i64 stepOf(const Instr& instr) const {
    if (instr.op != Op::Data || !instr.use(1).isReference()) return 1;
    return target().object.modifiers[reference(instr.use(1)).modifier].step;
  }

  /// How far it can refer to a label, whichever way that lies, or to a literal.
  static i64 reachOf(const Item& item) {
    if (!item.type) return 0;
    return item.usesLiteral() ? item.type->maximum
                              : std::min(item.type->maximum, -item.type->minimum - item.type->bias);
  }

  i64 worstBytes(const Item& item) const {
    return item.bytes + (item.usesLiteral() ? function().literals[item.index].bytes + kPoolOverhead : 0);
  }

  /// Most functions are so short that every branch reaches, and every literal can go at the end. Does that, if so.
  bool finishIfShort() {
    i64 bytes = kPoolOverhead;
    i64 reach = INT64_MAX;
    for (const Literal& literal : function().literals) bytes += literal.bytes;
    const bool hasLiterals = !function().literals.empty();
    for (const Block* block : function().blocks) {
      for (Instr& instr : *block) {
        bytes += bytesOf(instr);
        const bool mayRefer = hasLiterals || instr.op == Op::Data || (target().traits(instr.op) & kJumps);
        if (!mayRefer || instr.op == Op::Label || std::ranges::none_of(instr.uses(), &Operand::isReference)) continue;
        const Item item = describe(instr);
        if (item.usesLiteral()) items_.push_back(item);
        if (item.usesLiteral() || item.usesLabel()) reach = std::min(reach, reachOf(item));
      }
      if (bytes > reach) return false;
    }
    for (const Item& item : items_) *item.operand = operand(Reference::to(labelFor(item.index)));
    flushAtEnd();
    return true;
  }

  /// With the prefix that it may get.
  u32 bytesOf(const Instr& instr) const {
    if (isGeneric(instr.op)) return instr.op == Op::Label ? 0 : instr.attribute(0);
    return target().bytesOf(instr) +
           (needsPrefix(target(), instr) ? target().encodingsOf(target().prefix).back().bytes : 0);
  }

  void measure() {
    items_.clear();
    items_.reserve(function().values.size());
    total_ = 0;
    branchReach_ = INT64_MAX;
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) {
        const Item& item = items_.emplace_back(describe(instr));
        total_ += worstBytes(item);
        if (item.usesLabel()) branchReach_ = std::min(branchReach_, reachOf(item));
        if (item.usesLiteral()) literalReach_ = std::max(literalReach_, reachOf(item) + item.type->bias);
      }
    }
  }

  struct Position {
    i64 offset = 0;
    i64 waiting = 0;  ///< The most bytes that a pool here could have for earlier users.
    u32 group = 0;    ///< No pool comes within one.
  };

  std::span<Position> findPositions() const {
    const std::span<Position> positions = function().arena.array<Position>(items_.size());
    const auto literalBytes = [&](const Item& item) { return worstBytes(item) - item.bytes; };
    Position next;
    size_t oldest = 0;
    i64 sinceOldest = 0;
    for (size_t i = 0; const Item& item : items_) {
      positions[i++] = next;
      next = {next.offset + worstBytes(item), next.waiting + literalBytes(item), next.group + !item.instr->has(kGlued)};
      for (sinceOldest += item.bytes; sinceOldest > literalReach_; ++oldest) {
        sinceOldest -= items_[oldest].bytes;
        next.waiting -= literalBytes(items_[oldest]);
      }
    }
    return positions;
  }

  static i64 worstDistance(const Position& from, const Position& to) {
    if (from.group == to.group) return to.offset - from.offset;
    return to.offset - from.offset + (from.group < to.group ? from.waiting : -to.waiting);
  }

  bool lengthenBranches(bool generously) {
    const std::span<const Position> positions = findPositions();
    const std::span<Position> labels = function().arena.array<Position>(function().labelCount);
    for (size_t i = 0; i < items_.size(); ++i) {
      if (items_[i].instr->op == Op::Label) labels[reference(items_[i].instr->use(0)).index] = positions[i];
    }
    const i64 margin = generously ? 2 : 1;
    Scratch<Instr*> branches(function().arena);
    Scratch<Instr*> entries(function().arena);
    for (size_t i = 0; i < items_.size(); ++i) {
      const Item& item = items_[i];
      if (!item.usesLabel()) continue;
      if (item.type) {
        const i64 distance = (worstDistance(positions[i], labels[item.index]) - item.type->bias) * margin;
        if (distance < item.type->minimum || distance > item.type->maximum) branches.push_back(item.instr);
      } else {
        const i64 distance = worstDistance(labels[reference(*item.operand).anchor.index], labels[item.index]) * margin;
        if (distance <= 0 || distance / stepOf(*item.instr) > static_cast<i64>(lowMask(8 * item.bytes)))
          entries.push_back(item.instr);
      }
    }
    bool changed = !entries.empty();
    if (changed) addJumps(entries);
    for (Instr* branch : branches) {
      const bool relaxed = !branch->has(kVolatile) && relax(*branch);
      if (!relaxed && !generously) fail("the function is too long for the branch `{}`", print(function(), *branch));
      changed |= relaxed;
    }
    return changed;
  }

  /// Leads the entries of tables that cannot reach their labels to jumps that follow the tables.
  void addJumps(std::span<Instr* const> entries) {
    struct Jump {
      LabelId table, label;
    };
    if (++tableRounds_ > 2 * kExactRounds) fail("a jump table is too long");
    const std::span<Jump> jumps = function().arena.array<Jump>(function().labelCount);
    LabelId table;
    Instr* end = nullptr;
    for (Instr* entry : entries) {
      Reference distance = reference(entry->use(1));
      if (std::exchange(table, distance.anchor) != table) {
        for (end = entry; end->has(kGlued);) end = end->next;
      }
      Jump& jump = jumps[distance.index];
      if (jump.table != table) {
        jump = {table, function().newLabel()};
        buildAfter(*end, [&] {
          place(Reference::to(jump.label));
          emit(Op::Goto, 0, {operand(Reference::to(LabelId(distance.index)))});
        });
      }
      distance.index = jump.label.index;
      entry->use(1) = operand(distance);
    }
  }

  template <class Build>
  void buildAfter(Instr& instr, Build&& build) {
    Instr& marker = *function().create(Op::Unreachable, 0, 0);
    instr.block->insert(instr.next, &marker);
    moveTo(marker);
    build();
    erase(marker);
  }

  /// Instructions that are glued together, from `first`.
  struct Group {
    size_t past;
    i64 bytes = 0, literalBytes = 0;
    i64 reach = INT32_MAX;       ///< From its start to the farthest place for one of its literals.
    i64 shortReach = INT32_MAX;  ///< Likewise for their shortest encodings.
  };

  i64 shortestReach(const Item& item) const {
    Instr& instr = *item.instr;
    if (target().info(instr.op).encodingNumber <= 1) return item.type->bias + item.type->maximum;
    const Op chosen = std::exchange(instr.op, firstEncoding(function(), instr));
    const OperandType& type = *target().typeOfUse(instr, item.operand - instr.uses().data());
    instr.op = chosen;
    return type.bias + type.maximum;
  }

  Group groupAt(size_t first) const {
    Group group{first};
    do {
      const Item& item = items_[group.past++];
      if (item.usesLiteral()) {
        group.literalBytes += function().literals[item.index].bytes;
        group.reach = std::min(group.reach, group.bytes + item.type->bias + item.type->maximum);
        group.shortReach = std::min(group.shortReach, group.bytes + shortestReach(item));
      }
      group.bytes += item.bytes;
    } while (group.past < items_.size() && items_[group.past - 1].instr->has(kGlued));
    return group;
  }

  /// Nothing marks an epilogue, so this takes as many instructions before each exit as one can have.
  void glueEpilogues() {
    constexpr size_t kMostForOneStep = 4;
    size_t left = 0;
    for (const Item& item : std::views::reverse(items_)) {
      if (item.isBarrier) {
        left = item.usesLabel() ? 0 : kMostForOneStep * function().prologue.size();
      } else if (left > 0) {
        item.instr->flags |= kGlued;
        --left;
      }
    }
  }

  /// A pool goes after a barrier if it could not wait for the next one, and otherwise gets a jump around it at the last
  /// moment.
  void placePools() {
    if (target().platform && target().platform->replaysFrames) glueEpilogues();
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
      if (offset_ + wait + poolEnd > (afterBarrier ? shortDeadline_ : deadline_) ||
          group.bytes + group.literalBytes + poolEnd > group.reach)
        flush(*items_[first].instr, !afterBarrier);
      deadline_ = std::min(deadline_, offset_ + group.reach);
      shortDeadline_ = std::min(shortDeadline_, offset_ + group.shortReach);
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
    if (const u32 word = target().pointerBits / 8; subtarget().mode->alignment < word)
      emit(Op::Align, 0, {operand(word)});
    for (const auto& [index, label] : pool_) {
      place(Reference::to(label));
      emit(Op::Data, 0, {operand(function().literals[index].bytes), operand(function().literals[index].value)});
    }
    if (jumpsOver) place(after);
    offset_ += kPoolOverhead + std::exchange(poolBytes_, 0);
    pool_.clear();
    deadline_ = shortDeadline_ = INT64_MAX;
  }

  Scratch<Item> items_;
  i64 total_ = 0;
  u32 tableRounds_ = 0;
  i64 branchReach_ = 0, literalReach_ = 0;  ///< The least of any user of a label; the most of any user of a literal.

  Scratch<Entry> pool_;
  i64 poolBytes_ = 0;
  i64 offset_ = 0;
  i64 deadline_ = INT64_MAX;       ///< The pool must end by here.
  i64 shortDeadline_ = INT64_MAX;  ///< If it ends by here, its users can have their shortest encodings.
};

}  // namespace

void fitDistances(Function& function) { DistanceFitter(function).run(); }

}  // namespace cg
