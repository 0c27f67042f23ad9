// Proves an allocation by symbolic execution: each operand's register holds that operand's value on every path.
// It trusts nothing that the allocator worked out, and reads the moves only for the places that they name.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "target/subtarget.h"

namespace cg {

class AllocationChecker {
 public:
  /// Notes the constraints, before the allocator overwrites them.
  explicit AllocationChecker(const Function& function);
  /// Needs the phis still in place.
  void check() const;

 private:
  /// A unit of a register or of a slot, a value, and which unit of the value it is.
  using Fact = std::tuple<u64, u32, u32>;
  struct State {
    std::set<Fact> facts;
    std::set<u32> undefined;  ///< Values that any contents will do for.

    bool operator==(const State&) const = default;
  };

  u64 placeOf(const Operand& operand) const;
  void move(State& state, const Operand& to, const Operand& from, u32 units) const;
  void execute(const Instr& instr, State& state, bool report) const;
  void checkConstraints(const Instr& instr) const;
  [[noreturn]] void reject(const Instr& instr, std::string_view problem) const;

  const Function& function_;
  const Target& target_;
  std::map<const Operand*, Reg> fixed_;
  std::set<const Operand*> tuples_;
  std::set<const Instr*> original_;
};

}  // namespace cg
