// Every user of a label has had its longest encoding so far. Nothing grows from here on, and padding is counted at its
// most, so an encoding that reaches now always will.
#include "finish/expander.h"
#include "finish/finish.h"

namespace cg {
namespace {

/// Each round brings more labels within reach, but fewer than the last.
constexpr u32 kRounds = 3;

class Shortener final : Expander {
 public:
  explicit Shortener(Function& function)
      : Expander(function), marks_(function.arena), labelOffsets_(function.arena.array<i64>(function.labelCount)) {}

  void run() {
    collectMarks();
    bool changed = true;
    for (u32 round = 0; round < kRounds && std::exchange(changed, false); ++round) {
      i64 offset = 0;
      for (Mark& mark : marks_) {
        mark.offset = offset + mark.bytesBefore;
        offset = mark.offset + mark.bytes;
        if (mark.use == kNoUse) labelOffsets_[reference(mark.instr->use(0)).index] = mark.offset;
      }
      for (Mark& mark : marks_) {
        if (mark.use != kNoUse && mark.instr) changed |= fuse(mark) || shorten(mark);
      }
    }
  }

 private:
  static constexpr u32 kNoUse = ~u32{0};

  /// A label, or an instruction that refers to one.
  struct Mark {
    Instr* instr;  ///< Null once a rule has replaced it.
    u32 use;
    i64 bytesBefore;  ///< Since the previous mark.
    i64 bytes = 0, offset = 0;
  };

  u32 findLabelUse(const Instr& instr) const {
    for (u32 i = 0; i < target().info(instr.op).useCount; ++i) {
      if (instr.use(i).isReference() && reference(instr.use(i)).base == Reference::Base::Label &&
          target().typeOfUse(instr, i)->relative)
        return i;
    }
    return kNoUse;
  }

  void collectMarks() {
    marks_.reserve(2 * function().labelCount);
    i64 bytes = 0;
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) {
        if (instr.op == Op::Label) {
          marks_.push_back({&instr, kNoUse, std::exchange(bytes, 0)});
        } else if (isGeneric(instr.op)) {
          bytes += instr.attribute(0);
        } else if (const u32 use = findLabelUse(instr); use == kNoUse || instr.has(kVolatile)) {
          bytes += target().bytesOf(instr);
        } else {
          marks_.push_back({&instr, use, std::exchange(bytes, 0), target().bytesOf(instr)});
        }
      }
    }
  }

  i64 gapTo(const Reference& label) const override {
    return label.base == Reference::Base::Label ? labelOffsets_[label.index] + label.addend - matchEnd_ : -1;
  }

  /// Runs the peephole rules on a branch and the instruction before it, now that they can ask how far it goes.
  bool fuse(Mark& mark) {
    Instr& branch = *mark.instr;
    Instr* first = branch.previous;
    if (!(target().traits(branch.op) & kJumps) || mark.bytesBefore == 0 || !first || isGeneric(first->op) ||
        first->has(kVolatile))
      return false;
    Block* block = branch.block;
    const Instr* before = first->previous;
    const Instr* after = branch.next;
    const Op firstEncoding = std::exchange(first->op, target().unencoded(first->op));
    const Op branchEncoding = std::exchange(branch.op, target().unencoded(branch.op));
    matchEnd_ = mark.offset + mark.bytes;
    const bool fired = apply(target().peephole, *first);
    first->op = firstEncoding;
    branch.op = branchEncoding;
    if (!fired) return false;
    mark = {nullptr, mark.use, mark.bytesBefore - target().bytesOf(*first)};
    for (const Instr* made = before ? before->next : block->first; made != after; made = made->next)
      mark.bytes += target().bytesOf(*made);
    return true;
  }

  bool shorten(Mark& mark) {
    Instr& instr = *mark.instr;
    if (mark.bytes == subtarget().mode->alignment) return false;
    const Op longest = instr.op;
    const Reference label = reference(instr.use(mark.use));
    const u32 possible = target().encodingsFor(function(), instr, features());
    for (const InstrInfo& encoding : target().encodingsOf(target().unencoded(longest))) {
      if (encoding.bytes >= mark.bytes || !((possible >> encoding.encodingNumber) & 1) ||
          (instr.isPredicated() && encoding.holdsPredicate != target().info(longest).holdsPredicate))
        continue;
      instr.op = target().opOf(encoding);
      const OperandType& type = *target().typeOfUse(instr, mark.use);
      i64 distance = labelOffsets_[label.index] + label.addend - mark.offset - type.bias;
      if (labelOffsets_[label.index] > mark.offset) distance += type.originAlignment - 1 - mark.bytes + encoding.bytes;
      if (distance < type.minimum || distance > type.maximum) continue;
      mark.bytes = encoding.bytes;
      return true;
    }
    instr.op = longest;
    return false;
  }

  Scratch<Mark> marks_;
  std::span<i64> labelOffsets_;
  i64 matchEnd_ = 0;
};

}  // namespace

void shortenReferences(Function& function) {
  if (function.subtarget->target.hasShortReferences(function.subtarget->features)) Shortener(function).run();
}

}  // namespace cg
