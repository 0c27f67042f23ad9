// Loop strength reduction: chooses the variables that an innermost loop steps, and works its recurrences out from
// those.
//
// The candidates are the loop's own variables, one for each group of uses, and a count down to zero. Each use has one
// formula for each candidate, `fixed + ratio * candidate + offset`, so a set of candidates is rated from a table of
// costs. The search changes one or two members at a time, for as long as that pays.
#include "ir/control_flow.h"
#include "ir/dead_code.h"
#include "optimize/optimize.h"
#include "optimize/probe.h"
#include "optimize/recurrences.h"

namespace cg {
namespace {

// Costs count instructions in each round.
constexpr float kImpossible = 1e6F;
constexpr float kRegister = 0.3F;
constexpr float kRegisterAcrossCalls = 0.7F;
constexpr float kSpace = 0.2F;  ///< Of an instruction outside the loop, however seldom it runs.
constexpr float kLeastGain = 0.25F;

using Use = UseGroup::Use;
using CandidateSet = u32;

struct Candidate {
  Recurrence recurrence;
  float cost = 0;
  ValueId value, next;  ///< Once it is in the code.
  const UseGroup* source = nullptr;
};

/// A group's values, before their offsets, are `fixed + ratio * candidate`.
struct Formula {
  Sum fixed;
  i64 ratio = 0;
};

class StrengthReducer final : Rewriter {
 public:
  StrengthReducer(Function& function, Probe& probe, const LoopRecurrences& loop)
      : Rewriter(Stage::Legalize), probe_(probe), loop_(loop), candidates_(function.arena), costs_(function.arena) {
    start(function);
    const float rounds = loop.back->to->frequency / loop.entry->frequency();
    setUpCost_ = subtarget().optimizeSize ? 1 : std::min(kSpace + 1 / rounds, 1.0F);
  }

  /// Returns whether it has changed the loop.
  bool run() {
    gatherCandidates();
    for (const UseGroup& group : loop_.groups) {
      for (const Candidate& candidate : candidates_) costs_.push_back(costOf(group, candidate));
    }
    for (u32 i = 0; loop_.exit.comparison && i < candidates_.size(); ++i) costs_.push_back(costOfExit(i));

    const CandidateSet original = lowMask(loop_.inductions.size());
    const CandidateSet chosen = std::ranges::min({improve(original), improve(lowMask(candidates_.size()))}, {},
                                                 [&](CandidateSet set) { return rate(set); });
    if (rate(chosen) > rateAsItIs() - kLeastGain) return false;
    for (u32 row = 0; const UseGroup& group : loop_.groups) rewrite(group, cheapest(row++, chosen));
    if (loop_.exit.comparison) rewriteExit(cheapest(loop_.groups.size(), chosen));
    return true;
  }

 private:
  // Rating

  Block& latch() const { return *loop_.back->from; }
  float share(const Use& use) const {
    return subtarget().optimizeSize ? 1 : use.place->block->frequency / loop_.back->to->frequency;
  }
  float registerCost() const { return loop_.makesCalls ? kRegisterAcrossCalls : kRegister; }

  float setUpCost(const Sum& sum) const {
    int count = sum.number != 0 || sum.isNumber() ? 0 : -1;
    for (const Sum::Term& term : sum.terms()) count += std::popcount<u64>(std::abs(term.factor));
    return setUpCost_ * static_cast<float>(std::max(count, 1));
  }

  /// The step can be part of the last access of each round.
  bool stepsFreely(const Use& last, const Sum& step) const {
    return last.isAddress && step.isNumber() && last.place->block->dominates(&latch()) &&
           probe_.canStep(*last.user, step.number);
  }

  void gatherCandidates() {
    const float stepping = 1 + registerCost();
    for (const Induction& own : loop_.inductions)
      candidates_.push_back({own.recurrence, stepping + setUpCost(own.recurrence.start), own.phi->result(), own.next});
    const auto add = [&](const Recurrence& recurrence, const UseGroup* source) {
      const auto isSame = [&](const Candidate& other) {
        return other.recurrence.start == recurrence.start && other.recurrence.step == recurrence.step;
      };
      if (std::ranges::any_of(candidates_, isSame)) return;
      const float ownStep = recurrence.step.isNumber() ? 0 : registerCost() + setUpCost(recurrence.step);
      candidates_.push_back({recurrence, stepping + ownStep + setUpCost(recurrence.start), {}, {}, source});
    };
    for (const UseGroup& group : loop_.groups) {
      const auto& [start, step] = group.recurrence;
      const Use& anchor = stepsFreely(group.uses.back(), step)
                              ? group.uses.back()
                              : std::ranges::min_element(group.uses, {}, &Use::offset)[0];
      add({start.plusNumber(anchor.offset), step}, &group);
    }
    if (!loop_.exit.comparison || loop_.exit.comparison->block != &latch()) return;
    const i64 size = std::abs(loop_.exit.step);
    if (const std::optional<Sum> left = Sum().plus(loop_.exit.distance, size / loop_.exit.step))
      add({left->plusNumber(size), {.number = -size}}, nullptr);
  }

  /// Unless it is only a number, the fixed part also takes the first use's offset.
  static std::optional<Formula> formulaFor(const UseGroup& group, const Candidate& candidate) {
    const i64 ratio = group.recurrence.step.dividedBy(candidate.recurrence.step);
    std::optional<Sum> fixed = group.recurrence.start.plus(candidate.recurrence.start, -ratio);
    if (ratio == 0 || !fixed) return std::nullopt;
    return Formula{*fixed, ratio};
  }

  /// What goes into the shared part of a formula, and so comes off each use's offset.
  static i64 sharedOffset(const UseGroup& group, const Formula& formula) {
    const i64 first = group.uses.front().offset;
    const bool isUniform = std::ranges::all_of(group.uses, [&](const Use& use) { return use.offset == first; });
    return isUniform && !formula.fixed.isNumber() ? first : -formula.fixed.number;
  }

  /// Whether each use can work the formula out in its own address.
  bool foldsWhole(const UseGroup& group, const Formula& formula) const {
    if (formula.fixed.isNumber() || formula.ratio < 0 || !std::has_single_bit<u64>(formula.ratio)) return false;
    const i64 shared = sharedOffset(group, formula);
    return std::ranges::all_of(group.uses, [&](const Use& use) {
      return use.isAddress && use.offset == shared &&
             probe_.costOf(*use.user, {.shift = static_cast<i32>(floorLog2(formula.ratio))}) == 0;
    });
  }

  float costOf(const UseGroup& group, const Candidate& candidate) const {
    const std::optional<Formula> formula = formulaFor(group, candidate);
    if (!formula) return kImpossible;
    const i64 shared = sharedOffset(group, *formula);
    const bool isDirect = formula->ratio == 1 && formula->fixed.isNumber();
    float cost = formula->fixed.isNumber() ? 0 : registerCost() + setUpCost(formula->fixed.plusNumber(shared));
    if (foldsWhole(group, *formula)) return cost;

    float busiest = 0;
    i64 previous = 0;
    for (const Use& use : group.uses) {
      const i64 offset = use.offset - shared;
      const bool isNext = isDirect && use.value == candidate.next;
      const u32 instructions = offset != static_cast<i32>(offset) ? 2
                               : use.isAddress ? probe_.costOf(*use.user, {static_cast<i32>(offset)})
                                               : offset != 0 && !isNext && std::exchange(previous, offset) != offset;
      cost += share(use) * static_cast<float>(instructions);
      busiest = std::max(busiest, share(use));
    }
    if (!isDirect) return cost + busiest * static_cast<float>(std::popcount<u64>(std::abs(formula->ratio)));
    const Sum& step = candidate.recurrence.step;
    const i64 last = group.uses.back().offset - shared;
    return cost - ((last == 0 || last == step.number) && stepsFreely(group.uses.back(), step) ? 0.9F : 0);
  }

  /// Where a candidate stands when the test ends the loop. One that takes longer steps than the test did could wrap
  /// round and get there early; but not if it is an address that the loop has to use until the end.
  std::optional<Sum> boundFor(const Candidate& candidate) const {
    const ExitTest& exit = loop_.exit;
    const auto& [start, step] = candidate.recurrence;
    const i64 ratio = step.dividedBy({.number = exit.step});
    if (ratio == 0) return std::nullopt;
    const i64 distance = exit.distance.number;
    const bool isShort = exit.distance.isNumber() && distance == static_cast<i16>(distance) &&
                         distance % exit.step == 0 && distance / exit.step >= 0 && std::abs(ratio) <= INT16_MAX;
    const bool isWalked =
        loop_.exitCount == 1 && !loop_.makesCalls && candidate.source && std::abs(step.number) <= 256 &&
        std::ranges::any_of(candidate.source->uses,
                            [&](const Use& use) { return use.isAddress && use.place->block->dominates(&latch()); });
    if (ratio % 2 == 0 && !isShort && !isWalked) return std::nullopt;
    return start.plusNumber(exit.comparison->block == &latch() ? step.number : 0).plus(exit.distance, ratio);
  }

  /// A step that ends at zero can be its own test.
  float costOfExit(u32 index) const {
    const std::optional<Sum> bound = boundFor(candidates_[index]);
    const bool isOwn = index == loop_.exit.induction;
    if (isOwn ? !loop_.exit.needsBound : bound == Sum()) return 0.1F;
    if (isOwn) return 1 + (loop_.exit.distance.isNumber() ? 0 : registerCost());
    return bound ? 1 + (bound->isNumber() ? 0 : registerCost() + setUpCost(*bound)) : kImpossible;
  }

  std::span<const float> costsOfRow(u32 row) const {
    return std::span(costs_).subspan(row * candidates_.size(), candidates_.size());
  }
  u32 cheapest(u32 row, CandidateSet set) const {
    const std::span<const float> costs = costsOfRow(row);
    u32 best = std::countr_zero(set);
    for (; set != 0; set &= set - 1) {
      if (costs[std::countr_zero(set)] < costs[best]) best = std::countr_zero(set);
    }
    return best;
  }

  float rate(CandidateSet set) const {
    if (set == 0) return kImpossible;
    float total = 0;
    for (u32 i = 0; i < candidates_.size(); ++i) {
      if ((set >> i) & 1 || (i < loop_.inductions.size() && loop_.inductions[i].escapes)) total += candidates_[i].cost;
    }
    for (u32 row = 0; row * candidates_.size() < costs_.size(); ++row) total += costsOfRow(row)[cheapest(row, set)];
    return total;
  }

  float rateAsItIs() const {
    float total = loop_.exit.comparison ? costs_[loop_.groups.size() * candidates_.size() + loop_.exit.induction] : 0;
    for (u32 i = 0; i < loop_.inductions.size(); ++i) total += candidates_[i].cost;
    for (u32 row = 0; const UseGroup& group : loop_.groups) total += costsOfRow(row++)[group.induction];
    return std::min(total, kImpossible / 2);
  }

  CandidateSet improve(CandidateSet set) const {
    float best = rate(set);
    for (CandidateSet before = 0; std::exchange(before, set) != set;) {
      for (u32 i = 0; i < candidates_.size(); ++i) {
        // Besides changing one, it tries trading that for each of the loop's own.
        for (u32 j = 0; j <= loop_.inductions.size(); ++j) {
          const CandidateSet tried = (set ^ 1U << i) & ~(1U << j >> 1);
          if (const float rating = rate(tried); rating < best) std::tie(set, best) = std::pair(tried, rating);
        }
      }
    }
    return set;
  }

  // Rewriting

  ValueId binary(Op op, ValueId left, ValueId right) {
    return build(op, pointer(), {Operand::of(left), Operand::of(right)});
  }
  ValueId addNumber(ValueId value, i64 offset) {
    const ValueId amount = number(pointer(), offset);
    if (!value || bits(amount) == 0) return value ? value : amount;
    if (kindOf(value) == Value::Kind::Slot && offset == static_cast<i32>(offset))
      return function().address(SlotId(function()[value].base()), pointer(), static_cast<i32>(offset));
    return binary(Op::Add, value, amount);
  }
  /// By shifts, which every target has. `sum` may be none.
  ValueId addMultiple(ValueId sum, ValueId value, i64 factor) {
    if (!sum && factor < 0) sum = number(pointer(), 0);
    for (u64 rest = std::abs(factor); rest != 0; rest &= rest - 1) {
      const ValueId part = rest & 1 ? value : binary(Op::Shl, value, number(pointer(), std::countr_zero(rest)));
      sum = sum ? binary(factor < 0 ? Op::Sub : Op::Add, sum, part) : part;
    }
    return sum;
  }

  ValueId setUp(const Sum& sum) {
    if (!preheader_) {
      preheader_ = loop_.entry->from;
      if (preheader_->successors.size() > 1) preheader_ = function().splitEdge(loop_.entry);
    }
    moveTo(*preheader_->last);
    ValueId value;
    for (const bool isPlain : {true, false}) {
      for (const Sum::Term& term : sum.terms()) {
        if ((term.factor == 1) == isPlain) value = addMultiple(value, term.value, term.factor);
      }
    }
    return addNumber(value, sum.number);
  }

  const Candidate& materialize(u32 index) {
    Candidate& candidate = candidates_[index];
    if (candidate.value) return candidate;
    Instr& phi = *function().create(Op::Phi, 1, 2);
    function().define(phi, 0, candidate.value = function().newValue(pointer()));
    loop_.back->to->insert(loop_.back->to->first, &phi);
    phi.use(1 - loop_.back->index) = Operand::of(setUp(candidate.recurrence.start));
    const ValueId step = setUp(candidate.recurrence.step);
    moveTo(*latch().last);
    candidate.next = binary(Op::Add, candidate.value, step);
    phi.use(loop_.back->index) = Operand::of(candidate.next);
    return candidate;
  }

  void rewrite(const UseGroup& group, u32 index) {
    const Candidate& candidate = materialize(index);
    const Formula formula = formulaFor(group, candidate).value_or(Formula());
    const i64 shared = sharedOffset(group, formula);
    const ValueId fixed = formula.fixed.isNumber() ? ValueId() : setUp(formula.fixed.plusNumber(shared));
    const bool folds = foldsWhole(group, formula);
    ValueId base;
    const Block* home = nullptr;
    for (const Use& use : group.uses) {
      if (use.value == candidate.value || use.value == candidate.next) continue;
      moveTo(*use.place);
      if (folds || !home || !home->dominates(use.place->block)) {
        base = addMultiple(fixed, candidate.value, formula.ratio);
        // What is at the end of a block, for a phi, comes after the uses that are listed later.
        home = use.place == use.user ? use.place->block : nullptr;
      }
      const ValueId value = addNumber(base, use.offset - shared);
      if (use.user) {
        use.user->use(use.index).payload = value.index;
      } else {
        function().replace(use.value, value);
      }
    }
  }

  void rewriteExit(u32 index) {
    if (index == loop_.exit.induction) return;
    const Candidate& candidate = materialize(index);
    Instr& comparison = *loop_.exit.comparison;
    Block& block = *comparison.block;
    comparison.use(1) = Operand::of(&block == &latch() ? candidate.next : candidate.value);
    comparison.use(2) = Operand::of(setUp(boundFor(candidate).value_or(Sum())));
    erase(comparison);
    block.insert(block.last, &comparison);
  }

  Probe& probe_;
  const LoopRecurrences& loop_;
  float setUpCost_;
  Block* preheader_ = nullptr;
  Scratch<Candidate> candidates_;  ///< The loop's own come first.
  Scratch<float> costs_;           ///< A row for each group, and then one for the exit test.
};

}  // namespace

void reduceStrength(Function& function) {
  if (function.loops.empty() || function.subtarget->target.isVerified) return;
  Scratch<Block*> blocks(function.arena);
  std::ranges::copy_if(function.blocks, std::back_inserter(blocks),
                       [](const Block* block) { return block->loop && block->loop->isInnermost(); });
  std::ranges::sort(blocks, {}, [](const Block* block) { return std::pair(block->loop->index, block->index); });

  // Every loop is read before any is changed, while the counts of uses are exact.
  RecurrenceFinder finder(function);
  Scratch<LoopRecurrences> loops(function.arena);
  for (const auto own : std::views::chunk_by(blocks, [](Block* a, Block* b) { return a->loop == b->loop; })) {
    if (std::optional<LoopRecurrences> found = finder.find(*own.front()->loop, own)) loops.push_back(std::move(*found));
  }
  Probe probe(function);
  bool hasChanged = false;
  for (const LoopRecurrences& loop : loops) hasChanged |= StrengthReducer(function, probe, loop).run();
  if (!hasChanged) return;
  analyseControlFlow(function);
  removeDeadCode(function);
}

}  // namespace cg
