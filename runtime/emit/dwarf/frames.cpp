// Each step of a prologue is one group of glued instructions, and an epilogue undoes them in reverse. The frame's
// address is the stack pointer at entry.
#include "emit/dwarf/frames.h"

namespace cg::dwarf {
namespace {

enum Rule : u8 {
  kNothing = 0x00,
  kAdvanceFar = 0x04,
  kSavedAt = 0x05,
  kRestored = 0x06,
  kUnknown = 0x07,
  kInRegister = 0x09,
  kRememberRules = 0x0A,
  kRecallRules = 0x0B,
  kFrameFrom = 0x0C,
  kFrameDistance = 0x0E,
  // These have a small operand in their low bits.
  kShortAdvance = 0x40,
  kShortSavedAt = 0x80,
  kShortRestored = 0xC0,
};
constexpr u32 kShortLimit = 0x40;

class FrameRules {
 public:
  FrameRules(const Listing& listing, Bytes& rules)
      : listing_(listing), target_(listing.target), prologue_(listing.function.prologue), rules_(rules) {}

  void write() {
    if (prologue_.empty()) return;
    for (const Step& step : listing_.steps) {
      if (!step.isCode()) continue;
      // The jump over a literal pool takes the location of what follows.
      if (step.role == Step::Role::Exit && listing_.labelOf(step)) continue;
      if (passing_ && step.instr->defCount > 0 && step.instr->def().reg == passing_)
        markRestored(std::exchange(passing_, kNoReg), step.end());
      if (step.role != Step::Role::Exit) endEpilogue(step.offset);
      if (step.role == Step::Role::Prologue) followPrologue(step);
      if (step.role == Step::Role::Exit) followEpilogue(step);
    }
  }

 private:
  struct State {
    size_t stepsDone = 0;
    u64 depth = 0;  ///< Of the stack pointer.
    bool isFromFramePointer = false;
  };

  u32 numberOf(Reg reg) const { return target_.registers[reg].dwarf; }

  /// The rules that follow hold from this offset.
  Bytes& at(u32 offset) {
    const u32 distance = (offset - std::exchange(offset_, offset)) / target_.object.codeAlignment;
    if (distance >= kShortLimit) return rules_.byte(kAdvanceFar).integer(distance, 4);
    return distance > 0 ? rules_.byte(kShortAdvance | distance) : rules_;
  }

  void setDepth(u64 depth, u32 offset) {
    state_.depth = depth;
    if (!state_.isFromFramePointer) at(offset).byte(kFrameDistance).number(depth);
  }

  /// How far one instruction of an allocation moves the stack pointer. The last takes what the others leave, and so
  /// does one that has the distance in a register.
  u64 shareOf(const Instr& instr, const FrameStep& allocation) {
    if (!writesStackPointer(instr)) return 0;
    const auto amount = std::ranges::find_if(instr.uses(), &Operand::isImmediate);
    u64 share = instr.has(kGlued) && amount != instr.uses().end() ? std::abs(listing_.function.immediate(*amount)) : 0;
    if (share == 0) share = allocation.amount - moved_;
    moved_ = (moved_ + share) % allocation.amount;
    return share;
  }

  /// The registers of a pop. Zero for any other instruction of an epilogue.
  u64 listOf(const Instr& instr) const {
    return instr.defCount == 0 && instr.useCount == 1 && instr.use(0).isImmediate()
               ? listing_.function.immediate(instr.use(0))
               : 0;
  }

  bool writesStackPointer(const Instr& instr) const {
    return instr.defCount > 0 && instr.def().reg == target_.frame.stackPointer;
  }
  u64 bytesOf(const FrameStep& save) const {
    return u64{target_.classes[save.registerClass].bytes} * std::popcount(save.amount);
  }
  template <class Visit>
  void forEachSaved(const FrameStep& save, const Visit& visit) const {
    for (u64 mask = save.amount; mask != 0; mask &= mask - 1)
      visit(target_.registerWithEncoding(save.registerClass, std::countr_zero(mask)));
  }

  void followPrologue(const Step& step) {
    const FrameStep& action = prologue_[state_.stepsDone];
    if (action.kind == FrameStep::Kind::Allocate) setDepth(state_.depth + shareOf(*step.instr, action), step.end());
    if (action.kind == FrameStep::Kind::CheckStack) followStackCheck(step);
    if (step.instr->has(kGlued)) return;
    if (action.kind == FrameStep::Kind::Save) save(action, step.end());
    if (action.kind == FrameStep::Kind::SetFramePointer) {
      at(step.end()).byte(kFrameFrom).number(numberOf(framePointer_)).number(state_.depth - action.amount);
      state_.isFromFramePointer = true;
    }
    ++state_.stepsDone;
    body_ = state_;
  }

  /// A branch skips the way to a new segment, which ends in a return.
  void followStackCheck(const Step& step) {
    if ((step.traits & kJumps) && !step.instr->isPredicated()) {
      at(step.end()).byte(kRecallRules);
      pushed_ = {listing_.function.briefSaves.front().registers};
      state_.depth = bytesOf(pushed_.front());
    }
    const auto brief = std::ranges::find(listing_.function.briefSaves, step.instr, &BriefSave::instr);
    if (brief == listing_.function.briefSaves.end()) return;
    if (!brief->isPop) {
      save(pushed_.emplace_back(brief->registers), step.end());
      if (pushed_.size() == 1) rules_.byte(kRememberRules);
      return;
    }
    const FrameStep undone = pushed_.back();
    pushed_.pop_back();
    setDepth(state_.depth - bytesOf(undone), step.end());
    restore(undone, brief->registers.amount, step.end());
  }

  void save(const FrameStep& action, u32 offset) {
    setDepth(state_.depth + bytesOf(action), offset);
    u64 depth = state_.depth;
    forEachSaved(action, [&](Reg reg) {
      const u32 number = numberOf(reg);
      number < kShortLimit ? at(offset).byte(kShortSavedAt | number) : at(offset).byte(kSavedAt).number(number);
      rules_.number(depth / rules_.format().addressBytes);
      depth -= target_.classes[action.registerClass].bytes;
    });
  }

  /// The next registers of a save that takes several pops to undo.
  u64 takeLowest(u64 saved, int count) {
    u64 rest = saved & ~popped_;
    for (; count > 0; --count) rest &= rest - 1;
    const u64 taken = saved & ~popped_ & ~rest;
    popped_ = rest == 0 ? 0 : popped_ | taken;
    return taken;
  }

  void followEpilogue(const Step& step) {
    const Instr& instr = *step.instr;
    if (step.traits & kJumps) return endEpilogue(step.end());
    if (state_.stepsDone > 0 && prologue_[state_.stepsDone - 1].kind == FrameStep::Kind::SetFramePointer)
      --state_.stepsDone;
    if (state_.stepsDone == 0) return;
    FrameStep action = prologue_[state_.stepsDone - 1];
    // Before the saved registers come back, the stack pointer may be set from the frame pointer, or a spare reloaded.
    const bool isSave = action.kind == FrameStep::Kind::Save;
    if (isSave ? listOf(instr) == 0 : !writesStackPointer(instr)) return;
    if (isSave) action.amount = takeLowest(action.amount, std::popcount(listOf(instr)));
    const u64 depth = state_.depth - (isSave ? bytesOf(action) : shareOf(instr, action));
    if (moved_ == 0 && popped_ == 0) --state_.stepsDone;

    bool losesFramePointer = false;
    if (isSave) forEachSaved(action, [&](Reg reg) { losesFramePointer |= reg == framePointer_; });
    const bool keepsRules = state_.isFromFramePointer && !losesFramePointer;
    if (keepsRules && (!isSave || instr.isPredicated())) {
      state_.depth = depth;
      return;
    }
    if (!std::exchange(hasRemembered_, true)) at(step.end()).byte(kRememberRules);
    // No rule can ask whether the instruction ran. A backtrace that stops is better than one that is wrong.
    if (instr.isPredicated()) {
      at(step.end()).byte(kUnknown).number(numberOf(target_.frame.returnAddress));
      return;
    }
    setDepth(depth, step.end());
    if (!keepsRules && std::exchange(state_.isFromFramePointer, false))
      at(step.end()).byte(kFrameFrom).number(numberOf(target_.frame.stackPointer)).number(depth);
    if (isSave) restore(action, listOf(instr), step.end());
  }

  void markRestored(Reg reg, u32 offset) {
    const u32 number = numberOf(reg);
    number < kShortLimit ? at(offset).byte(kShortRestored | number) : at(offset).byte(kRestored).number(number);
  }

  /// A register that no pop can name comes back by way of another.
  void restore(const FrameStep& saved, u64 popped, u32 offset) {
    forEachSaved(saved, [&](Reg reg) {
      if (saved.amount == popped) return markRestored(reg, offset);
      passing_ = reg;
      const Reg holder = target_.registerWithEncoding(saved.registerClass, std::countr_zero(popped));
      at(offset).byte(kInRegister).number(numberOf(reg)).number(numberOf(holder));
    });
  }

  void endEpilogue(u32 offset) {
    if (std::exchange(hasRemembered_, false) && offset < listing_.size) at(offset).byte(kRecallRules);
    if (body_.stepsDone != prologue_.size()) return;
    state_ = body_;
    popped_ = 0;
  }

  const Listing& listing_;
  const Target& target_;
  std::span<const FrameStep> prologue_;
  Bytes& rules_;
  Reg framePointer_ = listing_.function.subtarget->mode->framePointer;
  State state_, body_;
  std::vector<FrameStep> pushed_;  ///< By the stack check.
  Reg passing_ = kNoReg;
  u64 popped_ = 0;  ///< Of the current save so far.
  u32 offset_ = 0;
  u64 moved_ = 0;  ///< By the current group so far.
  bool hasRemembered_ = false;
};

void closeEntry(Contents& section, u32 start) {
  while (section.size() % section.format().addressBytes != 0) section.byte(kNothing);
  section.closeLength(start);
}

}  // namespace

void writeFrameRules(const Listing& listing, Bytes& rules) { FrameRules(listing, rules).write(); }

void writeCommonFrame(const Target& target, Contents& section) {
  constexpr u32 kCommonMark = ~u32{0};
  constexpr u8 kVersion = 4;
  const u8 addressBytes = section.format().addressBytes;
  const u32 start = section.openLength();
  section.integer(kCommonMark, Format::kOffsetBytes).byte(kVersion).string("").byte(addressBytes).byte(0);
  section.number(target.object.codeAlignment).signedNumber(-addressBytes);
  section.number(target.registers[target.frame.returnAddress].dwarf);
  section.byte(kFrameFrom).number(target.registers[target.frame.stackPointer].dwarf).number(0);
  closeEntry(section, start);
}

void writeFrame(const Description& function, CodePlace start, CodePlace common, Contents& section) {
  const u32 entry = section.openLength();
  section.refer(common, Format::kOffsetBytes).address(start);
  section.integer(function.size, section.format().addressBytes).append(function.frameRules);
  closeEntry(section, entry);
}

}  // namespace cg::dwarf
