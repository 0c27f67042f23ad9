// The memory that a simulated kernel sees. Each allocation is far from the others, so that a stray access hits none.
#pragma once

#include "simulate/wave.h"

namespace cg::amdgpu {

class DeviceMemory final : public Memory {
 public:
  static constexpr u64 kSharedWindow = u64{1} << 48;
  static constexpr u64 kPrivateWindow = u64{2} << 48;

  explicit DeviceMemory(const Subtarget& subtarget);

  /// Returns its address. Accesses may go on to the next multiple of `granule`.
  u64 allocate(std::string name, std::vector<u8> bytes, bool isWritable, u32 granule = 4);
  std::span<u8> contents(u64 address);

  /// Gives a group its shared memory, and each of its waves scratch memory.
  void startGroup(u32 sharedBytes, u32 waveCount, u32 scratchBytesPerLane);
  u64 scratchAddress() const { return scratch_; }
  u32 scratchOffset(const Wave& wave) const { return (wave.number + 1) * waveScratchBytes_; }

  u8* locate(const Wave& wave, u32 lane, u8 space, u64 address, u32 bytes, bool writes) override;

 private:
  struct Allocation {
    std::string name;
    std::vector<u8> bytes;  ///< With what reads may run on into.
    size_t size;
    bool isWritable;
  };

  u8* locateGlobal(const Wave& wave, u32 lane, u64 address, u32 bytes, bool writes);
  u8* locatePrivate(const Wave& wave, u32 lane, u64 base, u32 offset, u32 bytes);

  u32 laneCount_;
  Reg flatScratch_;  ///< Its low half, where the code must set it.
  const Target& target_;
  std::vector<Allocation> allocations_;
  std::vector<u8> shared_;
  u64 scratch_;
  u32 waveScratchBytes_ = 0;
};

}  // namespace cg::amdgpu
