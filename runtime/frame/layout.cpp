#include "frame/layout.h"

#include "support/error.h"
#include "target/platform.h"

namespace cg {
namespace {

constexpr i64 kLargestFrame = INT32_MAX - (1 << 20);

class Layouter {
 public:
  Layouter(Function& function, const FrameUsage& usage)
      : function_(function),
        target_(function.subtarget->target),
        frame_(target_.frame),
        usage_(usage),
        owned_(function.arena) {}

  FrameLayout run() {
    collectSlots();
    if (frame_.stackPointer) planSaves();
    placeSlots();
    checkLimit();
    if (!frame_.stackPointer) return layout_;
    if (layout_.size > layout_.savedBytes)
      function_.prologue.push_back(
          {FrameStep::Kind::Allocate, kNoClass, static_cast<u64>(layout_.size - layout_.savedBytes)});
    if (function_.subtarget->splitsStack && layout_.size > 0) checkStack();
    return layout_;
  }

 private:
  void checkStack() {
    if (function_.signature.variadic) fail("a variadic function is not supported on a split stack");
    function_.prologue.insert(function_.prologue.begin(),
                              {FrameStep::Kind::CheckStack, kNoClass, static_cast<u64>(layout_.size)});
  }

  /// Names the variables that share a slot's memory.
  std::string describeLocals(SlotId owner) const {
    std::string names;
    for (u32 i = 0; i < function_.slots.size(); ++i) {
      const Slot& slot = function_.slots[SlotId(i)];
      if (!slot.variable || (SlotId(i) != owner && slot.home != owner)) continue;
      MetadataDecoder& metadata = *function_.metadata;
      const Metadata variable = metadata.decode(slot.variable);
      names += fmt::format("{}'{}' ({})", names.empty() ? "" : ", ", metadata.text(variable.name),
                           metadata.describeLine(slot.variable, variable.line));
    }
    return names.empty() ? "a local object" : names;
  }

  void checkLimit() const {
    const u32 given = function_.subtarget->machine.options->stackLimit;
    const i64 limit = given != 0 ? given : frame_.limit;
    i64 depth = 0;
    for (const SlotId id : owned_) depth = std::max(depth, -function_.slots[id].offset);
    if (frame_.limit == 0 || depth <= limit) return;
    std::string contents;
    u64 spilled = 0;
    for (const SlotId id : owned_) {
      const Slot& slot = function_.slots[id];
      if (slot.kind == Slot::Kind::Spill) spilled += slot.size;
      if (slot.kind == Slot::Kind::Local) contents += fmt::format("\n  {:>6} bytes: {}", slot.size, describeLocals(id));
    }
    if (spilled > 0) contents += fmt::format("\n  {:>6} bytes: spilled registers", spilled);
    fail("the stack frame of {} bytes is over the limit of {} (see -{}-stack-size). It holds:{}", depth, limit,
         target_.name, contents);
  }

  void collectSlots() {
    for (u32 i = 0; i < usage_.slots.size(); ++i) {
      if (const SlotId home = function_.slots[SlotId(i)].home; home && usage_.slots[i]) usage_.slots[home.index] = true;
    }
    for (u32 i = 0; i < usage_.slots.size(); ++i) {
      const Slot& slot = function_.slots[SlotId(i)];
      if (!usage_.slots[i] || slot.home || slot.kind > Slot::Kind::Spill) continue;
      if (slot.size > kLargestFrame) fail("a local object of {} bytes is too large", slot.size);
      owned_.push_back(SlotId(i));
    }
  }

  void planSaves() {
    const FrameFacts& facts = function_.frame;
    UnitSet kept = function_.subtarget->ownConvention(function_.signature).preserved;
    target_.addUnits(kept, frame_.returnAddress);
    UnitSet changed = usage_.written;
    if (facts.needsFramePointer) {
      target_.addUnits(changed, framePointer_);
      target_.addUnits(changed, frame_.returnAddress);
    }
    if (mayNeedProbe()) changed |= target_.platform->probeClobbers;
    layout_.unsaved = kept;
    layout_.savedBytes = facts.homedBytes;
    if (facts.homedBytes > 0) function_.prologue.push_back({FrameStep::Kind::Allocate, kNoClass, facts.homedBytes});

    u64 record = 0;
    for (const auto& [id, consecutive] : frame_.saved) {
      const RegisterClass& saved = target_.classes[id];
      u64 mask = 0;
      u64 spare = 0;
      for (const Reg reg : saved.registers) {
        if (!kept.has(target_.registers[reg].firstUnit) || target_.anyUnitIn(function_.subtarget->reserved, reg))
          continue;
        const u64 bit = u64{1} << target_.registers[reg].encoding;
        if (target_.anyUnitIn(changed, reg)) {
          mask |= bit;
        } else if (!target_.anyUnitIn(function_.subtarget->withheld, reg)) {
          spare |= bit;
        }
      }
      if (mask == 0) continue;
      if (consecutive) mask = lowMask(std::bit_width(mask)) & ~lowMask(std::countr_zero(mask));
      // One more register in a push is cheaper than moving the stack pointer only to align it.
      const bool isMisaligned = (layout_.savedBytes + i64{std::popcount(mask)} * saved.bytes) % frame_.alignment != 0;
      if (!consecutive && isMisaligned && facts.makesCalls && owned_.empty() && facts.outgoingBytes == 0)
        mask |= spare & -spare;
      record |= recordToSaveLast(id);
      mask &= ~recordToSaveLast(id);
      const u64 later = mask & withinFrameRecord(id);
      if (mask != later) save(id, mask & ~later);
      if (later != 0) save(id, later);
    }
    if (record != 0) save(target_.registers[framePointer_].home, record);
    layout_.unsaved |= function_.subtarget->reserved;
    layout_.unsaved |= function_.subtarget->withheld;
    if (facts.needsFramePointer || function_.subtarget->framePointer != Subtarget::FramePointer::Optional)
      target_.addUnits(layout_.unsaved, framePointer_);
  }

  /// Errs towards yes, as the saved registers are chosen before the slots are placed.
  bool mayNeedProbe() const {
    const u32 limit = function_.subtarget->probeBytes;
    if (limit == 0) return false;
    u64 bytes = function_.frame.outgoingBytes + u64{4} * frame_.alignment;
    for (const SlotId id : owned_) bytes += function_.slots[id].size + function_.slots[id].alignment - 1;
    if (bytes >= limit && std::ranges::contains(function_.signature.arguments, true, &Argument::nest))
      fail("the attribute 'nest' is not supported with a frame that needs a stack probe");
    return bytes >= limit;
  }

  /// The frame pointer and the return address, if they go below the other saved registers.
  u64 recordToSaveLast(ClassId id) const {
    const RegisterInfo& pointer = target_.registers[framePointer_];
    if (!function_.frame.movesStackPointer || !target_.platform || !target_.platform->replaysFrames ||
        pointer.home != id)
      return 0;
    return u64{1} << pointer.encoding | u64{1} << target_.registers[frame_.returnAddress].encoding;
  }

  /// The registers that one push would put between the saved frame pointer and the return address.
  u64 withinFrameRecord(ClassId id) const {
    const RegisterInfo& pointer = target_.registers[framePointer_];
    const RegisterInfo& link = target_.registers[frame_.returnAddress];
    if (!function_.frame.needsFramePointer || !pointer.isIn(id) || !link.isIn(id)) return 0;
    return lowMask(link.encoding) & ~lowMask(pointer.encoding + 1);
  }

  void save(ClassId id, u64 mask) {
    const RegisterClass& saved = target_.classes[id];
    layout_.savedBytes += i64{std::popcount(mask)} * saved.bytes;
    function_.prologue.push_back({FrameStep::Kind::Save, id, mask});
    for (const Reg reg : saved.registers) {
      if (!((mask >> target_.registers[reg].encoding) & 1)) continue;
      for (const u32 unit : target_.unitsOf(reg)) layout_.unsaved.remove(unit);
    }
    const RegisterInfo& pointer = target_.registers[framePointer_];
    if (!function_.frame.needsFramePointer || !pointer.isIn(id) || !((mask >> pointer.encoding) & 1)) return;
    const u64 above = u64{saved.bytes} * std::popcount(mask & lowMask(pointer.encoding));
    layout_.framePointerOffset = static_cast<i64>(above) - layout_.savedBytes;
    function_.prologue.push_back({FrameStep::Kind::SetFramePointer, kNoClass, above});
  }

  void placeSlots() {
    const FrameFacts& facts = function_.frame;
    const bool fromTop = facts.movesStackPointer || !frame_.stackPointer;
    i64 estimate = layout_.savedBytes + facts.outgoingBytes + facts.incomingBytes + usage_.largestAddend +
                   2 * i64{frame_.alignment};
    for (const SlotId id : owned_)
      estimate += static_cast<i64>(function_.slots[id].size + function_.slots[id].alignment - 1);
    std::ranges::sort(owned_, {}, [&](SlotId id) {
      const Slot& slot = function_.slots[id];
      return std::tuple(slot.kind == Slot::Kind::Spill, ~slot.size, ~slot.alignment, id.index);
    });
    if (fromTop && frame_.stackPointer) std::ranges::reverse(owned_);
    if (facts.hasGuard)
      std::ranges::stable_sort(owned_, std::greater(), [&](SlotId id) { return function_.slots[id].rank; });
    if (estimate > usage_.shortestReach && !usage_.parking) {
      const u32 bytes = target_.pointerBits / 8;
      layout_.emergency = function_.slots.add({Slot::Kind::Spill, bytes, bytes});
      owned_.insert(facts.needsFramePointer ? owned_.begin() : owned_.end(), layout_.emergency);
    }

    i64 depth = layout_.savedBytes;
    for (const SlotId id : owned_) {
      Slot& slot = function_.slots[id];
      depth = alignUp(depth + static_cast<i64>(slot.size), slot.alignment);
      slot.offset = -depth;
    }
    const bool staysAligned = facts.makesCalls || depth > layout_.savedBytes || facts.movesStackPointer;
    layout_.size =
        staysAligned ? alignUp(depth, frame_.alignment) + alignUp(facts.outgoingBytes, frame_.alignment) : depth;
    if (layout_.size > kLargestFrame) fail("the stack frame of {} bytes is too large", layout_.size);
    for (Slot& slot : function_.slots) {
      if (slot.home) slot.offset += function_.slots[slot.home].offset;
      if (slot.kind == Slot::Kind::Outgoing) slot.offset = -layout_.size;
      if (slot.kind == Slot::Kind::Frame) slot.offset = layout_.framePointerOffset;
    }
  }

  Function& function_;
  const Target& target_;
  const FrameInfo& frame_;
  const FrameUsage& usage_;
  Reg framePointer_ = function_.subtarget->mode->framePointer;
  Scratch<SlotId> owned_;  ///< The slots that need memory of their own.
  FrameLayout layout_;
};

}  // namespace

FrameLayout layOutFrame(Function& function, const FrameUsage& usage) { return Layouter(function, usage).run(); }

}  // namespace cg
