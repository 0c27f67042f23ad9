// Looks back from an instruction for one that it must not follow so closely. The pass that avoids hazards walks back
// through the graph, and the simulator through what has run.
#pragma once

#include "target/subtarget.h"

namespace cg {

/// Inline assembly could be anything.
inline KindSet kindsOf(const Target& target, const Instr& instr) {
  return instr.op == Op::InlineAsm ? ~KindSet{0} : isGeneric(instr.op) ? 0 : target.info(instr.op).kinds;
}

class HazardProbe {
 public:
  enum class Finding : u8 { Clear, Undecided, Hit };

  HazardProbe(const Target& target, const Hazard& hazard, const Instr& later);

  /// Whether the later instruction has any operand that the hazard concerns.
  bool isConcerned() const { return count_ > 0; }
  /// Takes the instruction before those that it has seen. A pause counts as several.
  Finding step(const Instr& earlier, u32 repeats = 1);
  /// How many more instructions the first limit asks for.
  u32 missing() const { return hazard_->limits[0].count - seen_[0]; }

 private:
  template <class Visit>
  void forEachRegister(const Instr& instr, bool reads, Visit&& visit) const;

  const Target* target_;
  const Hazard* hazard_;
  u32 count_ = 0;
  UnitSet units_;
  std::array<u8, 8> seen_{};
};

/// Gathers a run of memory instructions, from the last back.
class ClauseProbe {
 public:
  ClauseProbe(const Target& target, const Instr& last) : target_(&target) { add(last); }

  /// Returns whether the run, with this before it, overwrites a register that it reads.
  bool add(const Instr& earlier);

 private:
  const Target* target_;
  UnitSet read_, written_;
};

}  // namespace cg
