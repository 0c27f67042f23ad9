#include "emit/outline.h"

#include "support/error.h"

namespace cg {
namespace {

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

void addSymbols(const Module& module, const Target& target, Outline& outline) {
  for (const Symbol& symbol : module.symbols) {
    const auto [prefix, stem, temporary] = linkName(target, symbol);
    const std::string_view name = prefix.empty() ? stem : outline.object.arena.copy(std::string(prefix).append(stem));
    const SymbolId id = outline.object.symbols.add({.name = name,
                                                    .type = typeOf(module, symbol),
                                                    .binding = bindingOf(symbol),
                                                    .visibility = visibilityOf(symbol),
                                                    .temporary = temporary,
                                                    .retained = symbol.retained});
    outline.nameInCode.add(id);
    // A variable in shared memory has an address in each kernel, and no place in the object.
    if (!symbol.defined || symbol.reserved || (target.hasLanes && symbol.addressSpace == target.lanes.sharedSpace))
      continue;
    ObjectSymbol& entry = outline.object.symbols[id];
    const u32 alignment = std::max(symbol.alignment, 1U);
    if (symbol.kind == Symbol::Kind::Function) {
      entry.section = outline.format->sectionFor(id);
    } else if (symbol.kind == Symbol::Kind::Variable && symbol.linkage == Linkage::Common && entry.type != STT_TLS) {
      entry.common = true;
      entry.value = alignment;
      entry.size = std::max<u64>(symbol.size, 1);
    } else if (symbol.kind == Symbol::Kind::Variable) {
      entry.section = outline.format->sectionFor(id);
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

void addWord(const Module& module, SymbolId name, SectionId section, SymbolId address, Outline& outline) {
  const u8 bytes = module.pointer.bytes();
  auto* reference = outline.object.arena.make<DataReference>();
  *reference = {.bytes = bytes, .symbol = address};
  outline.data.push_back({name, section, bytes, bytes, {}, {reference, 1}});
}

void addStructors(const Module& module, const Target& target, bool areDestructors, Outline& outline) {
  std::vector<Structor> structors = areDestructors ? module.destructors : module.constructors;
  // Mach-O has one section for all, whatever their priorities.
  if (usesFormat(target, Platform::Format::MachO)) std::ranges::stable_sort(structors, {}, &Structor::priority);
  for (const Structor& structor : structors) {
    if (structor.key && !module.symbols[structor.key].defined) continue;  // The module that defines it runs this.
    addWord(module, {}, outline.format->sectionFor(structor, areDestructors), structor.function, outline);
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

void Outline::addPointers(const Module& module, const std::function<bool(SymbolId)>& isUsed) {
  for (SymbolId id(0); id.index < module.symbols.size(); ++id.index) {
    if (module.symbols[id].kind != Symbol::Kind::Pointer || !isUsed(id)) continue;
    const SectionId section = format->sectionForPointer(id);
    object.symbols[id].section = section;
    addWord(module, id, section, module.symbols[id].base, *this);
  }
}

Outline::Outline(const EmitContext& context) {
  const Module& module = context.module;
  const Machine& machine = context.machine;
  object.sourceName = module.sourceName.substr(module.sourceName.rfind('/') + 1);
  object.bigEndian = module.bigEndian;
  object.groups = module.comdats;
  object.symbols.reserve(module.symbols.size() + 4 * module.bodies.size());
  nameInCode.reserve(module.symbols.size());

  object.temporaryPrefix = temporaryPrefixOf(*machine.target);
  format = makeFormat(context, *this);
  addSymbols(module, *machine.target, *this);
  if (const std::string_view name = machine.target->object.labelTables; !name.empty())
    anchorLabelTables(module, name, *this);
  if (machine.positionIndependent && !machine.target->platform && !module.flag("PIE Level"))
    addLocalAliases(module, *this);
  for (const bool areDestructors : {false, true}) addStructors(module, *machine.target, areDestructors, *this);
  for (const Alias& alias : aliases) object.symbols[alias.symbol].section = object.symbols[alias.base].section;
  format->completeOutline();
}

}  // namespace cg
