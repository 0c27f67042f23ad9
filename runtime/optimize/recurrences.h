// The values of a loop that change by the same amount on every round, and their uses.
#pragma once

#include <optional>

#include "ir/function.h"

namespace cg {

/// A number plus multiples of values that the loop does not change. It wraps as a word does.
struct Sum {
  struct Term {
    ValueId value;
    i64 factor = 0;

    bool operator==(const Term&) const = default;
  };
  static constexpr u32 kMostTerms = 4;

  std::array<Term, kMostTerms> stored{};  ///< In the order of their values. The rest have no factor.
  u32 count = 0;
  i64 number = 0;

  std::span<const Term> terms() const { return std::span(stored).first(count); }
  bool isNumber() const { return count == 0; }
  /// Nothing if that would take too many terms, or a factor too large to be worth having.
  std::optional<Sum> plus(const Sum& other, i64 factor = 1) const;
  /// The whole number of times that it holds `unit`. Zero if there is none.
  i64 dividedBy(const Sum& unit) const;
  Sum plusNumber(u64 more) const { return {stored, count, static_cast<i64>(number + more)}; }
  bool operator==(const Sum&) const = default;
};

/// `start + n * step` on round `n`.
struct Recurrence {
  Sum start, step;
};

/// A phi of the header that is a recurrence.
struct Induction {
  Instr* phi = nullptr;
  ValueId next;
  Recurrence recurrence;
  bool escapes = false;  ///< Code after the loop needs it.
};

/// Uses whose values differ only by a number.
struct UseGroup {
  struct Use {
    ValueId value;
    Instr* place;           ///< Where it is needed: the user, or for a phi the end of a predecessor.
    Instr* user = nullptr;  ///< Null for all those outside the loop. They need it where it is now.
    u32 index = 0;
    i64 offset = 0;
    bool isAddress = false;
  };

  Recurrence recurrence;
  u32 induction;      ///< The one that they are worked out from.
  Scratch<Use> uses;  ///< Those outside the loop, and then the others in reverse postorder.
};

/// A comparison that ends the loop on the round when a recurrence equals something fixed.
struct ExitTest {
  Instr* comparison = nullptr;
  u32 induction = 0;
  Sum distance;  ///< From the start of that recurrence to where it ends.
  i64 step = 0;
  bool needsBound = false;  ///< It does not compare with zero.
};

struct LoopRecurrences {
  explicit LoopRecurrences(Arena& arena) : inductions(arena), groups(arena) {}

  Edge* entry = nullptr;
  Edge* back = nullptr;
  Scratch<Induction> inductions;
  Scratch<UseGroup> groups;
  ExitTest exit;
  u32 exitCount = 0;
  bool makesCalls = false;
};

/// Needs exact counts of uses, and resolved operands.
class RecurrenceFinder {
 public:
  explicit RecurrenceFinder(Function& function);

  /// For a loop with none inside it. Nothing if it has no recurrence, or too many to rate.
  std::optional<LoopRecurrences> find(const Loop& loop, std::span<Block* const> blocks);

 private:
  /// `scale * induction + rest`
  struct Affine {
    ValueId value;
    u32 induction = 0;
    i64 scale = 0;
    Sum rest;
    u32 usesSeen = 0;
  };

  bool isInvariant(ValueId value) const;
  Sum invariant(ValueId value) const;
  Affine* affine(const Operand& use);
  std::optional<Affine> derive(const Instr& instr);
  void note(const Affine& affine);
  void findInductions(LoopRecurrences& found);
  std::optional<Recurrence> recurrenceOf(const Affine& affine, const LoopRecurrences& found) const;
  bool addExitTest(Instr& comparison, LoopRecurrences& found);
  void addUse(UseGroup::Use use, const Affine& used, LoopRecurrences& found) const;

  Function& function_;
  const Loop* loop_ = nullptr;
  Scratch<Affine> affines_;
  std::span<u32> affineOf_;  ///< By value. It holds only if that entry names the value.
};

}  // namespace cg
