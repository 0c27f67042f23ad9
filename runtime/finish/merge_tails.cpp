// Blocks that end with the same instructions and go to the same place keep one copy of them.
#include "finish/finish.h"
#include "target/subtarget.h"

namespace cg {
namespace {

class TailMerger {
 public:
  explicit TailMerger(Function& function)
      : function_(function), target_(function.subtarget->target), tails_(function.arena) {}

  void run() {
    const size_t count = function_.blocks.size();
    for (size_t i = 0; i < count; ++i) {
      Block* block = function_.blocks[i];
      if (block->successors.empty()) add(block, block->last);
    }
    merge(tails_, nullptr, 0);
    for (size_t i = 0; i < count; ++i) {
      Block* join = function_.blocks[i];
      if (join->predecessors.size() < 2) continue;
      tails_.clear();
      for (const Edge* edge : join->predecessors) {
        if (edge->from->last->op == Op::Jump && edge->from != join) add(edge->from, edge->from->last->previous);
      }
      merge(tails_, join, 0);
    }
  }

 private:
  /// A block, and the last of its instructions that is not yet known to be common.
  struct Tail {
    Block* block;
    Instr* cursor;
    u64 key = 0;
  };

  void add(Block* block, Instr* cursor) {
    if (cursor) tails_.push_back({block, cursor});
  }

  bool canMerge(const Instr* instr) const {
    if (!instr) return false;
    if (isGeneric(instr->op))
      return instr->op == Op::Copy || instr->op == Op::Spill || instr->op == Op::Reload || instr->op == Op::SlotAddress;
    return !(target_.traits(instr->op) & kReadsState) && !instr->isPredicated();
  }

  /// A verifier rewrites an access for the kind of pointer that it uses, and a call to a symbol for its arguments.
  /// So each must be the same on every path.
  bool looksSameToVerifier(const Instr& a, const Instr& b) const {
    const Traits traits = target_.traits(a.op);
    if (isGeneric(a.op) || !(traits & (kReads | kWrites)) || (traits & kJumps)) return true;
    if (traits & kCall) return a.use(0).isImmediate();
    return std::ranges::all_of(target_.info(a.op).parameters, [&](const Parameter& parameter) {
      return parameter.type->kind != OperandType::Kind::Compound || !a.use(parameter.index).isValue() ||
             a.input(parameter.index) == b.input(parameter.index);
    });
  }

  Reference referenceOf(const Operand& operand) const {
    Reference reference = function_.references[operand.reference()];
    if (reference.base != Reference::Base::Slot) return reference;
    if (const Slot& slot = function_.slots[SlotId(reference.index)]; slot.home) {
      reference.index = slot.home.index;
      reference.addend += slot.offset;
    }
    return reference;
  }

  u64 keyOf(const Instr* instr) const {
    if (!canMerge(instr)) return 0;
    u64 key = static_cast<u64>(instr->op);
    for (const Operand& operand : instr->operands()) {
      key = key * 1000003 + (operand.isReference()   ? referenceOf(operand).index
                             : operand.isImmediate() ? function_.immediate(operand)
                                                     : operand.reg);
    }
    return key | 1;
  }

  bool isSame(const Instr& a, const Instr& b) const {
    if (a.op != b.op || (target_.isVerified && !looksSameToVerifier(a, b))) return false;
    return std::ranges::equal(a.operands(), b.operands(), [&](const Operand& x, const Operand& y) {
      if (x.reg != y.reg || x.form != y.form || x.isReference() != y.isReference() ||
          x.isImmediate() != y.isImmediate())
        return false;
      if (x.isReference()) return referenceOf(x) == referenceOf(y);
      return !x.isImmediate() || function_.immediate(x) == function_.immediate(y);
    });
  }

  /// Sorts the tails by their last instructions, and merges each group that agrees. `next` is where they all go.
  void merge(std::span<Tail> tails, Block* next, u32 depth) {
    constexpr u32 kDeepest = 16;
    if (tails.size() < 2 || depth > kDeepest) return;
    for (Tail& tail : tails) tail.key = keyOf(tail.cursor);
    std::ranges::sort(tails, {},
                      [](const Tail& tail) { return std::tuple(tail.key, -tail.block->frequency, tail.block->index); });
    for (size_t first = 0, past = 1; first < tails.size(); first = past++) {
      if (tails[first].key == 0) continue;
      while (past < tails.size() && tails[past].key == tails[first].key &&
             isSame(*tails[past].cursor, *tails[first].cursor))
        ++past;
      if (past - first > 1) mergeGroup(tails.subspan(first, past - first), next, depth);
    }
  }

  /// Later rules rely on what an access says of itself, so the copy that stays says only what is true of both.
  static void joinAccesses(Instr& kept, const Instr& other) {
    kept.access.alignmentLog2 = std::min(kept.access.alignmentLog2, other.access.alignmentLog2);
    kept.flags |= other.flags & kVolatile;
  }

  /// The hottest block is first. It keeps the instructions and still falls into them.
  void mergeGroup(std::span<Tail> group, Block* next, u32 depth) {
    u32 length = 0;
    const auto agrees = [&](const Tail& tail) {
      return canMerge(tail.cursor) && isSame(*tail.cursor, *group[0].cursor);
    };
    for (; canMerge(group[0].cursor) && std::ranges::all_of(group, agrees); ++length) {
      for (Tail& tail : group) tail.cursor = tail.cursor->previous;
    }
    if (isWorthMerging(group, next, length)) return share(group, next, depth);
    // A block that has nothing else in it vanishes, so sharing its instructions adds no jump.
    const auto kept = std::ranges::stable_partition(group.subspan(1), [](const Tail& tail) { return !tail.cursor; });
    const size_t count = group.size() - kept.size();
    if (count == 1) return merge(group, next, depth + 1);
    share(group.first(count), next, depth);
    merge(kept, next, depth + 1);
  }

  void share(std::span<Tail> group, Block* next, u32 depth) {
    Block* keeper = group[0].block;
    Instr* start = group[0].cursor ? group[0].cursor->next : keeper->first;
    Block* common = function_.splitBefore(*start);
    for (const Tail& tail : group) {
      Block* block = tail.block;
      if (block != keeper) {
        for (Instr *kept = start, *copy = tail.cursor ? tail.cursor->next : block->first; kept && copy;
             kept = kept->next, copy = copy->next)
          joinAccesses(*kept, *copy);
        while (block->last != tail.cursor) erase(*block->last);
        if (next) function_.detach(block->successors[0]);
        block->successors.truncate(0);
        common->frequency += block->frequency;
      }
      block->append(function_.create(Op::Jump, 0, 0));
      function_.connect(block, common, 1);
    }
    merge(group, common, depth + 1);
  }

  /// The others now jump to the keeper's copy. That adds to the jumps that run unless the keeper was about to fall
  /// into `next`, so it is for cold blocks, or for long tails.
  bool isWorthMerging(std::span<const Tail> group, const Block* next, u32 length) const {
    constexpr float kRare = 0.5F;
    const bool prefersSize = function_.subtarget->optimizeSize || (target_.isVerified && length > 2);
    float others = 0;
    for (const Tail& tail : group.subspan(1)) others += tail.block->frequency;
    if (!next) return length >= 2 && (others < kRare || prefersSize);
    const auto isHotter = [&](const Edge* edge) { return edge->frequency() > group[0].block->frequency; };
    const bool fallsThrough = next->predecessors.size() <= 8 && std::ranges::none_of(next->predecessors, isHotter);
    return fallsThrough || (others + group[0].block->frequency) < kRare * (length > 1 ? 1 : 0.1F) || prefersSize;
  }

  Function& function_;
  const Target& target_;
  Scratch<Tail> tails_;
};

}  // namespace

void mergeTails(Function& function) { TailMerger(function).run(); }

}  // namespace cg
