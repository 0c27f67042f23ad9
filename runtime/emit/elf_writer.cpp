// The file holds the header, the contents of the sections, and then their headers. Groups are numbered first, as each
// must come before its members; then come the object's sections, their relocations, and the symbol and string tables.
#include "emit/elf_writer.h"

#include <cstring>
#include <unordered_map>

#include "support/error.h"

namespace cg {
namespace {

/// Writes fields one after another.
class Cursor {
 public:
  Cursor(char* place, bool wide, bool bigEndian)
      : place_(reinterpret_cast<u8*>(place)), wide_(wide), bigEndian_(bigEndian) {}

  Cursor& byte(u8 value) { return put(value); }
  Cursor& half(u16 value) { return put(value); }
  Cursor& word(u32 value) { return put(value); }
  /// A field as wide as the file's class.
  Cursor& address(u64 value) { return wide_ ? put(value) : word(value); }

 private:
  template <class T>
  Cursor& put(T value) {
    std::memcpy(place_, &value, sizeof value);
    if (bigEndian_ != (std::endian::native == std::endian::big)) std::reverse(place_, place_ + sizeof value);
    place_ += sizeof value;
    return *this;
  }

  u8* place_;
  bool wide_;
  bool bigEndian_;
};

struct Header {
  u32 name = 0;
  u32 type = SHT_NULL;
  u64 flags = 0;
  u64 size = 0;
  u32 link = 0;
  u32 info = 0;
  u32 alignment = 0;
  u32 entrySize = 0;
  u64 offset = 0;
};

class ElfWriter {
 public:
  ElfWriter(Object& object, const Target& target)
      : object_(object), info_(target.object), wide_(target.pointerBits == 64) {}

  std::string write() {
    for (u32 i = 0; i < object_.sections.size(); ++i) settleRelocations(SectionId(i));
    markEmptyCode();
    collectGroups();
    numberSections();
    numberSymbols();
    describeSections();
    layOutFile();

    writeFileHeader();
    writeGroups();
    for (u32 i = 0; i < object_.sections.size(); ++i) {
      writeContents(SectionId(i));
      writeRelocations(SectionId(i));
    }
    for (const Adjustment& adjustment : adjustments_) adjust(adjustment);
    writeSymbols();
    std::ranges::copy(strings_, &file_[headers_[stringTable_].offset]);
    writeSectionHeaders();
    return std::move(file_);
  }

 private:
  static constexpr u32 kFirstGroup = 1;

  struct Group {
    Comdat comdat;
    SymbolId signature;
    std::vector<SectionId> members;
  };
  struct SectionNumbers {
    u32 contents = 0;
    u32 relocations = 0;
  };
  struct SymbolEntry {
    SymbolId symbol;
    u32 name = 0;
  };
  /// To the addend that an instruction holds.
  struct Adjustment {
    SectionId section;
    u64 offset;
    const AddendField* field;
    i64 amount;
  };

  // Deciding what the file holds

  /// Null unless the relocation is in an instruction whose addend can be changed here.
  const AddendField* fieldOf(const Relocation& relocation) const {
    const auto found = std::ranges::find(info_.addendFields, relocation.type, &AddendField::type);
    return relocation.dataBytes != 0 || found == info_.addendFields.end() ? nullptr : &*found;
  }

  /// Going through sections spares the symbol table most temporary symbols.
  bool goesThroughSection(const Relocation& relocation, const ObjectSymbol& symbol) const {
    if (!symbol.section || !(symbol.temporary || (symbol.binding == STB_LOCAL && !info_.addendFields.empty())))
      return false;
    if (relocation.needsSymbol || symbol.type == STT_TLS || symbol.type == STT_GNU_IFUNC) return false;
    if (relocation.dataBytes < 4 && !info_.explicitAddends && !fieldOf(relocation)) return false;  // No room.
    // In a merged section the linker finds the entry by the offset, which an addend could take into another entry.
    return relocation.addend == 0 || !(object_.sections[symbol.section].flags & SHF_MERGE);
  }

  /// Decides on its type and symbol. Returns false if it is resolved here.
  bool settle(SectionId section, Relocation& relocation) {
    const ObjectSymbol& symbol = object_.symbols[relocation.symbol];
    if (symbol.temporary && !symbol.isDefined()) fail("the local symbol '{}' is used but not defined", symbol.name);
    if (info_.offsetRelocation && relocation.dataBytes == 4 && symbol.section &&
        (object_.sections[symbol.section].flags & (SHF_WRITE | SHF_EXECINSTR))) {
      relocation.type = info_.offsetRelocation;
    }
    if (info_.tableRelocation && relocation.type == info_.tableRelocationFor && symbol.name == "_GLOBAL_OFFSET_TABLE_")
      relocation.type = info_.tableRelocation;
    if (!goesThroughSection(relocation, symbol)) return true;
    if (const AddendField* field = fieldOf(relocation)) {
      const bool isResolved = field->relative && symbol.section == section;
      const auto amount = static_cast<i64>(symbol.value - (isResolved ? relocation.offset : 0));
      adjustments_.push_back({section, relocation.offset, field, amount});
      if (isResolved) return false;
    }
    relocation.addend += static_cast<i64>(symbol.value);
    relocation.symbol = object_.sectionSymbol(symbol.section);
    return true;
  }

  void settleRelocations(SectionId id) {
    std::vector<Relocation>& relocations = object_.sections[id].relocations;
    size_t kept = 0;
    for (Relocation& relocation : relocations) {
      if (settle(id, relocation)) relocations[kept++] = relocation;
    }
    relocations.resize(kept);
  }

  /// A linker makes code execute-only if every section that goes into it is, empty ones included.
  void markEmptyCode() {
    u64 flag = 0;
    for (const Section& section : object_.sections) flag |= section.flags & info_.executeOnlyFlag;
    for (Section& section : object_.sections) {
      if ((section.flags & SHF_EXECINSTR) && section.size == 0) section.flags |= flag;
    }
  }

  /// A group is named by a symbol: the definition of that name if there is one, or else a new local one.
  void collectGroups() {
    std::unordered_map<std::string_view, u32> byName;
    for (u32 i = 0; i < object_.sections.size(); ++i) {
      const ComdatId id = object_.sections[SectionId(i)].group;
      if (!id) continue;
      const auto [entry, isNew] = byName.try_emplace(object_.groups[id].name, groups_.size());
      if (isNew) groups_.push_back({object_.groups[id]});
      groups_[entry->second].members.emplace_back(i);
    }
    if (groups_.empty()) return;
    for (u32 i = 0; i < object_.symbols.size(); ++i) {
      const ObjectSymbol& symbol = object_.symbols[SymbolId(i)];
      if (!symbol.isDefined() || symbol.temporary) continue;
      if (const auto entry = byName.find(symbol.name); entry != byName.end()) {
        groups_[entry->second].signature = SymbolId(i);
      }
    }
    for (Group& group : groups_) {
      if (!group.signature) group.signature = object_.symbols.add({group.comdat.name, 0, 0, group.members.front()});
    }
  }

  void numberSections() {
    u32 next = kFirstGroup + groups_.size();
    for (const Section& section : object_.sections) {
      const u32 contents = next++;
      sectionNumbers_.add({contents, section.relocations.empty() ? 0 : next++});
    }
    if (next > SHN_LORESERVE) extendedIndexTable_ = next++;
    symbolTable_ = next++;
    stringTable_ = next++;
    headers_.resize(next);
  }

  u32 addString(std::string_view prefix, std::string_view name) {
    if (name.empty()) return 0;
    if (name.find('\0') != std::string_view::npos) fail("a symbol or a section has a zero byte in its name");
    const u32 offset = strings_.size();
    strings_.append(prefix).append(name).push_back('\0');
    return offset;
  }

  void numberSymbols() {
    constexpr u32 kUsed = 1;
    symbolNumbers_.assign(object_.symbols.size(), 0);
    for (const Section& section : object_.sections) {
      for (const Relocation& relocation : section.relocations) symbolNumbers_[relocation.symbol] = kUsed;
    }
    symbols_.reserve(object_.symbols.size() + 2);
    symbols_.resize(object_.sourceName.empty() ? 1 : 2);
    symbols_.back().name = addString("", object_.sourceName);
    for (const bool local : {true, false}) {
      firstGlobal_ = symbols_.size();
      for (u32 i = 0; i < object_.symbols.size(); ++i) {
        const SymbolId id(i);
        const ObjectSymbol& symbol = object_.symbols[id];
        if ((symbol.binding == STB_LOCAL) != local) continue;
        if (symbolNumbers_[id] != kUsed && (symbol.temporary || !symbol.isDefined())) continue;
        symbolNumbers_[id] = symbols_.size();
        symbols_.push_back({id, addString(symbol.temporary ? kTemporaryPrefix : "", symbol.name)});
      }
    }
  }

  Header table(u32 name, u32 type, u64 entries, u32 entrySize, u32 link, u32 info = 0) const {
    return {name, type, 0, entries * entrySize, link, info, std::min(entrySize, addressBytes()), entrySize};
  }

  void describeSections() {
    const u32 groupName = groups_.empty() ? 0 : addString("", ".group");
    for (size_t i = 0; i < groups_.size(); ++i) {
      u32 entries = 1;
      for (const SectionId member : groups_[i].members) entries += sectionNumbers_[member].relocations ? 2 : 1;
      headers_[kFirstGroup + i] =
          table(groupName, SHT_GROUP, entries, sizeof(u32), symbolTable_, symbolNumbers_[groups_[i].signature]);
    }
    for (u32 i = 0; i < object_.sections.size(); ++i) describeSection(SectionId(i));
    if (extendedIndexTable_) {
      headers_[extendedIndexTable_] =
          table(addString("", ".symtab_shndx"), SHT_SYMTAB_SHNDX, symbols_.size(), sizeof(u32), symbolTable_);
    }
    headers_[symbolTable_] = table(addString("", ".symtab"), SHT_SYMTAB, symbols_.size(),
                                   wide_ ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym), stringTable_, firstGlobal_);
    const u32 name = addString("", ".strtab");
    headers_[stringTable_] = {.name = name, .type = SHT_STRTAB, .size = strings_.size(), .alignment = 1};
  }

  void describeSection(SectionId id) {
    const Section& section = object_.sections[id];
    const auto [contents, relocations] = sectionNumbers_[id];
    const u64 groupFlag = section.group ? SHF_GROUP : 0;
    // ".rel.text" ends in ".text", so one string serves for both.
    const std::string_view prefix = !relocations ? "" : info_.explicitAddends ? ".rela" : ".rel";
    const u32 name = addString(prefix, section.name);
    headers_[contents] = {.name = static_cast<u32>(name + prefix.size()),
                          .type = section.type,
                          .flags = section.flags | groupFlag,
                          .size = section.size,
                          .link = section.link ? sectionNumbers_[section.link].contents : 0,
                          .alignment = section.alignment,
                          .entrySize = section.entrySize};
    if (!wide_ && section.size > lowMask(32)) fail("the section '{}' is larger than 4 GiB", section.name);
    if (!relocations) return;
    headers_[relocations] = table(name, info_.explicitAddends ? SHT_RELA : SHT_REL, section.relocations.size(),
                                  addressBytes() * (info_.explicitAddends ? 3 : 2), symbolTable_, contents);
    headers_[relocations].flags = SHF_INFO_LINK | groupFlag;
  }

  void layOutFile() {
    // A linker honours the stated alignment wherever the bytes lie, but libelf reports no more than their offset.
    constexpr u32 kLargestFileAlignment = 4096;
    u64 size = fileHeaderBytes();
    for (Header& header : std::span(headers_).subspan(1)) {
      header.offset = alignUp(size, std::min(header.alignment, kLargestFileAlignment));
      if (header.type != SHT_NOBITS) size = header.offset + header.size;
    }
    headersOffset_ = alignUp(size, addressBytes());
    size = headersOffset_ + headers_.size() * sectionHeaderBytes();
    if (!wide_ && size > lowMask(32)) fail("the object is larger than 4 GiB");
    file_.resize(size);
  }

  // Writing it

  u32 addressBytes() const { return wide_ ? 8 : 4; }
  u32 fileHeaderBytes() const { return wide_ ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr); }
  u32 sectionHeaderBytes() const { return wide_ ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr); }
  Cursor at(u64 offset) { return {&file_[offset], wide_, object_.bigEndian}; }

  bool usesGnuExtensions() const {
    return std::ranges::any_of(object_.sections, [](const Section& each) { return each.flags & SHF_GNU_RETAIN; }) ||
           std::ranges::any_of(object_.symbols, [](const ObjectSymbol& each) { return each.type == STT_GNU_IFUNC; });
  }

  void writeFileHeader() {
    // Numbers too large for the file's header go in the header of section 0.
    const bool manySections = headers_.size() >= SHN_LORESERVE;
    const bool lateStrings = stringTable_ >= SHN_LORESERVE;
    headers_[0] = {.size = manySections ? headers_.size() : 0, .link = lateStrings ? stringTable_ : 0};

    std::memcpy(file_.data(), ELFMAG, SELFMAG);
    Cursor identity = at(EI_CLASS);
    identity.byte(wide_ ? ELFCLASS64 : ELFCLASS32).byte(object_.bigEndian ? ELFDATA2MSB : ELFDATA2LSB);
    identity.byte(EV_CURRENT).byte(!object_.osAbi && usesGnuExtensions() ? ELFOSABI_GNU : object_.osAbi);
    identity.byte(object_.abiVersion);
    Cursor out = at(EI_NIDENT);
    out.half(ET_REL).half(info_.elfMachine).word(EV_CURRENT).address(0).address(0).address(headersOffset_);
    out.word(info_.elfFlags | object_.flags).half(fileHeaderBytes()).half(0).half(0).half(sectionHeaderBytes());
    out.half(manySections ? 0 : headers_.size()).half(lateStrings ? SHN_XINDEX : stringTable_);
  }

  void writeGroups() {
    for (size_t i = 0; i < groups_.size(); ++i) {
      Cursor out = at(headers_[kFirstGroup + i].offset);
      out.word(groups_[i].comdat.deduplicate ? GRP_COMDAT : 0);
      for (const SectionId member : groups_[i].members) {
        out.word(sectionNumbers_[member].contents);
        if (sectionNumbers_[member].relocations) out.word(sectionNumbers_[member].relocations);
      }
    }
  }

  u8* contentsOf(SectionId id) { return reinterpret_cast<u8*>(&file_[headers_[sectionNumbers_[id].contents].offset]); }

  void writeContents(SectionId id) {
    if (object_.sections[id].type == SHT_NOBITS) return;
    for (const Section::Piece& piece : object_.sections[id].pieces) {
      std::ranges::copy(piece.bytes, contentsOf(id) + piece.offset);
    }
  }

  void writeRelocations(SectionId id) {
    Cursor out = at(headers_[sectionNumbers_[id].relocations].offset);
    for (const Relocation& relocation : object_.sections[id].relocations) {
      const u64 symbol = symbolNumbers_[relocation.symbol];
      out.address(relocation.offset).address(symbol << (wide_ ? 32 : 8) | relocation.type);
      if (info_.explicitAddends) {
        out.address(relocation.addend);
      } else {
        storeInteger(contentsOf(id) + relocation.offset, relocation.addend, relocation.dataBytes, object_.bigEndian);
      }
    }
  }

  void adjust(const Adjustment& adjustment) {
    const AddendField& field = *adjustment.field;
    u8* place = contentsOf(adjustment.section) + adjustment.offset + field.offset;
    const i64 addend = signExtend(loadInteger(place, field.bytes, object_.bigEndian), 8 * field.bytes) +
                       adjustment.amount / field.multiple;
    if (!fitsInBytes(addend, field.bytes) || adjustment.amount % field.multiple != 0)
      fail("an instruction in '{}' cannot reach its symbol", object_.sections[adjustment.section].name);
    storeInteger(place, addend, field.bytes, object_.bigEndian);
  }

  void writeSymbols() {
    static constexpr ObjectSymbol kFile = {.type = STT_FILE, .absolute = true};
    const Header& header = headers_[symbolTable_];
    Cursor out = at(header.offset + header.entrySize);
    for (size_t i = 1; i < symbols_.size(); ++i) {
      const ObjectSymbol& symbol = symbols_[i].symbol ? object_.symbols[symbols_[i].symbol] : kFile;
      u32 section = symbol.common ? SHN_COMMON : symbol.absolute ? SHN_ABS : SHN_UNDEF;
      if (symbol.section) {
        section = sectionNumbers_[symbol.section].contents;
        if (section >= SHN_LORESERVE) {
          at(headers_[extendedIndexTable_].offset + i * sizeof(u32)).word(std::exchange(section, SHN_XINDEX));
        }
      }
      out.word(symbols_[i].name);
      if (!wide_) out.address(symbol.value).address(symbol.size);
      out.byte(ELF32_ST_INFO(symbol.binding, symbol.type)).byte(symbol.visibility).half(section);
      if (wide_) out.address(symbol.value).address(symbol.size);
    }
  }

  void writeSectionHeaders() {
    Cursor out = at(headersOffset_);
    for (const Header& header : headers_) {
      out.word(header.name).word(header.type).address(header.flags).address(0).address(header.offset);
      out.address(header.size).word(header.link).word(header.info).address(header.alignment).address(header.entrySize);
    }
  }

  Object& object_;
  const ObjectInfo& info_;
  bool wide_;

  std::vector<Adjustment> adjustments_;
  std::vector<Group> groups_;
  std::vector<Header> headers_;
  Table<SectionId, SectionNumbers> sectionNumbers_;
  u32 extendedIndexTable_ = 0, symbolTable_ = 0, stringTable_ = 0;
  std::vector<SymbolEntry> symbols_;
  Table<SymbolId, u32> symbolNumbers_;
  u32 firstGlobal_ = 0;
  std::string strings_ = std::string(1, '\0');
  u64 headersOffset_ = 0;
  std::string file_;
};

}  // namespace

std::string writeElf(Object& object, const Target& target) { return ElfWriter(object, target).write(); }

}  // namespace cg
