// Where things go in a Mach-O object, and the directives of Apple's assembler.
#include "emit/format.h"

#include <map>

#include "emit/macho/sections.h"
#include "emit/macho/writer.h"
#include "emit/outline.h"
#include "emit/section_chooser.h"
#include "support/error.h"

namespace cg {
namespace macho {
namespace {

constexpr std::string_view kText = "__TEXT,__text,regular,pure_instructions";

class MachOFormat final : public Format {
 public:
  MachOFormat(const EmitContext& context, Outline& outline)
      : module_(context.module), machine_(context.machine), outline_(outline) {
    intern(kText);
  }

  SectionId sectionFor(SymbolId id) override {
    const Symbol& symbol = module_.symbols[id];
    const bool isCode = symbol.kind == Symbol::Kind::Function;
    const std::string_view stated = statedSection(module_, machine_, symbol);
    const SectionId chosen = intern(stated.empty() ? usualSection(symbol) : stated);
    Section& section = object_.sections[chosen];
    if (isCode) section.machFlags |= kSomeInstructions;
    if (holdsPointers(section)) fail("'{}' cannot be in the section '{}', which the loader fills", symbol.name, stated);
    if (section.type == SHT_NOBITS && (isCode || !symbol.isAllZeros()))
      fail("'{}' is not all zeros, so it cannot be in the section '{}'", symbol.name, stated);
    return chosen;
  }

  SectionId sectionFor(const Structor& /*structor*/, bool isDestructor) override {
    if (!machine_.positionIndependent) return intern(isDestructor ? "__TEXT,__destructor" : "__TEXT,__constructor");
    return intern(isDestructor ? "__DATA,__mod_term_func,mod_term_funcs" : "__DATA,__mod_init_func,mod_init_funcs");
  }

  void completeOutline() override {
    // The linker cuts sections at symbols, so two definitions must not start at one address.
    for (Outline::Datum& datum : outline_.data) datum.size = std::max<u64>(datum.size, 1);
    for (const Outline::Alias& alias : outline_.aliases) object_.symbols[alias.symbol].inner = alias.offset != 0;
  }

  SectionId sectionForPointer(SymbolId pointer) override {
    object_.symbols[pointer].binding = STB_LOCAL;
    return intern(module_.symbols[module_.symbols[pointer].base].tls == TlsModel::None
                      ? "__DATA,__nl_symbol_ptr,non_lazy_symbol_pointers"
                      : "__DATA,__thread_ptr,thread_local_variable_pointers");
  }

  std::string write() override { return writeObject(object_, module_, machine_); }

  void printFileStart(Text& text) const override {
    if (const std::optional<Version> version = leastVersion(machine_.triple))
      text << "\t.ios_version_min\t" << (*version)[0] << ", " << (*version)[1] << ", " << (*version)[2] << '\n';
    for (const std::vector<std::string_view>& words : module_.linkerOptions) {
      for (size_t i = 0; i < words.size(); ++i) printString(text << (i == 0 ? "\t.linker_option\t" : ", "), words[i]);
      text << '\n';
    }
  }

  void printFileEnd(Text& text) const override { text << "\t.subsections_via_symbols\n"; }

  void printSection(Text& text, SectionId id, const SymbolNames& /*names*/) const override {
    text << "\t.section\t" << spellSection(object_.sections[id]) << '\n';
  }

  void printBinding(Text& text, const ObjectSymbol& symbol, std::string_view name,
                    const CodeMode* mode) const override {
    const auto directive = [&](std::string_view word) { text << '\t' << word << '\t' << name << '\n'; };
    if (symbol.binding == STB_WEAK) directive(symbol.isDefined() ? ".weak_definition" : ".weak_reference");
    if (!symbol.isDefined()) return;
    if (symbol.binding != STB_LOCAL) directive(symbol.visibility == STV_HIDDEN ? ".private_extern" : ".globl");
    if (symbol.retained) directive(".no_dead_strip");
    if (symbol.inner) directive(".alt_entry");
    if (mode && !mode->functionDirective.empty()) directive(mode->functionDirective);
  }

  void printReference(Text& text, SectionId section, const DataReference& reference,
                      const SymbolNames& names) const override {
    if (!holdsPointers(object_.sections[section])) return Format::printReference(text, section, reference, names);
    text << "\t.indirect_symbol\t" << names[reference.symbol] << '\n' << dataDirective(reference.bytes) << "0\n";
  }

 private:
  std::string_view usualSection(const Symbol& symbol) const {
    if (symbol.kind == Symbol::Kind::Function) return kText;
    const bool zeros = !symbol.constant && symbol.isAllZeros();
    if (symbol.tls != TlsModel::None)
      return zeros ? "__DATA,__thread_bss,thread_local_zerofill" : "__DATA,__thread_data,thread_local_regular";
    if (zeros && symbol.isLocal()) return "__DATA,__bss,zerofill";
    if (zeros && symbol.linkage == Linkage::External) return "__DATA,__common,zerofill";
    if (!symbol.constant) return "__DATA,__data";
    if (symbol.isLocal() && symbol.unnamedAddress && symbol.characterBytes == 1 && symbol.alignment == 1)
      return "__TEXT,__cstring,cstring_literals";
    return machine_.positionIndependent && !symbol.references.empty() ? "__DATA,__const" : "__TEXT,__const";
  }

  SectionId intern(std::string_view specifier) {
    SectionId& id = bySpecifier_[specifier];
    if (id) return id;
    const Section wanted = parseSection(specifier, object_.arena);
    SectionId& named = byName_[wanted.name];
    if (!named) named = object_.sections.add(wanted);
    Section& section = object_.sections[named];
    const bool statesType = std::ranges::count(specifier, ',') > 1;
    if (statesType && ((section.machFlags ^ wanted.machFlags) & kTypeMask))
      fail("the section '{}' is given two types", section.name);
    section.machFlags |= wanted.machFlags;
    return id = named;
  }

  const Module& module_;
  const Machine& machine_;
  Outline& outline_;
  Object& object_ = outline_.object;
  std::map<std::string_view, SectionId> bySpecifier_, byName_;
};

}  // namespace
}  // namespace macho

std::unique_ptr<Format> makeMachOFormat(const EmitContext& context, Outline& outline) {
  return std::make_unique<macho::MachOFormat>(context, outline);
}

}  // namespace cg
