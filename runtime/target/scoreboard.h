// Which registers an access that is in flight will write. The pass that inserts waits and the simulator both keep one.
#pragma once

#include "target/subtarget.h"

namespace cg {

class Scoreboard {
 public:
  static constexpr i32 kAny = -1;
  /// The operands of `wait`.
  using Counts = std::array<i32, 3>;
  static constexpr Counts kNoWait = {kAny, kAny, kAny};

  explicit Scoreboard(const Subtarget& subtarget);

  /// The wait that an instruction needs first. `culprit` is set to a register that needs it.
  Counts needed(const Instr& instr, Reg* culprit = nullptr) const;
  /// The wait for every result.
  Counts neededForAll() const;
  /// Leaves out the counters that have nothing in flight.
  Counts pruned(Counts counts) const;
  /// The counters that an instruction adds to, as a bit for each place in `Counts`.
  u32 countersOf(const Instr& instr) const;

  void issue(const Instr& instr);
  void wait(const Counts& counts);
  /// Keeps whatever is in flight on either path.
  void merge(const Scoreboard& other);
  /// Accesses that write no register may be in flight.
  void forget() { isBusy_.fill(true); }

 private:
  struct Result {
    Reg reg;
    u8 counter;
    bool isOrdered;
    u32 ticket;  ///< How many ordered accesses had been issued with it.
  };

  i32 countFor(const Result& result) const;

  const Target* target_;
  std::array<const Counter*, 3> counters_{};
  std::array<u32, 3> issued_{};
  std::array<bool, 3> isBusy_{};
  std::vector<Result> results_;
  UnitSet awaited_;
};

inline void tighten(Scoreboard::Counts& counts, size_t which, i32 count) {
  if (count != Scoreboard::kAny && (counts[which] == Scoreboard::kAny || count < counts[which])) counts[which] = count;
}

}  // namespace cg
