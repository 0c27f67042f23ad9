// Does for the simulator what the HSA runtime and the GPU's dispatcher do: loads the code, lays out the arguments, and
// starts each group's waves with the registers that the descriptor asks for. Groups run one after another.
#include <charconv>
#include <cstring>
#include <nlohmann/json.hpp>

#include "device_memory.h"
#include "emit/object.h"
#include "hsa.h"
#include "support/error.h"

namespace cg::amdgpu {
namespace {

using nlohmann::json;
using Size = std::array<u32, 3>;

constexpr u64 kLargestImage = u64{1} << 30;
constexpr u32 kLargestGroup = 1024;
constexpr u32 kMostSharedBytes = 1 << 16;
constexpr u32 kMostScratchBytes = 1 << 18;
constexpr u32 kDynamicStackBytes = 16 << 10;
// Unless a launch is strict, it lets pass two things that working programs do. Runtimes align buffers, and programs
// overrun theirs into the gap. And LLVM looks only so far back for a load whose address a later one overwrites.
constexpr u32 kUsualPadding = 256;
constexpr u32 kUsualClauseReach = 5;
/// Waves take turns, so that one can wait for another without a barrier.
constexpr u32 kTurn = 4096;
enum RelocationType : u8 { kAbsolute64 = 3, kRelative64 = 13 };

std::vector<u8> fromHex(const std::string& text) {
  std::vector<u8> bytes(text.size() / 2);
  for (size_t i = 0; i < bytes.size(); ++i) {
    if (text.size() % 2 != 0 || std::from_chars(&text[2 * i], &text[2 * i + 2], bytes[i], 16).ptr != &text[2 * i + 2])
      fail("an argument is not a whole number of bytes in hexadecimal");
  }
  return bytes;
}

std::string toHex(std::span<const u8> bytes) {
  std::string text;
  for (const u8 byte : bytes) text.append({"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]});
  return text;
}

json readMetadata(const ElfFile& code) {
  for (const ElfFile::Section& section : code.sections) {
    for (u64 at = 0; section.type == SHT_NOTE && at < section.bytes.size();) {
      const auto field = [&](u32 index) {
        return loadInteger(partOfFile(section.bytes, at + u64{4} * index, 4).data(), 4, false);
      };
      const u64 start = at + 12 + alignUp(field(0), 4);
      if (field(2) == kMetadataNote) return json::from_msgpack(partOfFile(section.bytes, start, field(1)));
      at = start + alignUp(field(1), 4);
    }
  }
  fail("the code object has no metadata");
}

class Launch {
 public:
  Launch(const ElfFile& code, const Subtarget& subtarget, json request)
      : subtarget_(subtarget),
        target_(subtarget.target),
        request_(std::move(request)),
        memory_(subtarget),
        grid_(request_.at("global_size")),
        group_(request_.at("local_size")) {
    load(code);
    findKernel(code);
    for (size_t axis = 0; axis < 3; ++axis) {
      if (group_[axis] == 0 || group_[axis] > kLargestGroup || grid_[axis] % group_[axis] != 0)
        fail("the local size must divide the global size");
    }
    if (groupSize() > std::min(kernel_.at(".max_flat_workgroup_size").get<u32>(), kLargestGroup))
      fail("a group of {} is more than the kernel allows", groupSize());
    writeArguments();
    writePacket();
  }

  json run() {
    Program program(subtarget_, memory_.contents(image_), image_);
    while (waves_.size() * subtarget_.laneCount < groupSize()) addWave(program);
    for (u32 z = 0; z < grid_[2] / group_[2]; ++z) {
      for (u32 y = 0; y < grid_[1] / group_[1]; ++y) {
        for (u32 x = 0; x < grid_[0] / group_[0]; ++x) runGroup({x, y, z});
      }
    }
    json buffers = json::array();
    for (const u64 address : buffers_) buffers.push_back(address ? json(toHex(memory_.contents(address))) : json());
    return {{"buffers", std::move(buffers)}, {"instructions", instructions_}, {"cycles", cycles_}};
  }

 private:
  u32 groupSize() const { return group_[0] * group_[1] * group_[2]; }

  void load(const ElfFile& code) {
    if (code.type != ET_DYN) fail("the code object is not linked; use ld.lld -shared");
    std::vector<u8> image;
    for (const ElfFile::Section& section : code.sections) {
      if (!(section.flags & SHF_ALLOC)) continue;
      if (section.address > kLargestImage || section.size > kLargestImage) fail("the code object is too large");
      image.resize(std::max<size_t>(image.size(), section.address + section.size));
      std::ranges::copy(section.bytes, image.begin() + static_cast<i64>(section.address));
    }
    image_ = memory_.allocate("the code object", std::move(image), true, 64);
    for (const ElfFile::Section& section : code.sections) {
      if (section.type != SHT_RELA) continue;
      for (const auto& [offset, type, symbol, addend] : code.relocationsOf(section)) {
        if (type != kAbsolute64 && type != kRelative64) fail("the relocation {} is not supported", type);
        if (type == kAbsolute64 && symbol.section == SHN_UNDEF) fail("'{}' is not defined", symbol.name);
        partOfFile(memory_.contents(image_), offset, 8);
        storeInteger(&memory_.contents(image_)[offset], image_ + symbol.value + addend, 8, false);
      }
    }
  }

  void findKernel(const ElfFile& code) {
    const std::string name = request_.at("kernel");
    const json metadata = readMetadata(code);
    for (const json& kernel : metadata.at("amdhsa.kernels")) {
      if (kernel.at(".name") == name) kernel_ = kernel;
    }
    const std::vector<ElfFile::Symbol> symbols = code.symbols();
    const auto symbol = std::ranges::find(symbols, name + ".kd", &ElfFile::Symbol::name);
    if (kernel_.is_null() || symbol == symbols.end()) fail("there is no kernel named '{}'", name);
    descriptorAddress_ = image_ + symbol->value;
    std::memcpy(static_cast<void*>(&descriptor_),
                partOfFile(memory_.contents(image_), symbol->value, sizeof descriptor_).data(), sizeof descriptor_);
    if (((descriptor_.properties >> kWave32) & 1) == isGfx9(subtarget_))
      fail("only waves of {} lanes are supported on this processor", subtarget_.laneCount);
    sharedBytes_ = descriptor_.sharedBytes;
    scratchBytes_ =
        !((descriptor_.resources2 >> kHasScratch) & 1)
            ? 0
            : u64{descriptor_.scratchBytes} + ((descriptor_.properties >> kDynamicStack) & 1 ? kDynamicStackBytes : 0);
    if (scratchBytes_ > kMostScratchBytes) fail("the kernel asks for too much scratch memory");
  }

  u64 hiddenArgument(std::string_view kind) const {
    const size_t axis = std::min<size_t>(kind.back() - 'x', 2);
    if (kind.starts_with("hidden_block_count")) return grid_[axis] / group_[axis];
    if (kind.starts_with("hidden_group_size")) return group_[axis];
    return kind == "hidden_grid_dims" ? 3 : 0;
  }

  std::vector<u8> explicitArgument(const json& declared, const json& given) {
    const std::string kind = declared.at(".value_kind");
    u64 address = 0;
    buffers_.push_back(0);
    if (given.contains("buffer") && kind == "global_buffer") {
      address = buffers_.back() = memory_.allocate(fmt::format("argument {}", buffers_.size() - 1),
                                                   fromHex(given["buffer"]), true, isStrict_ ? 1 : kUsualPadding);
    } else if (given.contains("local") && kind == "dynamic_shared_pointer") {
      address =
          alignUp(sharedBytes_, std::bit_ceil(std::clamp(declared.value(".pointee_align", 1U), 16U, kMostSharedBytes)));
      sharedBytes_ = address + given["local"].get<u32>();
    } else if (given.contains("value")) {
      return fromHex(given["value"]);
    } else {
      fail("argument {} does not suit a parameter of the kind {}", buffers_.size() - 1, kind);
    }
    const auto bytes = std::bit_cast<std::array<u8, 8>>(address);
    return {bytes.begin(), bytes.begin() + (kind == "global_buffer" ? 8 : 4)};
  }

  void writeArguments() {
    if (descriptor_.argumentBytes > kMostSharedBytes) fail("the kernel's arguments are too large");
    std::vector<u8> segment(descriptor_.argumentBytes);
    const json& given = request_.at("args");
    for (const json& declared : kernel_.value(".args", json::array())) {
      const std::string kind = declared.at(".value_kind");
      const u64 offset = declared.at(".offset");
      const u64 size = declared.at(".size");
      partOfFile(segment, offset, size);
      if (kind.starts_with("hidden_")) {
        storeInteger(&segment[offset], hiddenArgument(kind), std::min<u64>(size, 8), false);
        continue;
      }
      if (buffers_.size() == given.size()) fail("the kernel takes more than {} arguments", given.size());
      const std::vector<u8> bytes = explicitArgument(declared, given[buffers_.size()]);
      if (bytes.size() > size)
        fail("argument {} has {} bytes, but its parameter has {}", buffers_.size() - 1, bytes.size(), size);
      std::ranges::copy(bytes, segment.begin() + static_cast<i64>(offset));
    }
    if (buffers_.size() != given.size()) fail("the kernel takes {} arguments, not {}", buffers_.size(), given.size());
    if (sharedBytes_ > kMostSharedBytes) fail("a group needs more than {} bytes of local memory", kMostSharedBytes);
    arguments_ = memory_.allocate("the arguments", std::move(segment), false, 64);
  }

  void writePacket() {
    std::vector<u8> packet(64);
    const auto put = [&](size_t offset, u64 value, u32 bytes) { storeInteger(&packet[offset], value, bytes, false); };
    put(2, 3, 2);
    for (size_t axis = 0; axis < 3; ++axis) {
      put(4 + 2 * axis, group_[axis], 2);
      put(12 + 4 * axis, grid_[axis], 4);
    }
    put(24, scratchBytes_, 4);
    put(28, sharedBytes_, 4);
    put(32, descriptorAddress_, 8);
    put(40, arguments_, 8);
    packet_ = memory_.allocate("the dispatch packet", std::move(packet), false);
  }

  void addWave(Program& program) {
    Wave& wave = waves_.emplace_back(program, memory_);
    if (!isStrict_) wave.clauseReach = kUsualClauseReach;
    wave.number = waves_.size() - 1;
    wave.write(target_.findRegister("src_shared_base"), DeviceMemory::kSharedWindow);
    wave.write(target_.findRegister("src_private_base"), DeviceMemory::kPrivateWindow);
    // The scalar registers from 102 up are not counted.
    for (u32 i = kernel_.at(".sgpr_count"); i < 102; ++i)
      wave.undeclared.add(target_.registers[firstScalar_].firstUnit + i);
    const u32 allocated = ((descriptor_.resources1 & 63) + 1) * vectorGranule(isGfx9(subtarget_));
    for (u32 i = std::min(allocated, kernel_.at(".vgpr_count").get<u32>()); i < 256; ++i)
      wave.undeclared.add(target_.registers[firstVector_].firstUnit + i);
  }

  void setScalars(Wave& wave, const Size& id) {
    const u32 first = target_.registers[firstScalar_].firstUnit;
    u32 next = first;
    const u64 values[] = {memory_.scratchAddress(), packet_, 0, arguments_, 0, memory_.scratchAddress()};
    for (size_t bit = 0; const auto& [input, count] : kUserInputs) {
      for (u32 i = 0; ((descriptor_.properties >> bit) & 1) && i < count; ++i)
        wave.unit(next++) = i < 2 ? values[bit] >> 32 * i : 0;
      ++bit;
    }
    next = first + ((descriptor_.resources2 >> kUserRegisters) & 31);
    for (u32 axis = 0; axis < 3; ++axis) {
      if ((descriptor_.resources2 >> (kGroupIdX + axis)) & 1) wave.unit(next++) = id[axis];
    }
    if (isGfx9(subtarget_) && ((descriptor_.resources2 >> kHasScratch) & 1))
      wave.unit(next) = memory_.scratchOffset(wave);
  }

  void setVectors(Wave& wave) const {
    const u32 first = target_.registers[firstVector_].firstUnit;
    const u32 start = wave.number * subtarget_.laneCount;
    const u32 count = std::min(subtarget_.laneCount, groupSize() - start);
    wave.write(target_.lanes.active, lowMask(count));
    for (u32 lane = 0; lane < count; ++lane) {
      const u32 flat = start + lane;
      const Size id = {flat % group_[0], flat / group_[0] % group_[1], flat / group_[0] / group_[1]};
      wave.unit(first, lane) = 0;
      for (u32 axis = 0; axis <= std::min((descriptor_.resources2 >> kLaneAxes) & 3, 2U); ++axis)
        isGfx9(subtarget_) ? wave.unit(first + axis, lane) = id[axis] : wave.unit(first, lane) |= id[axis] << 10 * axis;
    }
  }

  void runGroup(const Size& id) {
    const u32 count = waves_.size();
    memory_.startGroup(sharedBytes_, count, scratchBytes_);
    for (Wave& wave : waves_) {
      wave.start(descriptorAddress_ + descriptor_.entryOffset);
      wave.keepsDenormals = ((descriptor_.resources1 >> kSingleDenormals) & 3) == 3;
      setScalars(wave, id);
      setVectors(wave);
    }
    const auto countIn = [&](Wave::State state) { return std::ranges::count(waves_, state, &Wave::state); };
    while (countIn(Wave::State::Ended) < count) {
      const bool isReleased = countIn(Wave::State::Running) == 0;
      for (Wave& wave : waves_) {
        if (isReleased && wave.state == Wave::State::AtBarrier) wave.state = Wave::State::Running;
      }
      for (Wave& wave : waves_) runWave(wave, id);
    }
    for (const Wave& wave : waves_) {
      instructions_ += wave.instructions;
      cycles_ += wave.cycles;
    }
  }

  void runWave(Wave& wave, const Size& id) const try { wave.run(kTurn); } catch (const Error& error) {
    fail("in wave {} of group ({}, {}, {}), {}", wave.number, id[0], id[1], id[2], error.what());
  }

  const Subtarget& subtarget_;
  const Target& target_;
  Reg firstScalar_ = target_.findRegister("s0"), firstVector_ = target_.findRegister("v0");
  json request_, kernel_;
  bool isStrict_ = request_.value("strict", false);
  DeviceMemory memory_;
  Size grid_, group_;
  Descriptor descriptor_;
  u64 image_ = 0, descriptorAddress_ = 0, arguments_ = 0, packet_ = 0;
  u64 sharedBytes_ = 0, scratchBytes_ = 0;
  std::vector<u64> buffers_;  ///< For each argument, its address if it is a buffer.
  std::deque<Wave> waves_;
  u64 instructions_ = 0, cycles_ = 0;
};

}  // namespace

std::string launchKernel(const ElfFile& code, const Subtarget& subtarget, std::string_view request) try {
  return Launch(code, subtarget, json::parse(request)).run().dump() + "\n";
} catch (const json::exception& error) {
  fail("the launch or the metadata is malformed: {}", error.what());
}

}  // namespace cg::amdgpu
