// The operating systems whose objects are not ELF, and what they change about a target.
#pragma once

#include <string>

#include "target/target.h"

namespace cg {

/// How Mach-O or COFF relocates one kind of reference.
struct PlatformRelocation {
  /// An address may be split between two instructions.
  enum class Half : u8 { Whole, Low, High };

  const OperandType* field;  ///< Null for data.
  u8 bytes;                  ///< Of data.
  u8 modifier;
  bool relative;   ///< The reference subtracts another address.
  bool fromImage;  ///< What it subtracts is the start of the linked image.
  Half half;
  bool implied;  ///< The relocation of the instruction before covers this one too.
  u8 length;     ///< Mach-O's field of that name, for an instruction.
  u32 type;
  std::string_view directive;  ///< If set, it writes such data in assembly, in place of the usual one.
};

struct Platform {
  enum class Format : u8 { MachO, Coff };
  struct Subtype {
    FeatureSet needs;
    u32 number;
  };

  FeatureSet feature;  ///< The triples that have it are for this platform.
  Format format;
  u32 machine;
  std::span<const Subtype> subtypes;  ///< The first that applies counts.
  std::string_view dataLayout;
  std::string_view temporaryPrefix;
  u32 stackAlignment;
  Reg framePointer;  ///< In every mode.
  /// A frame of so many bytes is made by `grow_stack`, which changes these registers. Zero if none is.
  u32 probeBytes;
  UnitSet probeClobbers;
  /// Its unwinder can only add to the stack pointer, and may start at any instruction. So a frame of varying size has
  /// its frame pointer below all that it saves, and no literal pool interrupts an epilogue.
  bool replaysFrames;
  std::span<const PlatformRelocation> relocations;
  std::unique_ptr<FormatExtension> (*makeExtension)();  ///< In place of the target's. May be null.

  std::string_view formatName() const { return format == Format::MachO ? "Mach-O" : "COFF"; }
  /// What goes before a name from the source.
  std::string_view symbolPrefix() const { return format == Format::MachO ? "_" : ""; }
};

inline bool usesFormat(const Target& target, Platform::Format format) {
  return target.platform && target.platform->format == format;
}

/// The target with a platform's choices in place of its own.
std::shared_ptr<const Target> specialise(const Target& target, const Platform& platform);

struct Machine;
/// Refuses what the platform cannot hold, decides which symbols are local, and gives the others their stand-ins.
void adaptToPlatform(Module& module, Machine& machine);

/// What the name of a temporary symbol starts with in ELF, wherever it is written.
inline constexpr std::string_view kTemporaryPrefix = ".L";
inline std::string_view temporaryPrefixOf(const Target& target) {
  return target.platform ? target.platform->temporaryPrefix : kTemporaryPrefix;
}

/// What the linker calls a symbol of the module: the two parts, joined.
struct LinkName {
  std::string_view prefix, stem;
  bool temporary;
};
LinkName linkName(const Target& target, const Symbol& symbol);
/// The same, after the prefix of a temporary symbol.
std::string assemblyName(const Target& target, const Symbol& symbol);

}  // namespace cg
