#include "device_memory.h"

#include "support/error.h"

namespace cg::amdgpu {
namespace {

enum Space : u8 { kFlat = 0, kShared = 3, kPrivate = 5, kBuffer = 7 };

constexpr u32 kAllocationShift = 36;
/// An allocation starts just below a multiple of 4 GiB, so that a lost carry shows.
constexpr u64 kStart = 0xFFFFFF00;
constexpr u32 kBufferOffsetBits = 20;
constexpr u8 kGarbage = 0xA5;

}  // namespace

DeviceMemory::DeviceMemory(const Subtarget& subtarget)
    : laneCount_(subtarget.laneCount),
      flatScratch_(subtarget.target.findRegister("flat_scratch_lo", subtarget.features)),
      target_(subtarget.target),
      scratch_(allocate("scratch memory", {}, true)) {}

u64 DeviceMemory::allocate(std::string name, std::vector<u8> bytes, bool isWritable, u32 granule) {
  const size_t size = bytes.size();
  bytes.resize(alignUp(size, granule), kGarbage);
  allocations_.push_back({std::move(name), std::move(bytes), size, isWritable});
  return (u64{allocations_.size()} << kAllocationShift) + kStart;
}

std::span<u8> DeviceMemory::contents(u64 address) {
  Allocation& allocation = allocations_.at((address >> kAllocationShift) - 1);
  return std::span(allocation.bytes).first(allocation.size);
}

void DeviceMemory::startGroup(u32 sharedBytes, u32 waveCount, u32 scratchBytesPerLane) {
  shared_.assign(sharedBytes, kGarbage);
  waveScratchBytes_ = alignUp(scratchBytesPerLane, 4) * laneCount_;
  Allocation& scratch = allocations_.front();
  scratch.bytes.assign(scratch.size = size_t{waveCount + 1} * waveScratchBytes_, kGarbage);
}

u8* DeviceMemory::locateGlobal(const Wave& wave, u32 lane, u64 address, u32 bytes, bool writes) {
  const u64 index = (address >> kAllocationShift) - 1;
  if (index >= allocations_.size()) fail("lane {} accesses {:#x}, which is in no buffer", lane, address);
  Allocation& allocation = allocations_[index];
  const auto offset = static_cast<i64>(zeroExtend(address, kAllocationShift) - kStart);
  if (index == 0 && static_cast<u64>(offset - scratchOffset(wave)) >= waveScratchBytes_)
    fail("lane {} accesses scratch memory outside its {} bytes", lane, waveScratchBytes_ / laneCount_);
  if (offset < 0 || static_cast<u64>(offset) + bytes > allocation.bytes.size())
    fail("lane {} accesses byte {} of {}, which has {}", lane, offset, allocation.name, allocation.size);
  if (writes && !allocation.isWritable) fail("lane {} writes to {}", lane, allocation.name);
  return &allocation.bytes[offset];
}

/// The lanes' words are interleaved.
u8* DeviceMemory::locatePrivate(const Wave& wave, u32 lane, u64 base, u32 offset, u32 bytes) {
  if (offset >= waveScratchBytes_ / laneCount_)
    fail("lane {} accesses scratch memory outside its {} bytes", lane, waveScratchBytes_ / laneCount_);
  return locateGlobal(wave, lane, base + (u64{offset} / 4 * laneCount_ + lane) * 4 + offset % 4, bytes, true);
}

u8* DeviceMemory::locate(const Wave& wave, u32 lane, u8 space, u64 address, u32 bytes, bool writes) {
  const u64 window = space == kFlat ? address & ~lowMask(32) : 0;
  if (space == kShared || window == kSharedWindow) {
    const auto offset = static_cast<u32>(address);
    if (u64{offset} + bytes > shared_.size())
      fail("lane {} accesses byte {} of local memory, which has {}", lane, offset, shared_.size());
    return &shared_[offset];
  }
  if (space == kBuffer)
    return locatePrivate(wave, lane, address >> kBufferOffsetBits, zeroExtend(address, kBufferOffsetBits), bytes);
  if (window == kPrivateWindow && flatScratch_) {
    const u32 low = target_.registers[flatScratch_].firstUnit;
    return locatePrivate(wave, lane, u64{wave.unit(low + 1)} << 32 | wave.unit(low), address, bytes);
  }
  if (space == kPrivate || window == kPrivateWindow)
    return locatePrivate(wave, lane, scratch_ + scratchOffset(wave), address, bytes);
  return locateGlobal(wave, lane, address, bytes, writes);
}

}  // namespace cg::amdgpu
