// A prefix is an instruction that gives predicates to the few after it, whose own bits have no room for one.
//
// Its first operand is the predicate of the first of those. The second, plus one, has a bit for each of them from the
// top: a leading 1, and then a 1 for each that takes the opposite predicate, which differs in bit 0.
#pragma once

#include "target/target.h"

namespace cg {

/// Whether code with these features has the target's prefix.
inline bool hasPrefix(const Target& target, FeatureSet features) {
  return target.prefix != Op::None &&
         std::ranges::any_of(target.encodingsOf(target.prefix),
                             [&](const InstrInfo& info) { return info.available(features); });
}

inline bool needsPrefix(const Target& target, const Instr& instr) {
  return instr.isPredicated() && !target.info(instr.op).holdsPredicate;
}

/// Follows instructions in order, to say what predicate a prefix has given the next.
class PrefixTracker {
 public:
  bool isCovering() const { return left_ > 0; }
  bool isAtLast() const { return left_ == 1; }
  u8 predicate() const { return left_ == 0 ? Instr::kAlways : first_ ^ ((opposites_ >> (left_ - 1)) & 1); }

  void pass(const Target& target, const Instr& instr) {
    if (left_ > 0) --left_;
    if (target.unencoded(instr.op) != target.prefix) return;
    const u32 pattern = instr.attribute(1) + 1;
    first_ = instr.attribute(0);
    left_ = std::bit_width(pattern);
    opposites_ = pattern - std::bit_floor(pattern);
  }

 private:
  u8 first_ = 0;
  u32 left_ = 0, opposites_ = 0;
};

}  // namespace cg
