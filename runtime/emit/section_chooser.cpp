#include "emit/section_chooser.h"

#include "support/error.h"

namespace cg {
namespace {

struct SectionKind {
  std::string_view name;
  u32 type;
  u64 flags;
  std::string_view attribute;  ///< The one by which `#pragma clang section` names another section.
};

constexpr u64 kWritable = SHF_ALLOC | SHF_WRITE;
constexpr SectionKind kText = {".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, "implicit-section-name"};
constexpr SectionKind kReadOnly = {".rodata", SHT_PROGBITS, SHF_ALLOC, "rodata-section"};
constexpr SectionKind kRelocated = {".data.rel.ro", SHT_PROGBITS, kWritable, "relro-section"};
constexpr SectionKind kData = {".data", SHT_PROGBITS, kWritable, "data-section"};
constexpr SectionKind kZeros = {".bss", SHT_NOBITS, kWritable, "bss-section"};
constexpr SectionKind kThreadData = {".tdata", SHT_PROGBITS, kWritable | SHF_TLS};
constexpr SectionKind kThreadZeros = {".tbss", SHT_NOBITS, kWritable | SHF_TLS};

/// The names that imply a type and flags, alone or before a dot. The first that matches counts.
constexpr SectionKind kConventionalNames[] = {
    kText,
    kReadOnly,
    kRelocated,
    kData,
    kZeros,
    kThreadData,
    kThreadZeros,
    {".sbss", SHT_NOBITS, kWritable},
    {".gnu.linkonce.b", SHT_NOBITS, kWritable},
    {".gnu.linkonce.td", SHT_PROGBITS, kWritable | SHF_TLS},
    {".gnu.linkonce.tb", SHT_NOBITS, kWritable | SHF_TLS},
    {".init_array", SHT_INIT_ARRAY, kWritable},
    {".fini_array", SHT_FINI_ARRAY, kWritable},
    {".preinit_array", SHT_PREINIT_ARRAY, kWritable},
    {".note.GNU-stack", SHT_PROGBITS, 0},
    {".note", SHT_NOTE, 0},
};

const SectionKind* conventionFor(std::string_view name) {
  for (const SectionKind& kind : kConventionalNames) {
    if (name.starts_with(kind.name) && (name.size() == kind.name.size() || name[kind.name.size()] == '.')) return &kind;
  }
  return nullptr;
}

/// Only the distance to something in the same linked module is known before loading.
bool needsLoader(const Module& module, const Symbol& variable) {
  return std::ranges::any_of(variable.references, [&](const DataReference& reference) {
    const Symbol& target = module.symbols[reference.symbol];
    return !reference.minus || !(target.dsoLocal || target.isLocal());
  });
}

const SectionKind& classify(const Module& module, const Machine& machine, const Symbol& symbol) {
  if (symbol.kind == Symbol::Kind::Function) return kText;
  const bool zeros = !symbol.constant && symbol.section.empty() && symbol.isAllZeros();
  if (symbol.tls != TlsModel::None) return zeros ? kThreadZeros : kThreadData;
  if (!symbol.constant) return zeros ? kZeros : kData;
  // A verifier takes the bytes of read-only data as known, which an address there is not.
  const bool setsAddressesApart = machine.positionIndependent || machine.target->isVerified;
  return setsAddressesApart && needsLoader(module, symbol) ? kRelocated : kReadOnly;
}

std::string_view statedSection(const Module& module, const Symbol& symbol, const SectionKind& kind) {
  if (!symbol.section.empty() || !symbol.attributes || kind.attribute.empty()) return symbol.section;
  return module.attributes[symbol.attributes].value(kind.attribute);
}

/// Moves a constant whose address does not matter to where the linker keeps one of each value.
void allowMerging(const Symbol& constant, Section& section, std::string& name) {
  if (!constant.unnamedAddress || !constant.references.empty()) return;
  if (constant.characterBytes != 0 && constant.characterBytes <= 4) {
    section.flags |= SHF_MERGE | SHF_STRINGS;
    section.entrySize = constant.characterBytes;
    name.append(".str").append(std::to_string(section.entrySize));
    name.append(".").append(std::to_string(constant.alignment));
  } else if (std::has_single_bit(constant.size) && constant.size >= std::max(4U, constant.alignment) &&
             constant.size <= 32) {
    section.flags |= SHF_MERGE;
    section.entrySize = constant.size;
    name.append(".cst").append(std::to_string(section.entrySize));
  }
}

}  // namespace

void followConvention(Section& section) {
  const SectionKind* convention = conventionFor(section.name);
  if (!convention) return;
  if (convention->type != SHT_PROGBITS) section.type = convention->type;
  section.flags |= convention->flags;
}

std::string_view statedSection(const Module& module, const Machine& machine, const Symbol& symbol) {
  return statedSection(module, symbol, classify(module, machine, symbol));
}

SectionChooser::SectionChooser(const Module& module, const Machine& machine, bool isExecuteOnly, Object& object)
    : module_(module), machine_(machine), isExecuteOnly_(isExecuteOnly), object_(object) {
  named(kText.name);
}

SectionId SectionChooser::choose(const Symbol& symbol) {
  const SectionKind& kind = classify(module_, machine_, symbol);
  Section section = {.type = kind.type, .flags = kind.flags, .group = symbol.comdat};
  if (symbol.retained) section.flags |= SHF_GNU_RETAIN;
  if (&kind == &kText && isExecuteOnly_) section.flags |= machine_.target->object.executeOnlyFlag;

  section.name = statedSection(module_, symbol, kind);
  if (!section.name.empty()) {
    const SectionId id = intern(section);
    if (object_.sections[id].type == SHT_NOBITS && (&kind == &kText || !symbol.isAllZeros())) {
      fail("'{}' is not all zeros, so it cannot be in the section '{}'", symbol.name, section.name);
    }
    return id;
  }

  std::string name(kind.name);
  if (&kind == &kReadOnly) allowMerging(symbol, section, name);
  const Options& options = *machine_.options;
  const bool separate = &kind == &kText ? options.functionSections : options.dataSections && section.entrySize == 0;
  if (separate || symbol.comdat || symbol.retained) {
    name.append(".").append(symbol.linkage == Linkage::Private ? kTemporaryPrefix : "").append(symbol.name);
  }
  section.name = name;
  return intern(section);
}

SectionId SectionChooser::named(std::string_view name, ComdatId group) {
  return intern({.name = name, .group = group});
}

SectionId SectionChooser::intern(Section wanted) {
  // Assemblers have some sections from the start, and take other flags under those names only for a unique section.
  followConvention(wanted);
  const SectionKind* convention = conventionFor(wanted.name);
  bool nameIsTaken = convention && wanted.name == convention->name && wanted.flags != convention->flags;
  for (auto [entry, end] = sections_.equal_range({wanted.name, wanted.group.index}); entry != end; ++entry) {
    const Section& known = object_.sections[entry->second];
    if (known.type == wanted.type && known.flags == wanted.flags && known.entrySize == wanted.entrySize) {
      return entry->second;
    }
    nameIsTaken = true;
  }
  if (nameIsTaken) wanted.uniqueNumber = ++uniqueCount_;
  wanted.name = object_.arena.copy(wanted.name);
  const SectionId id = object_.sections.add(wanted);
  sections_.emplace(Key(wanted.name, wanted.group.index), id);
  return id;
}

}  // namespace cg
