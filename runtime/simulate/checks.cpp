// What a wave checks before each instruction, and how it keeps time.
#include "simulate/wave.h"
#include "support/error.h"
#include "target/hazards.h"

namespace cg {
namespace {

constexpr size_t kLongestHistory = 128;

}  // namespace

void Wave::check(const Instr& instr) {
  for (const Operand& operand : instr.operands()) {
    if (target_.anyUnitIn(undeclared, operand.reg))
      fail("{} is beyond the registers that the kernel declares", target_.registers[operand.reg].name);
  }
  if (Reg culprit = kNoReg; scoreboard_.needed(instr, &culprit) != Scoreboard::kNoWait)
    fail("{} is used before the access that writes it has been waited for", target_.registers[culprit].name);
  checkHazards(instr, kindsOf(target_, instr));
}

void Wave::checkHazards(const Instr& instr, KindSet kinds) {
  const FeatureSet features = program_.subtarget().features;
  for (const Hazard& hazard : target_.hazards) {
    if (!(kinds & hazard.before) || !hazard.applies(features)) continue;
    HazardProbe probe(target_, hazard, instr);
    for (auto earlier = history_.begin(); probe.isConcerned() && earlier != history_.end(); ++earlier) {
      const HazardProbe::Finding finding = probe.step(*earlier->instr, earlier->repeats);
      if (finding == HazardProbe::Finding::Hit)
        fail("a hazard is missed after `{}`: {}", program_.print(*earlier->instr), hazard.name);
      if (finding == HazardProbe::Finding::Clear) break;
    }
  }
  for (const ReplayedClause& clause : target_.clauses) {
    if (!(kinds & clause.kinds) || !clause.applies(features)) continue;
    ClauseProbe probe(target_, instr);
    for (const Executed& earlier : std::views::take(history_, clauseReach)) {
      if (!(kindsOf(target_, *earlier.instr) & clause.kinds)) break;
      // Only a load can be replayed, so stores before the first do not count.
      if (probe.add(*earlier.instr) && earlier.instr->defCount > 0)
        fail("the clause from `{}` on overwrites a register that it reads, so it cannot be replayed",
             program_.print(*earlier.instr));
    }
  }
}

void Wave::account(const Instr& instr) {
  ++instructions;
  history_.push_front({&instr, 1});
  if (history_.size() > kLongestHistory) history_.pop_back();
  const u32 latency = target_.info(instr.op).latency;
  const u32 counters = scoreboard_.countersOf(instr);
  scoreboard_.issue(instr);
  for (u32 i = 0; std::deque<u64>& times : finishTimes_) {
    while (!times.empty() && times.front() <= cycles) times.pop_front();
    if ((counters >> i++) & 1) times.push_back(std::max(cycles + latency, times.empty() ? 0 : times.back()));
  }
  cycles += counters != 0 ? 1 : latency;
}

void Wave::wait(const Scoreboard::Counts& counts) {
  scoreboard_.wait(counts);
  for (size_t i = 0; i < counts.size(); ++i) {
    std::deque<u64>& times = finishTimes_[i];
    if (counts[i] != Scoreboard::kAny && std::ssize(times) > counts[i])
      cycles = std::max(cycles, times[times.size() - 1 - counts[i]]);
  }
}

}  // namespace cg
