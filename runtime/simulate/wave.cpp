#include "simulate/wave.h"

#include "emit/object.h"
#include "support/error.h"

namespace cg {
namespace {

/// What a register holds before anything has written it.
constexpr u32 kGarbage = 0xDEADBEEF;
constexpr u32 kUnitBits = 32;

u64 updated(AtomicKind kind, u64 old, u64 operand, Type type) {
  const auto with = [&](Op op) { return calculate({op, type, {type, type}}, {old, operand}, true); };
  switch (kind) {
    case AtomicKind::Exchange: return operand;
    case AtomicKind::Add: return with(Op::Add);
    case AtomicKind::Sub: return with(Op::Sub);
    case AtomicKind::And: return with(Op::And);
    case AtomicKind::Or: return with(Op::Or);
    case AtomicKind::Xor: return with(Op::Xor);
    case AtomicKind::SMax: return with(Op::SMax);
    case AtomicKind::SMin: return with(Op::SMin);
    case AtomicKind::UMax: return with(Op::UMax);
    case AtomicKind::UMin: return with(Op::UMin);
    case AtomicKind::FAdd: return with(Op::FAdd);
    case AtomicKind::IncrementWrap: return old >= operand ? 0 : old + 1;
    case AtomicKind::DecrementWrap: return old == 0 || old > operand ? operand : old - 1;
    default: fail("the atomic '{}' cannot be simulated", kAtomicKindNames[static_cast<u8>(kind)]);
  }
}

}  // namespace

Wave::Wave(Program& program, Memory& memory)
    : program_(program),
      memory_(memory),
      target_(program.subtarget().target),
      laneCount_(program.subtarget().laneCount),
      units_(size_t{target_.unitCount} * laneCount_, kGarbage),
      scoreboard_(program.subtarget()) {}

void Wave::start(u64 address) {
  address_ = address;
  state = State::Running;
  instructions = cycles = 0;
  scoreboard_.wait({0, 0, 0});
  for (std::deque<u64>& times : finishTimes_) times.clear();
  history_.clear();
}

u64 Wave::read(Reg reg, u32 lane) const {
  const RegisterInfo& info = target_.registers[reg];
  return unit(info.firstUnit, lane) | (info.unitCount > 1 ? u64{unit(info.firstUnit + 1, lane)} << kUnitBits : 0);
}

void Wave::write(Reg reg, u64 value, u32 lane) {
  for (const u32 index : target_.unitsOf(reg)) unit(index, lane) = std::exchange(value, value >> kUnitBits);
}

u64 Wave::maskIn(Reg reg) const { return reg == target_.lanes.discarding ? 0 : zeroExtend(read(reg), laneCount_); }

void Wave::run(u32 most) {
  try {
    for (; most > 0 && state == State::Running; --most, address_ = next_) {
      current_ = nullptr;
      current_ = &program_.at(address_);
      next_ = address_ + current_->bytes;
      active_ = !target_.hasLanes || target_.info(current_->instr->op).allLanes ? lowMask(laneCount_)
                                                                                : maskIn(target_.lanes.active);
      lanesInUse_ = current_->crossesLanes ? laneCount_ : std::bit_width(active_);
      check(*current_->instr);
      account(*current_->instr);
      cells_.resize(std::max<size_t>(cells_.size(), size_t{current_->cellCount + 1} * laneCount_));
      for (const Step& step : current_->steps) execute(step);
    }
  } catch (const Error& error) {
    fail("at address {}{}: {}", zeroExtend(address_, 32),
         current_ ? fmt::format(", `{}`", program_.print(*current_->instr)) : "", error.what());
  }
}

template <class Visit>
void Wave::forLanes(const Step& step, Visit&& visit) {
  for (u32 lane = 0, count = step.result.varies ? lanesInUse_ : 1; lane < count; ++lane) visit(lane);
}

void Wave::execute(const Step& step) {
  const auto operand = [&](u32 index, u32 lane = 0) { return valueOf(step.operands[index], lane); };
  switch (step.what.op) {
    case Op::ReadRegister: return readRegister(step);
    case Op::WriteRegister: return writeRegister(step);
    case Op::ReadState:
    case Op::WriteState:
      state_.resize(std::max<size_t>(state_.size(), step.attributes[0] + 1));
      step.operandCount == 0 ? cell(step.result, 0) = state_[step.attributes[0]]
                             : state_[step.attributes[0]] = operand(0);
      return;
    case Op::Load:
    case Op::LoadZExt:
    case Op::LoadSExt:
    case Op::Store:
    case Op::StoreTrunc:
    case Op::AtomicUpdate:
    case Op::CompareExchange:
      return forLanes(step, [&](u32 lane) {
        if (!current_->isVector || ((active_ >> lane) & 1)) access(step, lane);
      });
    case Op::LaneIndex:
    case Op::ActiveAnd:
    case Op::FirstLane:
    case Op::ReadLane:
    case Op::SendToLane: return crossLanes(step);
    case Op::NextAddress: cell(step.result, 0) = address_ + current_->bytes; return;
    case Op::GotoIf:
      if (operand(0)) next_ = operand(1);
      return;
    case Op::Call:
    case Op::Goto:
      next_ = operand(0);
      // A jump to a computed address takes long enough for any hazard to pass.
      if (step.operands[0].index != Cell::kConstant) history_.clear();
      return;
    case Op::Wait:
      return wait({static_cast<i32>(step.attributes[0]), static_cast<i32>(step.attributes[1]),
                   static_cast<i32>(step.attributes[2])});
    case Op::Pause:
      history_.front().repeats = step.attributes[0];
      cycles += step.attributes[0] - 1;
      return;
    case Op::KeepDenormals: keepsDenormals = operand(0) != 0; return;
    case Op::OffsetRegisters: return offsetRegisters(step);
    case Op::Barrier: state = State::AtBarrier; return;
    case Op::EndWave: state = State::Ended; return;
    case Op::Trap: fail("the code trapped");
    case Op::DebugTrap:
    case Op::Fence: return;
    default: break;
  }
  if (step.what.result.bits() > 64 || step.what.types[0].bits() > 64) return moveLimbs(step);
  forLanes(step, [&](u32 lane) {
    cell(step.result, lane) =
        calculate(step.what, {operand(0, lane), operand(1, lane), operand(2, lane), operand(3, lane)}, keepsDenormals);
  });
}

void Wave::moveLimbs(const Step& step) {
  const Op op = step.what.op;
  if (std::max(step.what.result.bits(), step.what.types[0].bits()) != 128 ||
      (op != Op::Low && op != Op::High && op != Op::Pair))
    fail("the operation '{}' cannot be simulated at this width", genericInfo(op).name);
  forLanes(step, [&](u32 lane) {
    cell(step.result, lane) = valueOf(step.operands[0], lane, op == Op::High ? 1 : 0);
    if (op == Op::Pair) cell(step.result, lane, 1) = valueOf(step.operands[1], lane);
  });
}

/// The instruction's own sources have been read already, from the wrong place.
void Wave::offsetRegisters(const Step& step) {
  sourceOffset_ = valueOf(step.operands[0], 0);
  resultOffset_ = valueOf(step.operands[1], 0);
  for (const Step& earlier : std::span(current_->steps.data(), &step)) {
    if (earlier.what.op == Op::ReadRegister) readRegister(earlier);
  }
}

u32 Wave::firstUnitOf(Reg reg, u32 offset) const {
  const RegisterInfo& info = target_.registers[reg];
  if (offset == 0 || !target_.isPerLane(reg)) return info.firstUnit;
  const Reg meant = offset < target_.unitCount ? target_.registerAt(info.home, info.firstUnit + offset) : kNoReg;
  if (!meant || target_.anyUnitIn(undeclared, meant))
    fail("{} plus {} is beyond the registers that the kernel declares", info.name, offset);
  return info.firstUnit + offset;
}

void Wave::readRegister(const Step& step) {
  const Reg reg = step.attributes[0];
  const RegisterInfo& info = target_.registers[reg];
  const u32 first = firstUnitOf(reg, sourceOffset_);
  const u32 bits = step.what.result.bits();
  forLanes(step, [&](u32 lane) {
    if (bits == 1) {
      cell(step.result, lane) = (maskIn(reg) >> lane) & 1;
      return;
    }
    for (u32 i = 0; i < info.unitCount; ++i) {
      const u64 part = reg == target_.lanes.discarding ? 0 : zeroExtend(unit(first + i, lane), bits);
      u64& limb = cell(step.result, lane, i / 2);
      limb = i % 2 == 0 ? part : limb | part << kUnitBits;
    }
  });
}

void Wave::writeRegister(const Step& step) {
  const Reg reg = step.attributes[0];
  const Cell& source = step.operands[0];
  if (step.what.types[0] == kBool) {
    u64 mask = 0;
    for (u32 lane = 0; lane < lanesInUse_; ++lane) mask |= (valueOf(source, lane) & 1) << lane;
    return write(reg, mask & active_);
  }
  const RegisterInfo& info = target_.registers[reg];
  const u32 first = firstUnitOf(reg, resultOffset_);
  for (u64 lanes = target_.isPerLane(reg) ? active_ : 1; lanes != 0; lanes &= lanes - 1) {
    const u32 lane = std::countr_zero(lanes);
    for (u32 i = 0; i < info.unitCount; ++i)
      unit(first + i, lane) = valueOf(source, lane, i / 2) >> (i % 2 * kUnitBits);
  }
}

void Wave::crossLanes(const Step& step) {
  const auto operand = [&](u32 index, u32 lane) { return valueOf(step.operands[index], lane); };
  const auto result = [&](u32 lane) -> u64 {
    switch (step.what.op) {
      case Op::LaneIndex: return lane;
      case Op::ActiveAnd: return operand(0, lane) & (active_ >> lane) & 1;
      case Op::FirstLane: return operand(0, active_ == 0 ? 0 : std::countr_zero(active_));
      case Op::ReadLane: return operand(0, operand(1, lane) % laneCount_);
      default: break;
    }
    for (u32 sender = laneCount_; sender-- > 0;) {
      if (((active_ >> sender) & 1) && operand(1, sender) % laneCount_ == lane) return operand(0, sender);
    }
    return 0;
  };
  forLanes(step, [&](u32 lane) { cell(step.result, lane) = result(lane); });
}

/// Reads up to eight bytes, and replaces them if `stored` is given.
u64 Wave::transfer(const Step& step, u32 lane, u64 address, u32 bytes, const u64* stored) {
  u64 old = 0;
  for (u32 done = 0; done < bytes;) {
    const u32 count = std::min<u32>(bytes - done, 4 - (address + done) % 4);
    u8* place = memory_.locate(*this, lane, step.space, address + done, count, stored != nullptr);
    old |= loadInteger(place, count, false) << 8 * done;
    if (stored) storeInteger(place, *stored >> 8 * done, count, false);
    done += count;
  }
  return old;
}

void Wave::access(const Step& step, u32 lane) {
  const Op op = step.what.op;
  const auto operand = [&](u32 index, u32 limb = 0) { return valueOf(step.operands[index], lane, limb); };
  const bool stores = op == Op::Store || op == Op::StoreTrunc;
  const u64 address = operand(stores ? 1 : 0);
  const Type type = stores ? step.what.types[0] : step.what.result;
  const bool isNarrow = op == Op::LoadZExt || op == Op::LoadSExt || op == Op::StoreTrunc;
  const u32 bytes = isNarrow ? step.attributes[0] / 8 : type.bytes();
  for (u32 limb = 0; 8 * limb < bytes; ++limb) {
    const u64 stored = stores ? operand(0, limb) : 0;
    const u64 old =
        transfer(step, lane, address + u64{8} * limb, std::min(bytes - 8 * limb, 8U), stores ? &stored : nullptr);
    if (!stores)
      cell(step.result, lane, limb) = op == Op::LoadSExt ? zeroExtend(signExtend(old, 8 * bytes), type.bits()) : old;
  }
  if (op != Op::AtomicUpdate && op != Op::CompareExchange) return;
  if (address % bytes != 0) fail("lane {} makes an atomic access that is not aligned", lane);
  const u64 old = cell(step.result, lane);
  const u64 next = op == Op::AtomicUpdate ? updated(static_cast<AtomicKind>(step.attributes[0]), old, operand(1), type)
                   : old == operand(1)    ? operand(2)
                                          : old;
  transfer(step, lane, address, bytes, &next);
}

}  // namespace cg
