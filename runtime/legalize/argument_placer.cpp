#include "legalize/argument_placer.h"

#include "support/error.h"

namespace cg {

size_t ArgumentPlacer::afterLastTaken(const Placement& placement) const {
  size_t index = placement.registers.size();
  while (index > 0 && !isTaken(placement.registers[index - 1])) --index;
  return index;
}

Location ArgumentPlacer::place(const Placement& placement, u32 count, u32 alignment, bool separate) {
  constexpr u64 kMostStackBytes = u64{1} << 30;
  const std::span<const Reg> all = placement.registers;
  const u32 partBytes = placement.type.bytes();
  const auto isFreeFrom = [&](size_t first) {
    return std::ranges::none_of(all.subspan(first, count), [&](Reg reg) { return isTaken(reg); });
  };

  size_t first = placement.backfill ? 0 : afterLastTaken(placement);
  const size_t step = placement.aligned && alignment >= 2 * partBytes ? 2 : 1;
  first = std::min(alignUp(first, step), all.size());
  while (first + count <= all.size() && !isFreeFrom(first)) first += step;
  first = std::min(first, all.size());

  const bool fits = first + count <= all.size();
  if (!fits && separate && placement.backfill) first = afterLastTaken(placement);
  const bool straddles = separate || (placement.split && (stackBytes_ == 0 || convention_.packsStack));
  const size_t inRegisters = fits ? count : straddles ? all.size() - first : 0;
  Location location{placement.type, count, all.subspan(first, inRegisters), static_cast<u32>(all.size() - first)};
  // Once one of a kind is on the stack, the rest follow it there.
  for (const Reg reg : fits ? location.registers : all) target_.addUnits(taken_, reg);
  if (fits) return location;

  const u32 slot = std::max<u32>(convention_.stackSlotBytes, 1);
  location.stride = alignUp(partBytes, slot);
  location.stackOffset =
      alignUp(stackBytes_, convention_.packsStack ? slot : std::clamp(alignment, slot, target_.frame.alignment));
  if (static_cast<u64>(location.offsetOf(count)) > kMostStackBytes)
    fail("the arguments take more than {} bytes", kMostStackBytes);
  stackBytes_ = location.offsetOf(count);
  return location;
}

}  // namespace cg
