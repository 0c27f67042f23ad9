// What differs between ELF, Mach-O and COFF: which section each thing goes in, the file, and the directives that make
// an assembler write the same.
#pragma once

#include <memory>
#include <optional>

#include "emit/emitter.h"
#include "emit/spelling.h"

namespace cg {

struct Outline;

/// Of a constructor or a destructor that asks for none.
inline constexpr u32 kDefaultPriority = 65535;

class Format {
 public:
  virtual ~Format() = default;

  // While the outline is made
  /// For a function or a variable that is defined and is not common.
  virtual SectionId sectionFor(SymbolId symbol) = 0;
  virtual SectionId sectionFor(const Structor& structor, bool isDestructor) = 0;
  /// Runs once every symbol has its section.
  virtual void completeOutline() {}
  /// For a symbol of the kind Pointer that code has turned out to use.
  virtual SectionId sectionForPointer(SymbolId pointer);

  /// The contents of the object file. Changes the outline's object.
  virtual std::string write() = 0;

  // Assembly. The const members may run concurrently.
  virtual void printFileStart(Text& /*text*/) const {}
  virtual void printFileEnd(Text& /*text*/) const {}
  virtual void printSection(Text& text, SectionId id, const SymbolNames& names) const = 0;
  /// What is to be said of a symbol besides its place. `mode` is null unless it has a body.
  virtual void printBinding(Text& text, const ObjectSymbol& symbol, std::string_view name,
                            const CodeMode* mode) const = 0;
  /// Without a number, the symbol ends here.
  virtual void printSize(Text& /*text*/, std::string_view /*name*/, std::optional<u64> /*bytes*/) const {}
  virtual void printCommon(Text& text, const ObjectSymbol& symbol, std::string_view name) const;
  virtual void printReference(Text& text, SectionId section, const DataReference& reference,
                              const SymbolNames& names) const;
};

/// It adds sections and data to the outline, which must outlive it.
std::unique_ptr<Format> makeFormat(const EmitContext& context, Outline& outline);

std::unique_ptr<Format> makeElfFormat(const EmitContext& context, Outline& outline);
std::unique_ptr<Format> makeMachOFormat(const EmitContext& context, Outline& outline);
std::unique_ptr<Format> makeCoffFormat(const EmitContext& context, Outline& outline);

}  // namespace cg
