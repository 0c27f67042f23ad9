// The file holds the header, the headers of the sections, each section with its relocations, and the symbols.
#include "emit/coff/writer.h"

#include "emit/little_endian.h"

namespace cg::coff {
namespace {

enum SectionFlag : u32 {
  kCode = 0x20,
  kData = 0x40,
  kZeros = 0x80,
  kForLinker = 0xA00,
  kComdat = 0x1000,
  kHasAddressBits = 0x20000,
  kManyRelocations = 0x1000000,
  kExecutable = 0x20000000,
  kReadable = 0x40000000,
  kWritable = 0x80000000,
};
enum StorageClass : u8 { kExternal = 2, kStatic = 3, kWeakExternal = 105 };

constexpr u32 kHeaderBytes = 20, kSectionHeaderBytes = 40, kSymbolBytes = 18, kShortNameBytes = 8;
constexpr u16 kAbsolute = 0xFFFF, kMostSections = 0xFEFF, kFunctionType = 0x20;
constexpr u32 kUnnumbered = ~u32{0};

/// CRC-32, started from zero and not inverted at the end.
u32 checksumOf(std::span<const u8> bytes) {
  u32 sum = 0;
  for (const u8 byte : bytes) {
    sum ^= byte;
    for (int bit = 0; bit < 8; ++bit) sum = sum >> 1 ^ (sum & 1 ? 0xEDB88320 : 0);
  }
  return sum;
}

class Writer {
 public:
  Writer(Object& object, const Target& target) : object_(object), target_(target) {}

  std::string write() {
    for (Section& section : object_.sections) settlePatches(section);
    numberSections();
    numberSymbols();
    for (const SectionId id : order_) writeSection(id);
    for (const SymbolId id : symbolOrder_) writeSymbol(id);

    LittleEndianFile file;
    file.half(target_.platform->machine).half(order_.size()).word(0);
    file.word(bodyStart() + body_.size()).word(symbols_.size() / kSymbolBytes).half(0).half(0);
    file.append(headers_).append(body_).append(symbols_).word(sizeof(u32) + strings_.size()).append(strings_);
    return std::move(file).take();
  }

 private:
  struct SectionFacts {
    u16 number = 0;  ///< From 1.
    u16 relocationCount = 0;
    u32 checksum = 0;
  };

  /// Going through sections spares the symbol table most temporary symbols. A branch has no room for that.
  void settlePatches(Section& section) {
    for (Patch& patch : section.patches) {
      const ObjectSymbol symbol = object_.symbols[patch.symbol];
      if (patch.isBranch() && patch.addend != 0) fail("COFF cannot add an offset to a branch to '{}'", symbol.name);
      if (!symbol.temporary || !symbol.section || patch.isBranch()) continue;
      patch.addend += static_cast<i64>(symbol.value - addressBitsOf(target_, symbol));
      patch.symbol = object_.sectionSymbol(symbol.section);
    }
    requireWholeAddresses(section);
  }

  /// One relocation covers both halves of an address, so they must be side by side.
  void requireWholeAddresses(const Section& section) const {
    const Patch* low = nullptr;
    const auto reject = [&](const Patch& patch) {
      fail("COFF needs the two halves of the address of '{}' side by side", object_.symbols[patch.symbol].name);
    };
    for (const Patch& patch : section.patches) {
      if (patch.kind->implied != (low != nullptr)) reject(low ? *low : patch);
      if (low &&
          (low->offset + low->bytes != patch.offset || low->symbol != patch.symbol || low->addend != patch.addend))
        reject(patch);
      low = patch.kind->half == PlatformRelocation::Half::Low ? &patch : nullptr;
    }
    if (low) reject(*low);
  }

  /// Each comes after the one that it goes with.
  void numberSections() {
    if (object_.sections.size() > kMostSections) fail("a COFF object can have at most {} sections", kMostSections);
    facts_.resize(object_.sections.size());
    for (const bool follows : {false, true}) {
      for (SectionId id(0); id.index < object_.sections.size(); ++id.index) {
        if ((selectionOf(object_, id) == Selection::Associative) != follows) continue;
        order_.push_back(id);
        facts_[id].number = order_.size();
        object_.sectionSymbol(id);
      }
    }
  }

  /// The key of a group is the symbol after that of its section.
  void numberSymbols() {
    numbers_.assign(object_.symbols.size(), kUnnumbered);
    u32 next = 0;
    const auto number = [&](SymbolId id) {
      if (numbers_[id] != kUnnumbered) return;
      const ObjectSymbol& symbol = object_.symbols[id];
      numbers_[id] = std::exchange(next, next + (symbol.type == STT_SECTION ? 2 : symbol.binding == STB_WEAK ? 3 : 1));
      symbolOrder_.push_back(id);
    };
    for (const SectionId id : order_) {
      const Section& section = object_.sections[id];
      number(section.symbol);
      if (section.group && selectionOf(object_, id) != Selection::Associative) number(object_.groupKeys[section.group]);
    }
    for (SymbolId id(0); id.index < object_.symbols.size(); ++id.index) {
      const ObjectSymbol& symbol = object_.symbols[id];
      if (symbol.isDefined() && !symbol.temporary) number(id);
      if (uniqueName_.empty() && symbol.section && symbol.binding == STB_GLOBAL &&
          !object_.sections[symbol.section].group)
        uniqueName_ = symbol.name;
    }
    for (const Section& section : object_.sections) {
      for (const Patch& patch : section.patches) number(patch.symbol);
    }
  }

  u64 bodyStart() const { return kHeaderBytes + kSectionHeaderBytes * order_.size(); }

  u64 addString(std::string_view text) {
    const u64 offset = sizeof(u32) + strings_.size();
    strings_.text(text, text.size() + 1);
    return offset;
  }

  u32 flagsOf(const Section& section) const {
    constexpr u32 kLargestAlignment = 8192;
    if (section.alignment > kLargestAlignment) fail("COFF cannot align '{}' to {}", section.name, section.alignment);
    u32 flags = (floorLog2(section.alignment) + 1) << 20 | (section.group ? kComdat : 0U);
    if (!(section.flags & SHF_ALLOC)) return flags | kForLinker;
    flags |= kReadable | (section.flags & SHF_WRITE ? kWritable : 0U);
    if (!(section.flags & SHF_EXECINSTR)) return flags | (section.type == SHT_NOBITS ? kZeros : kData);
    return flags | kCode | kExecutable |
           (std::ranges::any_of(target_.modes, &CodeMode::addressBits) ? kHasAddressBits : 0U);
  }

  /// The addend. A distance in data counts from the end of its place.
  i64 valueOf(const Patch& patch, SectionId section) const {
    if (!patch.kind->relative) return patch.addend;
    const ObjectSymbol& minus = object_.symbols[patch.minus];
    if (minus.section != section)
      fail("no relocation can subtract '{}' from '{}' here", minus.name, object_.symbols[patch.symbol].name);
    return patch.addend + static_cast<i64>(patch.offset + patch.bytes - minus.value);
  }

  void writeSection(SectionId id) {
    const Section& section = object_.sections[id];
    const bool hasContents = section.type != SHT_NOBITS && section.size > 0;
    const u64 contentsOffset = hasContents ? bodyStart() + body_.size() : 0;
    if (hasContents) {
      u8* contents = body_.contents(section);
      for (const Patch& patch : section.patches) patch.fill(contents, valueOf(patch, id), object_);
      if (selectionOf(object_, id) == Selection::ExactMatch) facts_[id].checksum = checksumOf({contents, section.size});
    }

    const u64 count =
        std::ranges::count(section.patches, false, [](const Patch& patch) { return patch.kind->implied; });
    const u64 relocationsOffset = count == 0 ? 0 : bodyStart() + body_.size();
    facts_[id].relocationCount = std::min<u64>(count, UINT16_MAX);
    if (count >= UINT16_MAX) body_.word(count + 1).word(0).half(0);  // The first entry then gives their number.
    for (const Patch& patch : section.patches) {
      if (!patch.kind->implied) body_.word(patch.offset).word(numbers_[patch.symbol]).half(patch.kind->type);
    }

    const std::string name = section.name.size() <= kShortNameBytes ? std::string(section.name)
                                                                    : fmt::format("/{}", addString(section.name));
    if (name.size() > kShortNameBytes) fail("the names of the sections are too long for COFF");
    headers_.text(name, kShortNameBytes)
        .word(0)
        .word(0)
        .word(section.size)
        .word(contentsOffset)
        .word(relocationsOffset);
    headers_.word(0).half(facts_[id].relocationCount).half(0);
    headers_.word(flagsOf(section) | (count >= UINT16_MAX ? kManyRelocations : 0U));
  }

  void writeEntry(std::string_view name, u64 value, u16 section, u16 type, StorageClass storage, u8 extraEntries) {
    name.size() <= kShortNameBytes ? symbols_.text(name, kShortNameBytes) : symbols_.word(0).word(addString(name));
    symbols_.word(value).half(section).half(type).byte(storage).byte(extraEntries);
  }

  void writeSymbol(SymbolId id) {
    const ObjectSymbol& symbol = object_.symbols[id];
    if (symbol.type == STT_SECTION) return writeSectionSymbol(symbol.section);
    const u16 type = symbol.type == STT_FUNC ? kFunctionType : 0;
    const u16 section = symbol.section ? facts_[symbol.section].number : 0;
    const u64 value = symbol.common ? symbol.size : symbol.value - addressBitsOf(target_, symbol);
    if (symbol.binding != STB_WEAK) {
      const std::string name = std::string(symbol.temporary ? object_.temporaryPrefix : "").append(symbol.name);
      return writeEntry(name, value, section, type, symbol.binding == STB_LOCAL ? kStatic : kExternal, 0);
    }
    // A weak symbol is an undefined one with another to fall back on, whose name no other object should have.
    constexpr u32 kIsAlias = 3;
    writeEntry(symbol.name, 0, 0, type, kWeakExternal, 1);
    symbols_.word(numbers_[id] + 2).word(kIsAlias).text({}, kSymbolBytes - 2 * sizeof(u32));
    writeEntry(fmt::format(".weak.{}.default.{}", symbol.name, uniqueName_), value, section ? section : kAbsolute, type,
               kExternal, 0);
  }

  void writeSectionSymbol(SectionId id) {
    const Section& section = object_.sections[id];
    const SectionId leader = section.group ? object_.symbols[object_.groupKeys[section.group]].section : id;
    writeEntry(section.name, 0, facts_[id].number, 0, kStatic, 1);
    symbols_.word(section.size).half(facts_[id].relocationCount).half(0).word(facts_[id].checksum);
    symbols_.half(facts_[leader].number).byte(std::to_underlying(selectionOf(object_, id))).text({}, 3);
  }

  Object& object_;
  const Target& target_;

  std::vector<SectionId> order_;
  Table<SectionId, SectionFacts> facts_;
  std::vector<SymbolId> symbolOrder_;
  Table<SymbolId, u32> numbers_;
  std::string_view uniqueName_;  ///< Of a symbol that only this object can define.
  LittleEndianFile headers_, body_, symbols_, strings_;
};

}  // namespace

Selection selectionOf(const Object& object, SectionId id) {
  const ComdatId group = object.sections[id].group;
  if (!group) return Selection::None;
  if (object.symbols[object.groupKeys[group]].section != id) return Selection::Associative;
  if (!object.groups[group].deduplicate) return Selection::OneOnly;
  switch (object.groups[group].selection) {
    case Comdat::Selection::ExactMatch: return Selection::ExactMatch;
    case Comdat::Selection::Largest: return Selection::Largest;
    case Comdat::Selection::SameSize: return Selection::SameSize;
    default: return Selection::Any;
  }
}

std::string writeObject(Object& object, const Target& target) { return Writer(object, target).write(); }

}  // namespace cg::coff
