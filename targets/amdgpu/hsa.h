// The formats of an HSA code object, which its writer and its launcher share.
#pragma once

#include <string>

#include "simulate/elf_file.h"
#include "target/subtarget.h"

namespace cg::amdgpu {

/// What the hardware reads to start a kernel. It is stored as it is, on a little-endian host.
struct Descriptor {
  u32 sharedBytes = 0, scratchBytes = 0, argumentBytes = 0, reserved0 = 0;
  i64 entryOffset = 0;
  std::array<u32, 5> reserved1{};
  u32 resources3 = 0, resources1 = 0, resources2 = 0;
  u16 properties = 0, preloadedArguments = 0;
  u32 reserved2 = 0;
};
static_assert(sizeof(Descriptor) == 64 && std::endian::native == std::endian::little);

/// Where each field starts.
enum Resources1 : u8 {
  kVectorBlocks = 0,
  kScalarBlocks = 6,
  kSingleDenormals = 16,
  kOtherDenormals = 18,
  kClampsNan = 21,
  kIeeeMode = 23,
  kSpansUnits = 29,
  kOrderedMemory = 30,
  kForwardProgress = 31
};
enum Resources2 : u8 { kHasScratch = 0, kUserRegisters = 1, kGroupIdX = 7, kLaneAxes = 11 };
enum Property : u8 { kWave32 = 10, kDynamicStack = 11 };

/// The inputs that the first properties turn on, in the order of their bits and of their registers.
inline constexpr std::pair<std::string_view, u32> kUserInputs[] = {{"scratch_descriptor", 4}, {"dispatch_packet", 2},
                                                                   {"queue_address", 2},      {"kernel_arguments", 2},
                                                                   {"dispatch_id", 2},        {"flat_scratch_low", 2}};

inline constexpr std::string_view kNoteOwner("AMDGPU\0\0", 8);
inline constexpr u32 kMetadataNote = 32;

/// Only gfx9 has 64 lanes.
inline bool isGfx9(const Subtarget& subtarget) { return subtarget.laneCount == 64; }
inline u32 vectorGranule(bool gfx9) { return gfx9 ? 4 : 8; }

/// Runs a kernel on the simulator, as the HSA runtime would on a GPU.
std::string launchKernel(const ElfFile& code, const Subtarget& subtarget, std::string_view request);

}  // namespace cg::amdgpu
