#include "simulate/elf_file.h"

#include "emit/object.h"
#include "support/error.h"

namespace cg {

std::span<const u8> partOfFile(std::span<const u8> within, u64 offset, u64 size) {
  if (offset > within.size() || size > within.size() - offset) fail("the ELF file is cut short or corrupt");
  return within.subspan(offset, size);
}

u64 ElfFile::number(std::span<const u8> within, u64 offset, u32 bytes) const {
  return loadInteger(partOfFile(within, offset, bytes).data(), bytes, bigEndian);
}

std::string_view ElfFile::string(u64 table, u64 offset) const {
  if (table >= sections.size() || offset >= sections[table].bytes.size()) return {};
  const std::span<const u8> rest = sections[table].bytes.subspan(offset);
  return {reinterpret_cast<const char*>(rest.data()), static_cast<size_t>(std::ranges::find(rest, 0) - rest.begin())};
}

ElfFile::ElfFile(std::string_view file) {
  if (!file.starts_with(ELFMAG)) fail("this is not an ELF file");
  const std::span<const u8> bytes(reinterpret_cast<const u8*>(file.data()), file.size());
  isWide = number(bytes, EI_CLASS, 1) == ELFCLASS64;
  bigEndian = number(bytes, EI_DATA, 1) == ELFDATA2MSB;
  const u64 word = addressBytes();
  type = number(bytes, offsetof(Elf32_Ehdr, e_type), 2);
  machine = number(bytes, offsetof(Elf32_Ehdr, e_machine), 2);
  const u64 afterAddresses = offsetof(Elf32_Ehdr, e_entry) + 3 * word;
  flags = number(bytes, afterAddresses, 4);
  const u64 headerBytes = isWide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
  const std::span<const u8> headers = partOfFile(bytes, number(bytes, afterAddresses - word, word),
                                                 number(bytes, afterAddresses + 12, 2) * headerBytes);

  for (u64 at = 0; at < headers.size(); at += headerBytes) {
    const auto field = [&](u32 index) { return number(headers, at + 8 + index * word, word); };
    Section& section = sections.emplace_back(Section{{},
                                                     static_cast<u32>(number(headers, at + 4, 4)),
                                                     static_cast<u32>(number(headers, at + 8 + 4 * word, 4)),
                                                     field(0),
                                                     field(1),
                                                     field(3)});
    if (section.type != SHT_NOBITS && section.type != SHT_NULL)
      section.bytes = partOfFile(bytes, field(2), section.size);
  }
  for (u64 at = 0; Section& section : sections)
    section.name =
        string(number(bytes, afterAddresses + 14, 2), number(headers, std::exchange(at, at + headerBytes), 4));
}

std::vector<ElfFile::Symbol> ElfFile::symbolsOf(const Section& table) const {
  std::vector<Symbol> found;
  const u64 size = isWide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
  const u64 info = isWide ? offsetof(Elf64_Sym, st_info) : offsetof(Elf32_Sym, st_info);
  const u64 value = isWide ? offsetof(Elf64_Sym, st_value) : offsetof(Elf32_Sym, st_value);
  for (u64 at = 0; at + size <= table.bytes.size(); at += size) {
    found.push_back({string(table.link, number(table.bytes, at, 4)), number(table.bytes, at + value, addressBytes()),
                     static_cast<u32>(number(table.bytes, at + info + 2, 2)),
                     static_cast<u8>(ELF32_ST_TYPE(number(table.bytes, at + info, 1)))});
  }
  return found;
}

std::vector<ElfFile::Symbol> ElfFile::symbols() const {
  for (const u32 wanted : {SHT_SYMTAB, SHT_DYNSYM}) {
    if (const auto table = std::ranges::find(sections, wanted, &Section::type); table != sections.end())
      return symbolsOf(*table);
  }
  return {};
}

std::vector<ElfFile::Relocation> ElfFile::relocationsOf(const Section& table) const {
  const std::vector<Symbol> named =
      table.link < sections.size() ? symbolsOf(sections[table.link]) : std::vector<Symbol>();
  std::vector<Relocation> found;
  const u64 word = addressBytes();
  const u32 typeBits = isWide ? 32 : 8;
  for (u64 at = 0; at + 3 * word <= table.bytes.size(); at += 3 * word) {
    const u64 info = number(table.bytes, at + word, word);
    found.push_back({number(table.bytes, at, word), static_cast<u32>(zeroExtend(info, typeBits)),
                     info >> typeBits < named.size() ? named[info >> typeBits] : Symbol(),
                     signExtend(number(table.bytes, at + 2 * word, word), 8 * word)});
  }
  return found;
}

}  // namespace cg
