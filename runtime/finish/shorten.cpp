// Every user of a label has had its longest encoding so far. Nothing grows from here on, and padding is counted at its
// most, so an encoding that reaches now always will.
#include "finish/expander.h"
#include "finish/finish.h"

namespace cg {
namespace {

class Shortener final : Expander {
 public:
  explicit Shortener(Function& function)
      : Expander(function), marks_(function.arena), labelOffsets_(function.arena.array<i64>(function.labelCount)) {}

  /// Each round brings more labels within reach, but far fewer than the last.
  void run() {
    collectMarks();
    const bool changed = forUsers(&Shortener::shorten) && forUsers(&Shortener::shorten);
    if (forUsers(&Shortener::fuse) || changed) forUsers(&Shortener::shorten);
  }

 private:
  /// A label, or an instruction that refers to one.
  struct Mark {
    Instr* user = nullptr;
    u32 label = 0;
    i64 addend = 0;
    i64 bytesBefore = 0;  ///< Since the previous mark.
    i64 bytes = 0, offset = 0;
    Op shorter = Op::None;                     ///< An encoding that it has yet to get,
    const OperandType* shorterType = nullptr;  ///< and what that takes for the label.
  };

  bool forUsers(bool (Shortener::*improve)(Mark&)) {
    i64 offset = 0;
    for (Mark& mark : marks_) {
      mark.offset = offset + mark.bytesBefore;
      offset = mark.offset + mark.bytes;
      if (!mark.user) labelOffsets_[mark.label] = mark.offset;
    }
    bool changed = false;
    for (Mark& mark : marks_) changed |= mark.user && (this->*improve)(mark);
    return changed;
  }

  void collectMarks() {
    marks_.reserve(3 * function().labelCount);
    i64 bytes = 0;
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) {
        if (instr.op == Op::Label) {
          marks_.push_back({.label = reference(instr.use(0)).index, .bytesBefore = std::exchange(bytes, 0)});
        } else if (isGeneric(instr.op)) {
          bytes += instr.attribute(0);
        } else {
          bytes = markIfUser(instr, bytes) ? 0 : bytes + target().bytesOf(instr);
        }
      }
    }
  }

  bool markIfUser(Instr& instr, i64 bytesBefore) {
    const auto found = std::ranges::find_if(instr.uses(), &Operand::isReference);
    if (found == instr.uses().end() || instr.has(kVolatile)) return false;
    const u32 use = found - instr.uses().begin();
    const Reference& label = function().references[found->reference()];
    if (label.base != Reference::Base::Label || !target().typeOfUse(instr, use)->relative) return false;

    Mark& mark = marks_.emplace_back(Mark{&instr, label.index, label.addend, bytesBefore, target().bytesOf(instr)});
    const Op longest = instr.op;
    if (target().info(longest).encodingNumber <= 1) return true;
    const InstrInfo& first = target().info(instr.op = firstEncoding(function(), instr));
    if (first.bytes < mark.bytes && first.holdsPredicate == target().info(longest).holdsPredicate) {
      mark.shorter = instr.op;
      mark.shorterType = target().typeOfUse(instr, use);
    }
    instr.op = longest;
    return true;
  }

  i64 gapTo(const Reference& label) const override {
    return label.base == Reference::Base::Label ? labelOffsets_[label.index] + label.addend - matchEnd_ : -1;
  }

  /// Runs the peephole rules on a branch and the instruction before it, now that they can ask how far it goes.
  bool fuse(Mark& mark) {
    Instr& branch = *mark.user;
    Instr* first = branch.previous;
    if (!(target().traits(branch.op) & kJumps) || mark.bytesBefore == 0 || !first || isGeneric(first->op) ||
        first->has(kVolatile))
      return false;
    Block* block = branch.block;
    const Instr* before = first->previous;
    const Instr* after = branch.next;
    const Op firstOp = std::exchange(first->op, target().unencoded(first->op));
    const Op branchOp = std::exchange(branch.op, target().unencoded(branch.op));
    matchEnd_ = mark.offset + mark.bytes;
    const bool fired = apply(target().peephole, *first);
    first->op = firstOp;
    branch.op = branchOp;
    if (!fired) return false;
    mark.bytesBefore -= target().bytesOf(*first);
    mark.bytes = 0;
    mark.shorter = Op::None;
    for (const Instr* made = before ? before->next : block->first; made != after; made = made->next)
      mark.bytes += target().bytesOf(*made);
    return true;
  }

  bool shorten(Mark& mark) {
    if (mark.shorter == Op::None) return false;
    const OperandType& type = *mark.shorterType;
    const i64 bytes = target().info(mark.shorter).bytes;
    i64 distance = labelOffsets_[mark.label] + mark.addend - mark.offset - type.bias;
    if (labelOffsets_[mark.label] > mark.offset) distance += type.originAlignment - 1 - mark.bytes + bytes;
    if (distance < type.minimum || distance > type.maximum) return false;
    mark.user->op = std::exchange(mark.shorter, Op::None);
    mark.bytes = bytes;
    return true;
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
