#include "emit/outline.h"

#include "emit/section_chooser.h"
#include "support/error.h"

namespace cg {
namespace {

constexpr u32 kDefaultPriority = 65535;

u8 bindingOf(const Symbol& symbol) {
  if (!symbol.defined) return symbol.linkage == Linkage::ExternWeak ? STB_WEAK : STB_GLOBAL;
  if (symbol.isLocal()) return STB_LOCAL;
  return symbol.linkage == Linkage::Weak || symbol.linkage == Linkage::LinkOnce ? STB_WEAK : STB_GLOBAL;
}

u8 visibilityOf(const Symbol& symbol) {
  if (symbol.visibility == Visibility::Default) return STV_DEFAULT;
  return symbol.visibility == Visibility::Hidden ? STV_HIDDEN : STV_PROTECTED;
}

u8 typeOf(const Module& module, const Symbol& symbol) {
  if (symbol.tls != TlsModel::None) return STT_TLS;
  if (!symbol.defined) return STT_NOTYPE;
  switch (symbol.kind) {
    case Symbol::Kind::Function: return STT_FUNC;
    case Symbol::Kind::Variable: return STT_OBJECT;
    case Symbol::Kind::IndirectFunction: return STT_GNU_IFUNC;
    case Symbol::Kind::Alias: return typeOf(module, module.symbols[symbol.base]);
    default: return STT_NOTYPE;
  }
}

Outline::Alias resolveAlias(const Module& module, SymbolId id) {
  const Symbol& alias = module.symbols[id];
  SymbolId base = alias.base;
  if (module.symbols[base].kind == Symbol::Kind::IndirectFunction) base = module.symbols[base].base;
  const Symbol& target = module.symbols[base];
  const bool hasSection = target.kind == Symbol::Kind::Function || target.kind == Symbol::Kind::Variable;
  if (!hasSection || !target.defined || target.reserved || target.linkage == Linkage::Common) {
    fail("'{}' stands for '{}', which has no place in this module", alias.name, target.name);
  }
  return {id, base, alias.offset};
}

void addSymbols(const Module& module, const Target& target, SectionChooser& sections, Outline& outline) {
  for (const Symbol& symbol : module.symbols) {
    const SymbolId id = outline.object.symbols.add({.name = symbol.name,
                                                    .type = typeOf(module, symbol),
                                                    .binding = bindingOf(symbol),
                                                    .visibility = visibilityOf(symbol),
                                                    .temporary = symbol.linkage == Linkage::Private});
    outline.nameInCode.add(id);
    // A variable in shared memory has an address in each kernel, and no place in the object.
    if (!symbol.defined || symbol.reserved || (target.hasLanes && symbol.addressSpace == target.lanes.sharedSpace))
      continue;
    ObjectSymbol& entry = outline.object.symbols[id];
    const u32 alignment = std::max(symbol.alignment, 1U);
    if (symbol.kind == Symbol::Kind::Function) {
      entry.section = sections.choose(symbol);
    } else if (symbol.kind == Symbol::Kind::Variable && symbol.linkage == Linkage::Common && entry.type != STT_TLS) {
      entry.common = true;
      entry.value = alignment;
      entry.size = std::max<u64>(symbol.size, 1);
    } else if (symbol.kind == Symbol::Kind::Variable) {
      entry.section = sections.choose(symbol);
      entry.size = symbol.size;
      outline.data.push_back({id, entry.section, alignment, symbol.size, symbol.bytes, symbol.references});
    } else if (symbol.kind != Symbol::Kind::Label) {
      entry.size = symbol.size;
      outline.aliases.push_back(resolveAlias(module, id));
    }
  }
}

/// In a shared library the linker takes every exported symbol to be preemptible, and refuses a direct reference to it.
void addLocalAliases(const Module& module, Outline& outline) {
  for (u32 i = 0; i < module.symbols.size(); ++i) {
    const SymbolId id(i);
    const Symbol& symbol = module.symbols[id];
    ObjectSymbol alias = outline.object.symbols[id];
    if (!symbol.dsoLocal || !symbol.defined || symbol.reserved || symbol.comdat || alias.common) continue;
    if (alias.binding != STB_GLOBAL || alias.visibility != STV_DEFAULT) continue;
    if (alias.type != STT_FUNC && alias.type != STT_OBJECT) continue;
    alias.name = outline.object.arena.copy(std::string(symbol.name) + "$local");
    alias.binding = STB_LOCAL;
    alias.temporary = true;
    outline.nameInCode[id] = outline.object.symbols.add(alias);
    Outline::Alias definition = symbol.kind == Symbol::Kind::Alias ? resolveAlias(module, id) : Outline::Alias{id, id};
    definition.symbol = outline.nameInCode[id];
    outline.aliases.push_back(definition);
  }
}

/// The group that the linker keeps only as long as it keeps this definition of `key`.
ComdatId groupOf(const Symbol& key, Object& object) {
  if (key.comdat) return key.comdat;
  const auto found = std::ranges::find(object.groups, key.name, &Comdat::name);
  return found == object.groups.end() ? object.groups.add({key.name}) : ComdatId(found - object.groups.begin());
}

void addStructors(const Module& module, std::span<const Structor> structors, std::string_view table,
                  SectionChooser& sections, Outline& outline) {
  const u8 bytes = module.pointer.bytes();
  for (const Structor& structor : structors) {
    if (structor.key && !module.symbols[structor.key].defined) continue;  // The module that defines it runs this.
    const ComdatId group = structor.key ? groupOf(module.symbols[structor.key], outline.object) : ComdatId();
    std::string name(table);
    if (structor.priority != kDefaultPriority) name.append(".").append(std::to_string(structor.priority));
    auto* reference = outline.object.arena.make<DataReference>();
    *reference = {.bytes = bytes, .symbol = structor.function};
    outline.data.push_back(
        {.section = sections.named(name, group), .alignment = bytes, .size = bytes, .references = {reference, 1}});
  }
}

/// Makes each entry of a table of labels an offset in the section of its function.
void anchorLabelTables(const Module& module, std::string_view name, Outline& outline) {
  Object& object = outline.object;
  for (Outline::Datum& datum : outline.data) {
    if (object.sections[datum.section].name != name) continue;
    object.sections[datum.section].flags = 0;
    const std::span<DataReference> entries = object.arena.copy(datum.references);
    for (DataReference& entry : entries) {
      const Symbol& label = module.symbols[entry.symbol];
      if (label.kind == Symbol::Kind::Label) entry.minus = object.sectionSymbol(object.symbols[label.base].section);
    }
    datum.references = entries;
  }
}

}  // namespace

void Outline::fill(SymbolId variable, const ExceptionTable& table) {
  // Variables come first, in order, and the index of no symbol is the highest.
  Datum& datum =
      *std::ranges::lower_bound(data, variable.index, {}, [](const Datum& each) { return each.symbol.index; });
  datum.size = object.symbols[variable].size = table.bytes.size();
  datum.bytes = table.bytes;
  datum.references = table.types;
}

SectionId Outline::labelTables(std::string_view name) {
  const auto found = std::ranges::find(object.sections, name, &Section::name);
  return found == object.sections.end() ? object.sections.add({.name = name})
                                        : SectionId(found - object.sections.begin());
}

Outline::Outline(const EmitContext& context) {
  const Module& module = context.module;
  const Machine& machine = context.machine;
  object.sourceName = module.sourceName.substr(module.sourceName.rfind('/') + 1);
  object.bigEndian = module.bigEndian;
  object.groups = module.comdats;
  object.symbols.reserve(module.symbols.size() + 4 * module.bodies.size());
  nameInCode.reserve(module.symbols.size());

  const auto isExecuteOnly = [&](FeatureSet features) { return (features & machine.target->executeOnly) != 0; };
  SectionChooser sections(module, machine, std::ranges::all_of(context.featureSets, isExecuteOnly), object);
  addSymbols(module, *machine.target, sections, *this);
  if (const std::string_view name = machine.target->object.labelTables; !name.empty())
    anchorLabelTables(module, name, *this);
  if (machine.options->positionIndependent && !module.flag("PIE Level")) addLocalAliases(module, *this);
  addStructors(module, module.constructors, ".init_array", sections, *this);
  addStructors(module, module.destructors, ".fini_array", sections, *this);
  for (const Alias& alias : aliases) object.symbols[alias.symbol].section = object.symbols[alias.base].section;
  if (machine.target->object.hasStackNote) stackNotes.push_back(sections.named(".note.GNU-stack"));
  if (std::ranges::any_of(module.attributes, [](const Attributes& each) { return each.has("split-stack"); })) {
    // The second says that some functions may have no check, as one with no frame does not.
    for (const char* name : {".note.GNU-split-stack", ".note.GNU-no-split-stack"})
      stackNotes.push_back(sections.named(name));
  }
}

}  // namespace cg
