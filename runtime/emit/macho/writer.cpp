// The file holds the header, the load commands, the sections, their relocations, and the tables of symbols.
//
// Sections have addresses, one after another from zero. Each place holds what it would if the object were loaded there
// and every symbol that it lacks were at zero; the linker works the addends out from that.
#include "emit/macho/writer.h"

#include <charconv>

#include "emit/little_endian.h"
#include "emit/macho/sections.h"

namespace cg::macho {
namespace {

enum Command : u32 { kSegment = 0x01, kSymbols = 0x02, kSymbolGroups = 0x0B, kLeastIos = 0x25, kLinkerOption = 0x2D };
enum SymbolType : u8 { kExternal = 0x01, kInSection = 0x0E, kHidden = 0x10 };
enum SymbolFlag : u16 {
  kHasAddressBits = 0x008,
  kRetained = 0x020,
  kWeakReference = 0x040,
  kWeakDefinition = 0x080,
  kInner = 0x200,
};

constexpr u32 kMagic = 0xFEEDFACE, kObjectFile = 1, kSplitsAtSymbols = 0x2000;
constexpr u32 kHeaderBytes = 28, kSegmentBytes = 56, kSectionBytes = 68, kSymbolsBytes = 24, kSymbolGroupsBytes = 80;
constexpr u32 kNameBytes = 16, kRelocationBytes = 8;
constexpr u32 kPair = 1;  ///< The type of a relocation that only completes the one before.
constexpr u32 kMostIn24Bits = 0xFFFFFF;

class Writer {
 public:
  Writer(const Object& object, const Module& module, const Machine& machine)
      : object_(object), module_(module), machine_(machine), target_(*machine.target) {}

  std::string write() {
    placeSections();
    numberSymbols();
    for (const SectionId id : order_) writeSection(id);
    contents_.padTo(alignUp(contents_.size(), 4));
    writeSymbols();

    LittleEndianFile extras;
    const u32 commands = 3 + writeOptionalCommands(extras);
    const u64 commandBytes =
        kSegmentBytes + kSectionBytes * order_.size() + extras.size() + kSymbolsBytes + kSymbolGroupsBytes;
    file_.word(kMagic).word(target_.platform->machine).word(subtype()).word(kObjectFile);
    file_.word(commands).word(commandBytes).word(kSplitsAtSymbols);
    const u64 start = kHeaderBytes + commandBytes;
    writeSegment(start);
    file_.append(extras);
    writeSymbolCommands(start + contents_.size() + relocations_.size());
    file_.append(contents_).append(relocations_).append(indirect_).append(symbols_).append(strings_);
    return std::move(file_).take();
  }

 private:
  struct Placement {
    u32 number = 0;  ///< From 1.
    u64 address = 0;
    u64 firstRelocation = 0, relocationCount = 0;
    u64 firstIndirect = 0;
  };

  u32 subtype() const {
    const auto applies = [&](const Platform::Subtype& each) { return (each.needs & ~machine_.tripleFeatures) == 0; };
    const auto found = std::ranges::find_if(target_.platform->subtypes, applies);
    return found == target_.platform->subtypes.end() ? 0 : found->number;
  }

  /// Those with no bytes in the file go last.
  void placeSections() {
    constexpr u32 kLargestAlignment = 1 << 15;
    if (object_.sections.size() > UINT8_MAX) fail("a Mach-O object can have at most {} sections", UINT8_MAX);
    placements_.resize(object_.sections.size());
    for (const bool zeros : {false, true}) {
      for (SectionId id(0); id.index < object_.sections.size(); ++id.index) {
        const Section& section = object_.sections[id];
        if ((section.type == SHT_NOBITS) != zeros) continue;
        if (section.alignment > kLargestAlignment)
          fail("Mach-O cannot align '{}' to {}", section.name, section.alignment);
        order_.push_back(id);
        placements_[id] = {static_cast<u32>(order_.size()), alignUp(end_, section.alignment)};
        end_ = placements_[id].address + section.size;
      }
    }
  }

  /// Local symbols, then the others that are defined, then the rest. The last two groups are sorted by name.
  void numberSymbols() {
    std::vector<bool> isUsed(object_.symbols.size());
    for (const Section& section : object_.sections) {
      for (const Patch& patch : section.patches) isUsed[patch.symbol.index] = true;
    }
    for (SymbolId id(0); id.index < object_.symbols.size(); ++id.index) {
      const ObjectSymbol& symbol = object_.symbols[id];
      if (symbol.temporary || (!symbol.isDefined() && !isUsed[id.index])) continue;
      groups_[!symbol.section ? 2 : symbol.binding == STB_LOCAL ? 0 : 1].push_back(id);
    }
    numbers_.resize(object_.symbols.size());
    for (u32 next = 0; std::vector<SymbolId>& group : groups_) {
      if (&group != groups_.data()) std::ranges::sort(group, {}, [&](SymbolId id) { return object_.symbols[id].name; });
      for (const SymbolId id : group) numbers_[id] = next++;
    }
  }

  /// Without a function's address bits, which the linker adds.
  u64 addressOf(const ObjectSymbol& symbol) const {
    return placements_[symbol.section].address + symbol.value - addressBitsOf(target_, symbol);
  }

  void writeSection(SectionId id) {
    const Section& section = object_.sections[id];
    if (section.type == SHT_NOBITS) return;
    Placement& placement = placements_[id];
    u8* contents = contents_.padTo(placement.address).contents(section);
    placement.firstRelocation = relocations_.size();
    if (holdsPointers(section)) placement.firstIndirect = indirect_.size() / 4;
    for (const Patch& patch : section.patches) {
      if (holdsPointers(section)) {
        indirect_.word(numbers_[patch.symbol]);
      } else {
        patch.fill(contents, relocate(patch, placement.address), object_);
      }
    }
    placement.relocationCount = (relocations_.size() - placement.firstRelocation) / kRelocationBytes;
  }

  /// Returns what the place is to hold.
  i64 relocate(const Patch& patch, u64 sectionAddress) {
    if (patch.minus) return relocateDifference(patch);
    const PlatformRelocation& kind = *patch.kind;
    const ObjectSymbol& symbol = object_.symbols[patch.symbol];
    // By its name, the linker finds a definition from elsewhere, and the mode that a branch must switch to.
    const bool byName = !symbol.section || symbol.binding == STB_WEAK || (patch.isBranch() && !symbol.temporary);
    i64 value = patch.addend + static_cast<i64>(byName ? 0 : addressOf(symbol));
    if (patch.isBranch()) value -= kind.field->originAt(static_cast<i64>(sectionAddress + patch.offset));

    if (!byName && patch.addend != 0 && !kind.field) {
      // The sum may lie outside what the symbol names.
      writeScattered(patch.offset, patch, kind.type, addressOf(symbol));
    } else {
      writePlain(patch.offset, patch, kind.type, byName ? numbers_[patch.symbol] : placements_[symbol.section].number,
                 byName);
      if (kind.half != PlatformRelocation::Half::Whole)
        writePlain(otherHalf(patch, value), patch, kPair, kMostIn24Bits, false);
    }
    return value;
  }

  i64 relocateDifference(const Patch& patch) {
    const ObjectSymbol& plus = object_.symbols[patch.symbol];
    const ObjectSymbol& minus = object_.symbols[patch.minus];
    if (!plus.section || !minus.section)
      fail("Mach-O cannot give a distance to '{}', which has no place in this module",
           (plus.section ? minus : plus).name);
    const i64 value =
        patch.addend + static_cast<i64>(addressOf(plus) - addressOf(minus) - addressBitsOf(target_, minus));
    writeScattered(patch.offset, patch, patch.kind->type, addressOf(plus));
    writeScattered(otherHalf(patch, value), patch, kPair, addressOf(minus));
    return value;
  }

  static u32 otherHalf(const Patch& patch, i64 value) {
    if (patch.kind->half == PlatformRelocation::Half::Whole) return 0;
    return static_cast<u16>(patch.kind->half == PlatformRelocation::Half::Low ? value >> 16 : value);
  }

  static u32 lengthOf(const Patch& patch) {
    return patch.kind->field ? patch.kind->length : floorLog2(patch.kind->bytes);
  }

  void writePlain(u64 offset, const Patch& patch, u32 type, u32 target, bool byName) {
    if (target > kMostIn24Bits) fail("the object has too many symbols for Mach-O");
    relocations_.word(offset).word(target | u32{patch.isBranch()} << 24 | lengthOf(patch) << 25 | u32{byName} << 27 |
                                   type << 28);
  }

  /// It gives an address in place of a symbol or a section.
  void writeScattered(u64 offset, const Patch& patch, u32 type, u64 address) {
    if (offset > kMostIn24Bits) fail("Mach-O cannot relocate this address more than 16 MiB into a section");
    relocations_.word(offset | type << 24 | lengthOf(patch) << 28 | 1U << 31).word(address);
  }

  void writeSymbols() {
    strings_.byte(0);
    for (const SymbolId id : groups_ | std::views::join) {
      const ObjectSymbol& symbol = object_.symbols[id];
      u8 type = symbol.section ? kInSection : 0;
      if (symbol.binding != STB_LOCAL) type |= kExternal;
      if (symbol.binding != STB_LOCAL && symbol.isDefined() && symbol.visibility == STV_HIDDEN) type |= kHidden;
      symbols_.word(strings_.size()).byte(type).byte(symbol.section ? placements_[symbol.section].number : 0);
      symbols_.half(flagsOf(symbol)).word(symbol.section ? addressOf(symbol) : symbol.common ? symbol.size : 0);
      strings_.text(symbol.name, symbol.name.size() + 1);
    }
    strings_.padTo(alignUp(strings_.size(), 4));
  }

  u16 flagsOf(const ObjectSymbol& symbol) const {
    constexpr u32 kLargestCommonAlignment = 15;
    if (!symbol.isDefined()) return symbol.binding == STB_WEAK ? kWeakReference : 0;
    u16 flags = (symbol.retained ? kRetained : 0) | (symbol.binding == STB_WEAK ? kWeakDefinition : 0);
    if (symbol.inner) flags |= kInner;
    if (addressBitsOf(target_, symbol) != 0) flags |= kHasAddressBits;
    if (!symbol.common) return flags;
    if (floorLog2(symbol.value) > kLargestCommonAlignment)
      fail("Mach-O cannot align '{}' to {}", symbol.name, symbol.value);
    return flags | floorLog2(symbol.value) << 8;
  }

  /// Returns how many there are.
  u32 writeOptionalCommands(LittleEndianFile& out) const {
    const std::optional<Version> version = leastVersion(machine_.triple);
    if (version) out.word(kLeastIos).word(16).word((*version)[0] << 16 | (*version)[1] << 8 | (*version)[2]).word(0);
    for (const std::vector<std::string_view>& words : module_.linkerOptions) {
      LittleEndianFile list;
      for (const std::string_view word : words) list.text(word, word.size() + 1);
      list.padTo(alignUp(list.size(), 4));
      out.word(kLinkerOption).word(12 + list.size()).word(words.size()).append(list);
    }
    return (version ? 1 : 0) + module_.linkerOptions.size();
  }

  /// `start` is the offset of address 0 in the file.
  void writeSegment(u64 start) {
    constexpr u32 kAnyAccess = 7;
    file_.word(kSegment).word(kSegmentBytes + kSectionBytes * order_.size()).text("", kNameBytes);
    file_.word(0).word(std::max<u64>(end_, contents_.size())).word(start).word(contents_.size());
    file_.word(kAnyAccess).word(kAnyAccess).word(order_.size()).word(0);
    for (const SectionId id : order_) {
      const Section& section = object_.sections[id];
      const Placement& placement = placements_[id];
      const size_t comma = section.name.find(',');
      file_.text(section.name.substr(comma + 1), kNameBytes).text(section.name.substr(0, comma), kNameBytes);
      file_.word(placement.address).word(section.size).word(section.type == SHT_NOBITS ? 0 : start + placement.address);
      file_.word(floorLog2(section.alignment));
      file_.word(placement.relocationCount == 0 ? 0 : start + contents_.size() + placement.firstRelocation);
      file_.word(placement.relocationCount).word(section.machFlags).word(placement.firstIndirect).word(0);
    }
  }

  /// `start` is the offset of the table of indirect symbols, which the other tables follow.
  void writeSymbolCommands(u64 start) {
    const auto& [local, defined, missing] = groups_;
    file_.word(kSymbols).word(kSymbolsBytes);
    file_.word(start + indirect_.size()).word(local.size() + defined.size() + missing.size());
    file_.word(start + indirect_.size() + symbols_.size()).word(strings_.size());

    const u64 end = file_.size() + kSymbolGroupsBytes;
    file_.word(kSymbolGroups).word(kSymbolGroupsBytes).word(0).word(local.size());
    file_.word(local.size()).word(defined.size()).word(local.size() + defined.size()).word(missing.size());
    file_.padTo(file_.size() + 6 * sizeof(u32));  // Three tables that only libraries have.
    file_.word(indirect_.size() == 0 ? 0 : start).word(indirect_.size() / 4).padTo(end);
  }

  const Object& object_;
  const Module& module_;
  const Machine& machine_;
  const Target& target_;

  std::vector<SectionId> order_;
  Table<SectionId, Placement> placements_;
  u64 end_ = 0;
  std::array<std::vector<SymbolId>, 3> groups_;
  Table<SymbolId, u32> numbers_;
  LittleEndianFile file_, contents_, relocations_, indirect_, symbols_, strings_;
};

}  // namespace

std::optional<Version> leastVersion(std::string_view triple) {
  constexpr std::string_view kSystem = "-ios";
  const size_t at = triple.find(kSystem);
  if (at == std::string_view::npos) return std::nullopt;
  Version version{};
  const char* next = triple.data() + at + kSystem.size();
  for (u32& part : version) {
    next = std::from_chars(next, triple.end(), part).ptr;
    if (part > UINT8_MAX) fail("the version in '{}' is too high", triple);
    if (next == triple.end() || *next != '.') break;
    ++next;
  }
  return version[0] == 0 ? std::nullopt : std::optional(version);
}

std::string writeObject(const Object& object, const Module& module, const Machine& machine) {
  return Writer(object, module, machine).write();
}

}  // namespace cg::macho
