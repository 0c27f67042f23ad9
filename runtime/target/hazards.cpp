#include "target/hazards.h"

namespace cg {

template <class Visit>
void HazardProbe::forEachRegister(const Instr& instr, bool reads, Visit&& visit) const {
  const auto offer = [&](const Operand& operand) {
    if (operand.reg && target_->registers[operand.reg].bank == hazard_->bank) visit(operand.reg);
  };
  if (!reads || hazard_->through.empty() || isGeneric(instr.op))
    return void(std::ranges::for_each(reads ? instr.uses() : instr.defs(), offer));
  for (const Parameter& parameter : target_->info(instr.op).parameters) {
    if (!parameter.isResult && std::ranges::count(hazard_->through, parameter.type) > 0)
      offer(instr.use(parameter.index));
  }
}

HazardProbe::HazardProbe(const Target& target, const Hazard& hazard, const Instr& later)
    : target_(&target), hazard_(&hazard) {
  forEachRegister(later, !hazard.overwrites, [&](Reg reg) {
    target.addUnits(units_, reg);
    ++count_;
  });
}

HazardProbe::Finding HazardProbe::step(const Instr& earlier, u32 repeats) {
  const KindSet kinds = kindsOf(*target_, earlier);
  bool isHit = false;
  if (kinds & hazard_->after)
    forEachRegister(earlier, hazard_->overwrites, [&](Reg reg) { isHit |= target_->anyUnitIn(units_, reg); });
  if (isHit) return Finding::Hit;
  if (isGeneric(earlier.op)) return Finding::Undecided;
  for (size_t i = 0; const auto& [count, counted] : hazard_->limits) {
    if ((kinds & counted) && (seen_[i] += repeats) >= count) return Finding::Clear;
    ++i;
  }
  return Finding::Undecided;
}

bool ClauseProbe::add(const Instr& earlier) {
  for (const Operand& def : earlier.defs()) target_->addUnits(written_, def.reg);
  for (const Operand& use : earlier.uses()) {
    const auto isTiedToIt = [&](const Operand& def) { return def.tied && &earlier.use(def.form) == &use; };
    if (std::ranges::none_of(earlier.defs(), isTiedToIt)) target_->addUnits(read_, use.reg);
  }
  UnitSet both = read_;
  both &= written_;
  return both != UnitSet();
}

}  // namespace cg
