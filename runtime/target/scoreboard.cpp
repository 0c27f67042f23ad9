#include "target/scoreboard.h"

namespace cg {

Scoreboard::Scoreboard(const Subtarget& subtarget) : target_(&subtarget.target) {
  for (const Counter& counter : target_->counters) {
    if (counter.applies(subtarget.features)) counters_[counter.index] = &counter;
  }
}

/// Ordered accesses finish in order, so one is done once no more are in flight than came after it.
i32 Scoreboard::countFor(const Result& result) const {
  return result.isOrdered ? std::min<i32>(issued_[result.counter] - result.ticket, counters_[result.counter]->most - 1)
                          : 0;
}

u32 Scoreboard::countersOf(const Instr& instr) const {
  const KindSet kinds = isGeneric(instr.op) ? 0 : target_->info(instr.op).kinds;
  u32 set = 0;
  for (u32 i = 0; i < counters_.size(); ++i) set |= counters_[i] && (counters_[i]->counted & kinds) ? 1U << i : 0;
  return set;
}

Scoreboard::Counts Scoreboard::needed(const Instr& instr, Reg* culprit) const {
  Counts counts = kNoWait;
  if (results_.empty()) return counts;
  const u32 own = countersOf(instr);
  for (const Operand& operand : instr.operands()) {
    if (!target_->anyUnitIn(awaited_, operand.reg)) continue;
    // A load may overwrite, or add a half to, the result of an earlier one that must finish before it.
    const bool isResult = std::ranges::any_of(instr.defs(), [&](const Operand& def) {
      return &def == &operand || (def.tied && &instr.use(def.form) == &operand);
    });
    for (const Result& result : results_) {
      if (!target_->registers[result.reg].overlaps(target_->registers[operand.reg])) continue;
      const bool isQueuedBehind = isResult && result.isOrdered && own == 1U << result.counter &&
                                  !(counters_[result.counter]->unordered & target_->info(instr.op).kinds);
      if (isQueuedBehind) continue;
      tighten(counts, result.counter, countFor(result));
      if (culprit) *culprit = operand.reg;
    }
  }
  return counts;
}

Scoreboard::Counts Scoreboard::neededForAll() const {
  Counts counts = kNoWait;
  for (const Result& result : results_) tighten(counts, result.counter, countFor(result));
  return counts;
}

Scoreboard::Counts Scoreboard::pruned(Counts counts) const {
  for (size_t i = 0; i < counts.size(); ++i) {
    if (!counters_[i] || !isBusy_[i]) counts[i] = kAny;
  }
  return counts;
}

void Scoreboard::issue(const Instr& instr) {
  for (u32 set = countersOf(instr); set != 0; set &= set - 1) {
    const u8 which = std::countr_zero(set);
    const InstrInfo& info = target_->info(instr.op);
    const bool isOrdered = !(counters_[which]->unordered & info.kinds);
    isBusy_[which] = true;
    issued_[which] += isOrdered;
    for (const Operand& def : instr.defs().first(info.defCount)) {
      std::erase_if(results_, [&](const Result& old) {
        return old.reg == def.reg && old.counter == which && old.isOrdered && isOrdered;
      });
      results_.push_back({def.reg, which, isOrdered, issued_[which]});
      target_->addUnits(awaited_, def.reg);
    }
  }
}

void Scoreboard::wait(const Counts& counts) {
  for (size_t i = 0; i < counts.size(); ++i) isBusy_[i] &= counts[i] != 0;
  const size_t done = std::erase_if(results_, [&](const Result& result) {
    return counts[result.counter] != kAny && counts[result.counter] <= countFor(result);
  });
  if (done == 0) return;
  awaited_ = {};
  for (const Result& result : results_) target_->addUnits(awaited_, result.reg);
}

void Scoreboard::merge(const Scoreboard& other) {
  for (size_t i = 0; i < isBusy_.size(); ++i) isBusy_[i] |= other.isBusy_[i];
  awaited_ |= other.awaited_;
  for (Result result : other.results_) {
    result.ticket += issued_[result.counter] - other.issued_[result.counter];
    const auto same = std::ranges::find_if(results_, [&](const Result& own) {
      return own.reg == result.reg && own.counter == result.counter && own.isOrdered == result.isOrdered;
    });
    if (same == results_.end()) {
      results_.push_back(result);
    } else if (countFor(result) < countFor(*same)) {
      *same = result;
    }
  }
}

}  // namespace cg
