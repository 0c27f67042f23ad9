// Where things go in a COFF object, what it tells the linker, and the directives for it.
#include "emit/format.h"

#include <map>

#include "emit/coff/writer.h"
#include "emit/outline.h"
#include "emit/section_chooser.h"
#include "support/error.h"

namespace cg {
namespace coff {
namespace {

constexpr u64 kCode = SHF_ALLOC | SHF_EXECINSTR;
constexpr u64 kWritable = SHF_ALLOC | SHF_WRITE;

/// The C library runs what lies between its own sections that end in A and Z, which the linker sorts by name. It puts
/// the compiler's initialisers at C, those of libraries at L, and the user's at U.
std::string structorSection(u32 priority, bool isDestructor) {
  constexpr u32 kCompiler = 200, kLibrary = 400;
  const std::string_view table = isDestructor ? ".CRT$XT" : ".CRT$XC";
  if (priority == kDefaultPriority) return fmt::format("{}{}", table, isDestructor ? 'X' : 'U');
  if (priority == kCompiler || priority == kLibrary)
    return fmt::format("{}{}", table, priority == kCompiler ? 'C' : 'L');
  return fmt::format("{}{}{:05}", table, priority < kCompiler ? 'A' : priority < kLibrary ? 'C' : 'T', priority);
}

/// A linker's options have no way to escape a quotation mark.
std::string quoted(std::string_view name) {
  if (name.contains('"')) fail("the name '{}' cannot be given to the linker", name);
  return fmt::format("\"{}\"", name);
}

class CoffFormat final : public Format {
 public:
  CoffFormat(const EmitContext& context, Outline& outline)
      : module_(context.module), machine_(context.machine), outline_(outline) {
    object_.groupKeys.resize(object_.groups.size());
    intern({.name = ".text", .flags = kCode});
  }

  SectionId sectionFor(SymbolId id) override {
    const Symbol& symbol = module_.symbols[id];
    Section section = usualSection(symbol);
    section.group = symbol.comdat;
    const std::string_view stated = statedSection(module_, machine_, symbol);
    const Options& options = *machine_.options;
    const bool separate = symbol.kind == Symbol::Kind::Function ? options.functionSections : options.dataSections;
    if (!stated.empty()) {
      section.name = stated;
      section.type = SHT_PROGBITS;
    } else if (separate && !symbol.comdat &&
               (symbol.linkage == Linkage::External || symbol.linkage == Linkage::Internal)) {
      section.group = addGroup({symbol.name, false}, id);
    }
    return intern(section);
  }

  SectionId sectionFor(const Structor& structor, bool isDestructor) override {
    const std::string name = structorSection(structor.priority, isDestructor);
    return intern(
        {.name = name, .flags = SHF_ALLOC, .group = structor.key ? module_.symbols[structor.key].comdat : ComdatId()});
  }

  void completeOutline() override {
    settleGroups();
    for (ObjectSymbol& symbol : object_.symbols) {
      // The linker aligns a common symbol by its size, up to a limit.
      constexpr u32 kLargestCommonAlignment = 32;
      if (!symbol.common) continue;
      if (symbol.value > kLargestCommonAlignment)
        fail("COFF cannot align the common '{}' to {}", symbol.name, symbol.value);
      symbol.size = std::max(symbol.size, symbol.value);
    }
    object_.imageBase = object_.findOrDeclare("__ImageBase");
    addLinkerOptions();
  }

  SectionId sectionForPointer(SymbolId pointer) override {
    const std::string_view name = object_.symbols[pointer].name;
    return intern(
        {.name = std::string(".rdata$").append(name), .flags = SHF_ALLOC, .group = addGroup({name}, pointer)});
  }

  std::string write() override { return writeObject(object_, *machine_.target); }

  void printSection(Text& text, SectionId id, const SymbolNames& names) const override {
    constexpr std::string_view kSelections[] = {
        "", "one_only", "discard", "same_size", "same_contents", "associative", "largest"};
    const Section& section = object_.sections[id];
    printName(text << "\t.section\t", section.name);
    text << ",\"";
    if (section.flags & SHF_ALLOC) {
      text << (section.flags & SHF_EXECINSTR ? 'x' : section.type == SHT_NOBITS ? 'b' : 'd');
      text << (section.flags & SHF_WRITE ? "w\"" : "r\"");
    } else {
      text << "yni\"";
    }
    if (section.group)
      text << ',' << kSelections[std::to_underlying(selectionOf(object_, id))] << ','
           << names[object_.groupKeys[section.group]];
    text << '\n';
  }

  void printBinding(Text& text, const ObjectSymbol& symbol, std::string_view name,
                    const CodeMode* mode) const override {
    if (symbol.binding == STB_GLOBAL && symbol.isDefined()) text << "\t.globl\t" << name << '\n';
    if (symbol.binding == STB_WEAK) text << "\t.weak\t" << name << '\n';
    if (symbol.type == STT_FUNC)
      text << "\t.def\t" << name << "; .scl " << (symbol.binding == STB_LOCAL ? 3 : 2) << "; .type 32; .endef\n";
    if (mode && !mode->functionDirective.empty()) text << '\t' << mode->functionDirective << '\n';
  }

  void printReference(Text& text, SectionId section, const DataReference& reference,
                      const SymbolNames& names) const override {
    if (reference.minus != object_.imageBase || reference.bytes != 4)
      return Format::printReference(text, section, reference, names);
    printAddend(text << "\t.rva\t" << names[reference.symbol], reference.addend);
    text << '\n';
  }

 private:
  static Section usualSection(const Symbol& symbol) {
    if (symbol.kind == Symbol::Kind::Function) return {.name = ".text", .flags = kCode};
    if (symbol.tls != TlsModel::None) return {.name = ".tls$", .flags = kWritable};
    if (symbol.constant) return {.name = ".rdata", .flags = SHF_ALLOC};
    if (symbol.isAllZeros()) return {.name = ".bss", .type = SHT_NOBITS, .flags = kWritable};
    return {.name = ".data", .flags = kWritable};
  }

  /// A name and a group make one section, which allows whatever any of its contents need.
  SectionId intern(Section wanted) {
    if (const auto known = sections_.find({wanted.name, wanted.group.index}); known != sections_.end()) {
      Section& section = object_.sections[known->second];
      section.flags |= wanted.flags;
      if (wanted.type != SHT_NOBITS) section.type = wanted.type;
      return known->second;
    }
    wanted.name = object_.arena.copy(wanted.name);
    return sections_[{wanted.name, wanted.group.index}] = object_.sections.add(wanted);
  }

  ComdatId addGroup(const Comdat& comdat, SymbolId key) {
    object_.groupKeys.add(key);
    return object_.groups.add(comdat);
  }

  /// A group's key is its member of the same name. The group is what lets there be several copies of its symbols.
  void settleGroups() {
    for (SymbolId id(0); id.index < object_.symbols.size(); ++id.index) {
      ObjectSymbol& symbol = object_.symbols[id];
      const ComdatId group = symbol.section ? object_.sections[symbol.section].group : ComdatId();
      if (!group) continue;
      if (symbol.binding == STB_WEAK) symbol.binding = STB_GLOBAL;
      if (symbol.name != object_.groups[group].name) continue;
      object_.groupKeys[group] = id;
      symbol.temporary = false;
    }
    for (const Section& section : object_.sections) {
      if (section.group && !object_.groupKeys[section.group])
        fail("the comdat '{}' has no member of that name, which COFF needs", object_.groups[section.group].name);
    }
  }

  void addLinkerOptions() {
    std::string options;
    for (const std::string_view word : module_.linkerOptions | std::views::join) options.append(" ").append(word);
    for (SymbolId id(0); id.index < module_.symbols.size(); ++id.index) {
      const Symbol& symbol = module_.symbols[id];
      if (symbol.reserved || symbol.isLocal()) continue;
      if (symbol.defined && symbol.dllStorage == DllStorage::Export)
        options += " /EXPORT:" + quoted(symbol.name) + (object_.symbols[id].type == STT_FUNC ? "" : ",DATA");
      if (symbol.retained) options += " /INCLUDE:" + quoted(symbol.name);
    }
    if (options.empty()) return;
    const std::string_view kept = object_.arena.copy(options);
    outline_.data.push_back({.section = intern({.name = ".drectve"}),
                             .size = kept.size(),
                             .bytes = {reinterpret_cast<const u8*>(kept.data()), kept.size()}});
  }

  const Module& module_;
  const Machine& machine_;
  Outline& outline_;
  Object& object_ = outline_.object;
  std::map<std::pair<std::string_view, u32>, SectionId> sections_;  ///< By name and group.
};

}  // namespace
}  // namespace coff

std::unique_ptr<Format> makeCoffFormat(const EmitContext& context, Outline& outline) {
  return std::make_unique<coff::CoffFormat>(context, outline);
}

}  // namespace cg
