// An ELF file that is read back, to be disassembled or run. Nothing in it is trusted.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "support/integers.h"

namespace cg {

class ElfFile {
 public:
  struct Section {
    std::string_view name;
    u32 type = 0, link = 0;
    u64 flags = 0, address = 0, size = 0;
    std::span<const u8> bytes;  ///< Empty if it takes no space in the file.
  };
  struct Symbol {
    std::string_view name;
    u64 value = 0;
    u32 section = 0;
    u8 type = 0;
  };
  struct Relocation {
    u64 offset = 0;
    u32 type = 0;
    Symbol symbol;
    i64 addend = 0;
  };

  /// The bytes must outlive it.
  explicit ElfFile(std::string_view file);

  /// Of a symbol table, and of a section of relocations with addends.
  std::vector<Symbol> symbolsOf(const Section& table) const;
  std::vector<Relocation> relocationsOf(const Section& table) const;
  /// From the fullest table that there is.
  std::vector<Symbol> symbols() const;

  bool isWide = false, bigEndian = false;
  u16 type = 0, machine = 0;
  u32 flags = 0;
  std::vector<Section> sections;

 private:
  u64 number(std::span<const u8> within, u64 offset, u32 bytes) const;
  std::string_view string(u64 table, u64 offset) const;
  u32 addressBytes() const { return isWide ? 8 : 4; }
};

/// Fails unless `within` has so many bytes there.
std::span<const u8> partOfFile(std::span<const u8> within, u64 offset, u64 size);

}  // namespace cg
