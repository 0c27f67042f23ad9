// Chooses among the encodings of instructions, and writes the prefixes that some need for their predicates.
#include "finish/expander.h"
#include "finish/finish.h"
#include "ir/printer.h"
#include "support/error.h"
#include "target/prefix.h"

namespace cg {
namespace {

/// The rules that replace what no encoding holds may build more of the same, but not without end.
constexpr u32 kMostReplacements = 64;

Op encodingAt(Op op, u32 number) { return static_cast<Op>(static_cast<u16>(op) + number); }

/// `Op::None` if none holds the operands. The distance to a label is not known yet, so that takes the last, which
/// reaches farthest.
Op bestEncoding(const Function& function, const Instr& instr) {
  const Target& target = function.subtarget->target;
  const u32 possible = target.encodingsFor(function, instr, function.subtarget->features) & ~1U;
  if (possible == 0) return Op::None;
  if (instr.isPredicated() && !function.subtarget->hasPrefix &&
      !target.info(encodingAt(instr.op, std::countr_zero(possible))).holdsPredicate)
    return Op::None;
  if (!std::has_single_bit(possible)) {
    for (u32 i = 0; i < target.info(instr.op).useCount; ++i) {
      if (instr.use(i).isReference() && target.typeOfUse(instr, i)->relative)
        return encodingAt(instr.op, floorLog2(possible));
    }
  }
  return encodingAt(instr.op, std::countr_zero(possible));
}

[[noreturn]] void reject(const Function& function, const Instr& instr) {
  fail("no encoding holds the operands of `{}`", print(function, instr));
}

class EncodingChooser final : Expander {
 public:
  using Expander::Expander;

  /// Goes backwards, to know where state is live. It never is between blocks.
  void visit(Block& block) {
    bool isStateLive = false;
    u32 replacements = 0;
    for (Instr* done = nullptr; Instr* instr = done ? done->previous : block.last;) {
      if (!isGeneric(instr->op) && !choose(*instr, isStateLive)) {
        if (++replacements > kMostReplacements || !relax(*instr)) reject(function(), *instr);
        continue;
      }
      const Traits traits = target().traits(instr->op);
      isStateLive = instr->isPredicated() || (traits & kReadsState) || (isStateLive && !(traits & kWritesState));
      replacements = 0;
      done = instr;
    }
  }

 private:
  bool choose(Instr& instr, bool isStateLive) const {
    const InstrInfo& info = target().info(instr.op);
    if (info.encodingCount == 0) return true;
    const Op given = instr.op;
    Op best = bestEncoding(function(), instr);
    const u32 bytes = best == Op::None ? ~u32{0} : target().info(best).bytes;
    if (bytes > subtarget().mode->alignment && info.substitute != Op::None && !isStateLive && !instr.isPredicated()) {
      instr.op = info.substitute;
      if (const Op other = bestEncoding(function(), instr); other != Op::None && target().info(other).bytes < bytes)
        best = other;
    }
    instr.op = best == Op::None ? given : best;
    return best != Op::None;
  }
};

/// Puts a prefix before as many instructions from `first` on as one can cover.
Instr& addPrefix(Function& function, Instr& first) {
  const Target& target = function.subtarget->target;
  const i64 patterns = target.info(target.prefix).parameters[1].type->maximum + 1;
  i32 pattern = 1;
  for (const Instr* last = &first; 2 * pattern < patterns && !(target.traits(last->op) & (kJumps | kCall));) {
    last = last->next;
    if (!last || !needsPrefix(target, *last) || (last->predicate ^ first.predicate) > 1) break;
    pattern = pattern << 1 | (last->predicate ^ first.predicate);
  }
  Instr& prefix = *function.create(target.prefix, {}, {Operand::small(first.predicate), Operand::small(pattern - 1)});
  prefix.location = first.location;
  prefix.flags = kGlued;
  chooseEncoding(function, prefix);
  first.block->insert(&first, &prefix);
  return prefix;
}

}  // namespace

bool Expander::relax(Instr& instr) {
  Block* block = instr.block;
  const Instr* before = instr.previous;
  const Instr* after = instr.next;
  const u8 glue = instr.flags & kGlued;
  const Op encoded = std::exchange(instr.op, target().unencoded(instr.op));
  if (!apply(target().relax, instr)) {
    instr.op = encoded;
    return false;
  }
  for (Instr* made = before ? before->next : block->first; made != after; made = made->next)
    made->flags |= made->next == after ? glue : u8{kGlued};
  return true;
}

void chooseEncoding(const Function& function, Instr& instr) {
  if (isGeneric(instr.op) || function.subtarget->target.info(instr.op).encodingCount == 0) return;
  const Op best = bestEncoding(function, instr);
  if (best == Op::None) reject(function, instr);
  instr.op = best;
}

Op firstEncoding(const Function& function, const Instr& instr) {
  const Target& target = function.subtarget->target;
  const u32 possible = target.encodingsFor(function, instr, function.subtarget->features) & ~1U;
  return encodingAt(target.unencoded(instr.op), std::countr_zero(possible));
}

void chooseEncodings(Function& function) {
  if (function.subtarget->target.choosesEncodings) {
    EncodingChooser chooser(function);
    for (Block* block : function.blocks) chooser.visit(*block);
  }
  function.isEncoded = true;
}

void addPrefixes(Function& function) {
  const Target& target = function.subtarget->target;
  if (!function.subtarget->hasPrefix) return;
  PrefixTracker tracker;  // Inline assembly has prefixes of its own.
  for (Block* block : function.blocks) {
    for (Instr& instr : *block) {
      if (!tracker.isCovering() && needsPrefix(target, instr)) tracker.pass(target, addPrefix(function, instr));
      if (!isGeneric(instr.op)) tracker.pass(target, instr);
    }
  }
}

}  // namespace cg
