// Writes what makes an object an HSA code object: its flags, a descriptor for each kernel, and the metadata note.
#include "emit/extension.h"

#include <map>
#include <mutex>

#include "hsa.h"
#include "metadata.h"

namespace cg::amdgpu {
namespace {

using nlohmann::json;

constexpr u8 kHsaAbi = 64;
constexpr std::string_view kTargetPrefix = "amdgcn-amd-amdhsa--";
constexpr u32 kMostScalars = 102;

struct Chip {
  std::string_view name;
  u32 number;
  bool hasXnack = false, hasEcc = false;
};
constexpr Chip kChips[] = {
    {"gfx900", 0x2C, true}, {"gfx902", 0x2D, true}, {"gfx904", 0x2E, true}, {"gfx906", 0x2F, true, true},
    {"gfx909", 0x31, true}, {"gfx90c", 0x32, true}, {"gfx1100", 0x41},      {"gfx1101", 0x46},
    {"gfx1102", 0x47},      {"gfx1103", 0x44}};
enum Setting : u8 { kUnsupported, kEither, kOff, kOn };
constexpr u32 kXnackShift = 8;
constexpr u32 kEccShift = 10;

/// The processor and the settings that the code depends on, as in "gfx906:sramecc+:xnack-".
std::string targetId(const EmitContext& context) {
  const Module& module = context.module;
  std::string id;
  for (size_t i = 0; i < std::max<size_t>(module.bodies.size(), 1); ++i) {
    const Attributes attributes =
        module.bodies.empty() ? Attributes() : module.attributes[module.symbols[module.bodies[i]].attributes];
    std::string own(attributes.has("target-cpu") ? attributes.value("target-cpu") : context.machine.processor);
    const auto* chip = std::ranges::find(kChips, own, &Chip::name);
    if (chip == std::end(kChips)) fail("name a processor with -mcpu");
    const std::string features = std::string(attributes.value("target-features")) + context.machine.options->features;
    for (const auto& [name, isSupported] :
         {std::pair<std::string, bool>("sramecc", chip->hasEcc), {"xnack", chip->hasXnack}}) {
      if (const size_t at = features.rfind(name); isSupported && at != std::string::npos)
        own += ":" + name + (at > 0 && features[at - 1] == '-' ? "-" : "+");
    }
    if (i > 0 && own != id) fail("one code object cannot have functions for both {} and {}", id, own);
    id = own;
  }
  return id;
}

u32 flagsFor(std::string_view id) {
  const auto* chip = std::ranges::find(kChips, id.substr(0, id.find(':')), &Chip::name);
  if (chip == std::end(kChips)) fail("the processor '{}' is not supported for amdgpu", id);
  const auto setting = [&](const std::string& name, bool isSupported) -> u32 {
    return !isSupported                     ? kUnsupported
           : id.find(name + "+") != id.npos ? kOn
           : id.find(name + "-") != id.npos ? kOff
                                            : kEither;
  };
  return chip->number | setting("xnack", chip->hasXnack) << kXnackShift | setting("sramecc", chip->hasEcc) << kEccShift;
}

u32 checkedVersion(i64 version) {
  if (version != 5 && version != 6) fail("code object version {} is not supported", version);
  return version;
}

u32 versionOf(const Module& module) {
  const ModuleFlag* flag = module.flag("amdhsa_code_object_version");
  return checkedVersion(flag ? flag->number / 100 : 6);
}

/// What a function needs, by itself or with all that it calls.
struct Needs {
  u32 vectors = 0, scalars = 0, stackBytes = 0;
  bool callsUnknown = false;
  bool isRecursive = false;
};

struct Summary {
  Needs own;
  std::vector<SymbolId> named;  ///< The functions whose addresses it takes.
  bool makesCalls = false;
  // Of a kernel
  json entry;
  Descriptor descriptor;
  bool gfx9 = false;
  u32 vectorBudget = 0;
};

Needs registersUsed(const Function& function) {
  const Target& target = function.subtarget->target;
  UnitSet used;
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      for (const Operand& operand : instr.operands()) target.addUnits(used, operand.reg);
    }
  }
  for (const InlineAsm& statement : function.statements) used |= statement.clobbers ? *statement.clobbers : UnitSet();
  for (const Reg reg : function.lanes.isKernel ? function.lanes.inputs : std::span<Reg>()) target.addUnits(used, reg);
  const auto count = [&](std::string_view first, u32 most) {
    const u32 start = target.registers[target.findRegister(first)].firstUnit;
    while (most > 0 && !used.has(start + most - 1)) --most;
    return most;
  };
  return {count("v0", 256), count("s0", isGfx9(*function.subtarget) ? kMostScalars : 106), function.lanes.frameBytes,
          function.lanes.callsIndirectly};
}

/// All but the fields that depend on the functions that it calls.
Descriptor startDescriptor(const Function& kernel) {
  const Attributes& attributes = kernel.subtarget->attributes;
  const bool gfx9 = isGfx9(*kernel.subtarget);
  const auto has = [&](std::string_view input) { return inputRegister(kernel, input) != kNoReg; };
  const auto denormals = [&](std::string_view mode) -> u32 {
    const size_t comma = mode.find(',');
    return u32{!mode.substr(comma + 1).starts_with("preserve-sign")} | u32{!mode.starts_with("preserve-sign")} << 1;
  };
  const std::string_view general = attributes.value("denormal-fp-math");
  Descriptor descriptor{.sharedBytes = kernel.lanes.sharedBytes};
  descriptor.resources1 =
      denormals(attributes.has("denormal-fp-math-f32") ? attributes.value("denormal-fp-math-f32") : general)
          << kSingleDenormals |
      denormals(general) << kOtherDenormals | u32{attributes.value("amdgpu-dx10-clamp") != "false"} << kClampsNan |
      u32{attributes.value("amdgpu-ieee") != "false"} << kIeeeMode;
  if (!gfx9) descriptor.resources1 |= 1U << kSpansUnits | 1U << kOrderedMemory | 1U << kForwardProgress;
  for (u32 bit = 0; const auto& [input, size] : kUserInputs) descriptor.properties |= u32{has(input)} << bit++;
  descriptor.properties |= u32{!gfx9} << kWave32;

  const auto usesAxis = [&](const std::string& axis) {
    return has("lane_id_" + axis) || (has("lane_ids") && !attributes.has("amdgpu-no-workitem-id-" + axis));
  };
  const u32 userRegisters = kernel.subtarget->target.registers[inputRegister(kernel, "group_id_x")].encoding;
  descriptor.resources2 = userRegisters << kUserRegisters |
                          (usesAxis("z")   ? 2
                           : usesAxis("y") ? 1
                                           : 0)
                              << kLaneAxes |
                          (1 | u32{has("group_id_y")} << 1 | u32{has("group_id_z")} << 2) << kGroupIdX;
  return descriptor;
}

class CodeObject final : public FormatExtension {
 public:
  void summarize(const Function& function, std::vector<u8>& /*summary*/) const override {
    const Subtarget& subtarget = *function.subtarget;
    const auto isOn = [&](std::string_view name) {
      return (subtarget.features >> (std::ranges::find(subtarget.target.features, name, &Feature::name) -
                                     subtarget.target.features.begin())) &
             1;
    };
    if (isOn("wavefrontsize32") && isOn("wavefrontsize64"))
      fail("only waves of {} lanes are supported on this processor", subtarget.laneCount);
    Summary summary{registersUsed(function), {}, function.frame.makesCalls};
    for (const Reference& reference : function.references) {
      if (reference.base == Reference::Base::Symbol &&
          function.module->symbols[SymbolId(reference.index)].kind != Symbol::Kind::Variable)
        summary.named.emplace_back(reference.index);
    }
    if (function.lanes.isKernel) {
      summary.entry = describeKernel(function);
      summary.descriptor = startDescriptor(function);
      summary.gfx9 = isGfx9(subtarget);
      summary.vectorBudget = function.lanes.vectorBudget;
    }
    const std::scoped_lock lock(mutex_);
    summaries_[function.symbol.index] = std::move(summary);
  }

  void describeFunctions(Outline& outline, const EmitContext& context,
                         std::span<const std::span<const u8>> /*summaries*/) override {
    const std::string id = targetId(context);
    outline.object.flags = flagsFor(id);
    setVersion(outline.object, versionOf(context.module));
    json kernels = json::array();
    SectionId descriptors;
    for (const SymbolId function : context.module.bodies) {
      Summary& summary = summaries_.at(function.index);
      if (summary.entry.is_null()) continue;
      if (!descriptors) descriptors = outline.object.sections.add({.name = ".rodata.kd", .flags = SHF_ALLOC});
      finishKernel(summary, needsOf(function.index), context.module.symbols[function].name);
      addDescriptor(outline, function, descriptors, summary.descriptor);
      kernels.push_back(std::move(summary.entry));
    }
    addNote(outline, {{"amdhsa.version", {1, 2}},
                      {"amdhsa.target", std::string(kTargetPrefix) + id},
                      {"amdhsa.kernels", std::move(kernels)}});
    if (id.starts_with("gfx11")) padCode(outline);
  }

  void printFileStart(Text& text, const EmitContext& context) override {
    text << "\t.amdgcn_target \"" << kTargetPrefix << targetId(context) << "\"\n\t.amdhsa_code_object_version "
         << versionOf(context.module) << '\n';
  }

  bool readDirective(Object& object, std::string_view name, DirectiveReader& operands) override {
    if (name == ".amdgcn_target") {
      const std::string_view id = operands.text();
      object.flags = flagsFor(id.substr(id.starts_with(kTargetPrefix) ? kTargetPrefix.size() : 0));
    } else if (name == ".amdhsa_code_object_version") {
      setVersion(object, checkedVersion(operands.number()));
    } else {
      return false;
    }
    return true;
  }

  void readFlags(u32 flags, Options& options) const override {
    const auto* chip = std::ranges::find(kChips, flags & 0xFF, &Chip::number);
    if (options.cpu.empty() && chip == std::end(kChips))
      fail("the processor with the ELF number {:#x} is not supported", flags & 0xFF);
    if (options.cpu.empty()) options.cpu = chip->name;
    if (((flags >> kXnackShift) & 3) == kOff) options.features = "-xnack," + options.features;
  }

  std::string launch(const ElfFile& code, const Subtarget& subtarget, std::string_view request) const override {
    return launchKernel(code, subtarget, request);
  }

 private:
  static void setVersion(Object& object, u32 version) {
    object.osAbi = kHsaAbi;
    object.abiVersion = version - 2;
  }

  /// Goes depth first. A function that is met again while it is open is in a cycle.
  Needs needsOf(u32 root) {
    std::map<u32, Needs> done;
    std::vector<std::pair<u32, size_t>> open = {{root, 0}};
    Needs all;
    for (done[root].isRecursive = true; !open.empty();) {
      const auto [index, next] = open.back();
      const Summary& summary = summaries_.at(index);
      if (summary.makesCalls && next < summary.named.size()) {
        ++open.back().second;
        const u32 callee = summary.named[next].index;
        all.callsUnknown |= !summaries_.contains(callee);
        all.isRecursive |= done.contains(callee) && done[callee].isRecursive;
        if (summaries_.contains(callee) && done.try_emplace(callee, Needs{.isRecursive = true}).second)
          open.emplace_back(callee, 0);
        continue;
      }
      u32 deepest = 0;
      for (const SymbolId callee : summary.named)
        deepest = std::max(deepest, done.contains(callee.index) ? done[callee.index].stackBytes : 0);
      done[index] = {.stackBytes = summary.own.stackBytes + deepest};
      all = {std::max(all.vectors, summary.own.vectors), std::max(all.scalars, summary.own.scalars),
             done[index].stackBytes, all.callsUnknown || summary.own.callsUnknown, all.isRecursive};
      open.pop_back();
    }
    return all;
  }

  static void finishKernel(Summary& kernel, Needs needs, std::string_view name) {
    if (needs.vectors > kernel.vectorBudget)
      fail("'{}' and what it calls use {} vector registers, but its attributes allow {}", name, needs.vectors,
           kernel.vectorBudget);
    if (needs.callsUnknown) needs = {kernel.vectorBudget, kMostScalars, needs.stackBytes, true};
    const bool isDynamic = needs.callsUnknown || needs.isRecursive;
    // gfx9 keeps vcc, the mask for replays and the address of flat scratch after the last.
    const u32 scalars = needs.scalars + (kernel.gfx9 ? 6 : 2);
    Descriptor& descriptor = kernel.descriptor;
    descriptor.scratchBytes = needs.stackBytes;
    descriptor.argumentBytes = kernel.entry[".kernarg_segment_size"];
    descriptor.resources1 |= (std::max(needs.vectors, 1U) - 1) / vectorGranule(kernel.gfx9) << kVectorBlocks;
    if (kernel.gfx9) descriptor.resources1 |= (scalars - 1) / 8 << kScalarBlocks;
    descriptor.resources2 |= u32{needs.stackBytes > 0 || kernel.makesCalls} << kHasScratch;
    descriptor.properties |= u32{isDynamic} << kDynamicStack;
    kernel.entry[".vgpr_count"] = needs.vectors;
    kernel.entry[".sgpr_count"] = scalars;
    kernel.entry[".private_segment_fixed_size"] = needs.stackBytes;
    kernel.entry[".uses_dynamic_stack"] = isDynamic;
  }

  static void addDescriptor(Outline& outline, SymbolId kernel, SectionId section, const Descriptor& descriptor) {
    Object& object = outline.object;
    ObjectSymbol symbol = object.symbols[kernel];
    symbol = {object.arena.copy(std::string(symbol.name) + ".kd"),
              0,
              sizeof descriptor,
              section,
              STT_OBJECT,
              symbol.binding,
              symbol.visibility};
    const SymbolId id = object.symbols.add(symbol);
    const DataReference entry = {offsetof(Descriptor, entryOffset), 8, kernel, id};
    const auto bytes = std::bit_cast<std::array<u8, sizeof descriptor>>(descriptor);
    outline.data.push_back({id, section, sizeof descriptor, sizeof descriptor, object.arena.copy<u8>(bytes),
                            object.arena.copy(std::span(&entry, 1))});
  }

  static void addNote(Outline& outline, const json& metadata) {
    std::vector<u8> note(3 * sizeof(u32) + kNoteOwner.size());
    std::ranges::copy(kNoteOwner, &note[3 * sizeof(u32)]);
    const size_t start = note.size();
    json::to_msgpack(metadata, note);
    for (size_t i = 0; const u64 field : {kNoteOwner.size() - 1, note.size() - start, size_t{kMetadataNote}})
      storeInteger(&note[sizeof(u32) * i++], field, sizeof(u32), false);
    const SectionId section = outline.object.sections.add({.name = ".note", .type = SHT_NOTE, .flags = SHF_ALLOC});
    outline.data.push_back({{}, section, 4, alignUp(note.size(), 4), outline.object.arena.copy<u8>(note)});
  }

  /// Instructions are fetched up to three cache lines ahead, which must not run off the end of the code.
  static void padCode(Outline& outline) {
    constexpr u32 kLineBytes = 128;
    constexpr u32 kCodeEnd = 0xBF9F0000;
    const std::span<u8> padding = outline.object.arena.array<u8>(size_t{3} * kLineBytes);
    for (size_t at = 0; at < padding.size(); at += sizeof kCodeEnd)
      storeInteger(&padding[at], kCodeEnd, sizeof kCodeEnd, false);
    for (u32 i = 0; const Section& section : outline.object.sections) {
      if (section.flags & SHF_EXECINSTR)
        outline.data.push_back({{}, SectionId(i), kLineBytes, padding.size(), padding});
      ++i;
    }
  }

  mutable std::mutex mutex_;
  mutable std::map<u32, Summary> summaries_;  ///< By symbol.
};

}  // namespace

std::unique_ptr<FormatExtension> makeExtension() { return std::make_unique<CodeObject>(); }

}  // namespace cg::amdgpu
