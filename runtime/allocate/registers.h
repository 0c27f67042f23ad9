// What the allocator needs to know about the registers of one function.
#pragma once

#include "target/budget.h"
#include "target/subtarget.h"

namespace cg {

class Registers {
 public:
  static constexpr u32 kMostBanks = 4;

  explicit Registers(Function& function)
      : target_(function.subtarget->target),
        reserved_(function.subtarget->reserved),
        preserved_(
            function.subtarget->convention(function.lanes.isKernel ? Signature() : function.signature).preserved),
        orders_(function.arena.array<std::span<const Reg>>(target_.classes.size())),
        short_(function.subtarget->mode->shortRegisters) {
    const bool reservesFramePointer =
        function.frame.needsFramePointer || function.subtarget->framePointer != Subtarget::FramePointer::Optional;
    if (reservesFramePointer) target_.addUnits(reserved_, function.subtarget->mode->framePointer);
    reserved_ |= function.subtarget->withheld;
    if (target_.hasLanes) reserved_ |= unitsOverBudget(function);
    arena_ = &function.arena;
  }

  const RegisterInfo& operator[](Reg reg) const { return target_.registers[reg]; }
  auto unitsOf(Reg reg) const { return target_.unitsOf(reg); }
  u32 unitCount() const { return target_.unitCount; }
  bool isReserved(Reg reg) const { return target_.anyUnitIn(reserved_, reg); }
  /// Whether a call in this function's own convention leaves it alone. A kernel goes by the usual one.
  bool isPreserved(Reg reg) const { return preserved_.has((*this)[reg].firstUnit); }
  /// Whether instructions are longer with it than with others of its bank.
  bool isLong(Reg reg) const {
    return short_ != kNoClass && !(*this)[reg].isIn(short_) && (*this)[reg].bank == bankOf(short_);
  }
  bool haveLengths() const { return short_ != kNoClass; }
  const UnitSet& reserved() const { return reserved_; }
  const UnitSet& preserved() const { return preserved_; }
  /// A bit for each unit, with those 64 apart sharing one. Good enough for preferences.
  u64 roughMask(Reg reg) const { return std::rotl(lowMask((*this)[reg].unitCount), (*this)[reg].firstUnit % 64); }

  /// The registers of a class that may be allocated, best first.
  std::span<const Reg> order(ClassId id) {
    if (orders_[id].empty()) {
      const std::span<Reg> usable = arena_->copy(target_.classes[id].registers);
      orders_[id] = {usable.begin(), std::ranges::remove_if(usable, [&](Reg reg) { return isReserved(reg); }).begin()};
    }
    return orders_[id];
  }

  u32 bankOf(ClassId id) const { return target_.classes[id].bank; }
  u32 unitsIn(ClassId id) const { return (*this)[target_.classes[id].registers.front()].unitCount; }

 private:
  const Target& target_;
  UnitSet reserved_;
  const UnitSet& preserved_;
  std::span<std::span<const Reg>> orders_;
  ClassId short_;
  Arena* arena_;
};

}  // namespace cg
