// A relocatable object in memory: sections, symbols and relocations. Types, flags and bindings have ELF's numbers.
#pragma once

#include <elf.h>

#include <span>
#include <string_view>
#include <vector>

#include "ir/module.h"
#include "target/platform.h"

namespace cg {

using SectionId = Id<struct SectionTag>;

class Encoder;
struct Object;

struct ObjectSymbol {
  std::string_view name;
  u64 value = 0;  ///< The offset in its section; for a common symbol, its alignment.
  u64 size = 0;
  SectionId section;  ///< None if it is undefined or common.
  u8 type = STT_NOTYPE;
  u8 binding = STB_LOCAL;
  u8 visibility = STV_DEFAULT;
  bool common : 1 = false;
  bool absolute : 1 = false;   ///< Its value is a plain number.
  bool temporary : 1 = false;  ///< It is left out of the file unless a relocation cannot do without it.
  bool retained : 1 = false;   ///< The linker must keep it even if nothing refers to it.
  bool inner : 1 = false;      ///< It lies within what another symbol names.

  bool isDefined() const { return section || common || absolute; }
};

struct Relocation {
  u64 offset = 0;
  i64 addend = 0;
  SymbolId symbol;
  u32 type = 0;
  /// The width of the place if it is plain data, where the writer can put an addend. Zero for an instruction, which
  /// holds its addend already if the target has no explicit ones.
  u8 dataBytes = 0;
  bool needsSymbol = false;  ///< It is about the symbol, as a table entry is, and not just about its address.
};

/// In Mach-O and COFF, a place that is to hold `symbol + addend - minus`. It takes the place of a Relocation, because
/// what the place holds meanwhile depends on the whole file.
struct Patch {
  u64 offset = 0;
  i64 addend = 0;
  SymbolId symbol, minus;
  const PlatformRelocation* kind = nullptr;
  u8 bytes = 0;  ///< Of the datum or the instruction.
  u32 hole = 0;  ///< With `encoder`, which can encode the instruction again.
  Encoder* encoder = nullptr;

  bool isBranch() const { return kind->field && kind->field->relative; }
  /// Puts the value in its place, or the half of it that the place takes.
  void fill(u8* sectionContents, i64 value, const Object& object) const;
};

struct Section {
  /// Bytes that someone else owns. A piece may overwrite part of an earlier one, and the gaps are zeros.
  struct Piece {
    u64 offset = 0;
    std::span<const u8> bytes;
  };

  std::string_view name;
  u32 type = SHT_PROGBITS;
  u64 flags = 0;
  u32 entrySize = 0;
  u32 machFlags = 0;  ///< Its type and attributes in Mach-O.
  ComdatId group;
  u32 uniqueNumber = 0;  ///< Tells it from others of the same name and group, in assembly.
  SectionId link;
  SymbolId symbol;  ///< Stands for its start, once something has asked for that.
  u32 alignment = 1;
  u64 size = 0;
  std::vector<Piece> pieces;
  std::vector<Relocation> relocations;
  std::vector<Patch> patches;

  /// Adds `length` bytes that start with `bytes`, and returns their offset.
  u64 append(std::span<const u8> bytes, u64 length, u32 startAlignment);
};

struct Object {
  Arena arena;
  std::string_view sourceName;
  std::string_view temporaryPrefix = kTemporaryPrefix;
  bool bigEndian = false;
  u32 flags = 0;  ///< Besides those that the description gives.
  u8 osAbi = ELFOSABI_NONE, abiVersion = 0;
  Table<SectionId, Section> sections;
  Table<SymbolId, ObjectSymbol> symbols;
  Table<ComdatId, Comdat> groups;
  // Only in COFF
  Table<ComdatId, SymbolId> groupKeys;  ///< The definition by which the linker knows each group.
  SymbolId imageBase;                   ///< The start of the linked image, which any address can have subtracted.

  SymbolId sectionSymbol(SectionId section);
  /// The symbol with this name; an undefined one is added if there is none. Takes linear time.
  SymbolId findOrDeclare(std::string_view name);
  /// Whether the linker can neither move the two apart nor put another definition in place of the first.
  bool isFixedDistance(const ObjectSymbol& plus, const ObjectSymbol& minus) const;
  /// `value` in the object's byte order, in memory that lasts as long as the object.
  std::span<const u8> integer(u64 value, u32 bytes);
};

/// The low bits of a function's value that tell its mode, and are no part of its offset.
inline u64 addressBitsOf(const Target& target, const ObjectSymbol& symbol) {
  u64 mask = 0;
  for (const CodeMode& mode : target.modes) mask |= mode.addressBits;
  return symbol.type == STT_FUNC ? symbol.value & mask : 0;
}

inline void storeInteger(u8* place, u64 value, u32 bytes, bool bigEndian) {
  for (u32 i = 0; i < bytes; ++i) place[bigEndian ? bytes - 1 - i : i] = static_cast<u8>(value >> (8 * i));
}

inline u64 loadInteger(const u8* place, u32 bytes, bool bigEndian) {
  u64 value = 0;
  for (u32 i = 0; i < bytes; ++i) value = value << 8 | place[bigEndian ? i : bytes - 1 - i];
  return value;
}

/// Whether so many bytes hold the value, as a signed number or as an unsigned one.
inline bool fitsInBytes(i64 value, u64 bytes) {
  return signExtend(value, 8 * bytes) == value || zeroExtend(value, 8 * bytes) == static_cast<u64>(value);
}

}  // namespace cg
