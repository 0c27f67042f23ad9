// How many registers are in use at each point of a block, for any order of its instructions.
#pragma once

#include <array>

#include "ir/function.h"

namespace cg {

/// In scalar registers, and in vector registers.
using Pressure = std::array<i32, 2>;

/// Neighbouring instructions that move as one.
struct Bundle {
  Instr *first = nullptr, *last = nullptr;
  Traits traits = kPure;  ///< Only those of memory and effects.
  bool isHeldUp = false;  ///< A load whose address needs an earlier load.
  u32 position = 0;       ///< In the block as it was.
  u32 waitsFor = 0;
  Bundle* follows = nullptr;  ///< The store or effect before it.
  Pressure before{};

  bool isLoad() const { return traits == kReads; }
  bool isOrdering() const { return traits & (kWrites | kEffect); }

  template <class Visit>
  void forEachUse(Visit&& visit) const {
    forEachValue<false>(visit);
  }
  template <class Visit>
  void forEachResult(Visit&& visit) const {
    forEachValue<true>(visit);
  }

 private:
  template <bool results, class Visit>
  void forEachValue(Visit& visit) const {
    for (const Instr* instr = first;; instr = instr->next) {
      for (const Operand& operand : results ? instr->defs() : instr->uses()) {
        if (operand.isValue()) visit(operand.value());
      }
      if (instr == last) return;
    }
  }
};

/// Between blocks it only estimates: a value counts as live from its own block to the last that may still need it.
class PressureMeter {
 public:
  explicit PressureMeter(Function& function);

  u32 bankOf(ValueId value) const { return values_[value.index].units[1]; }
  Pressure resultsOf(const Bundle& bundle) const;
  bool hasVectorResult(const Bundle& bundle) const { return resultsOf(bundle)[1] > 0; }

  /// Notes the pressure before each bundle, and returns the most vector registers that are needed.
  i32 measure(const Block& block, std::span<Bundle* const> order);

  void startFromEnd(const Block& block);
  void stepBack(const Bundle& bundle);
  /// How many more vector registers `stepBack` would leave in use.
  i32 growthBefore(const Bundle& bundle) const;

 private:
  struct ValueFacts {
    u32 end = 0;     ///< Twice the index of its last block, plus one if it is live out of that.
    u32 liveAt = 0;  ///< The walk that has passed a use of it.
    std::array<u8, 2> units{};
  };

  bool isLive(const ValueFacts& facts) const { return facts.end > blockStart_ || facts.liveAt == walk_; }

  std::span<ValueFacts> values_;
  std::span<Pressure> atEnds_;
  Pressure current_{};
  u32 blockStart_ = 0, walk_ = 0;
};

}  // namespace cg
