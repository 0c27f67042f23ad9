#include "emit/dwarf/unit.h"

#include "emit/dwarf/malformed.h"

namespace cg::dwarf {
namespace {

using Kind = Metadata::Kind;

bool isType(Kind kind) { return kind >= Kind::BasicType && kind <= Kind::FunctionType; }

bool hasEntry(Kind kind) {
  return isType(kind) || kind == Kind::Namespace || kind == Kind::Import || kind == Kind::Subprogram ||
         kind == Kind::GlobalVariable;
}

}  // namespace

UnitWriter::UnitWriter(const Metadata& unit, const Target& target, MetadataDecoder& metadata, GlobalParts& globals,
                       Sections& sections)
    : unit_(unit),
      metadata_(metadata),
      globals_(globals),
      sections_(sections),
      format_(sections.entries.format()),
      entries_(format_),
      lines_(metadata, unit.file, format_, target.object.codeAlignment),
      expression_(format_) {}

void UnitWriter::write(std::span<const PlacedFunction> functions) {
  writeRoot(functions);
  reserveFunctions(functions);
  addUnitContents();
  for (const PlacedFunction& function : functions) {
    writeFunction(function);
    // At once, while the decoder has the nodes that only this function uses at hand.
    writeQueue();
    lines_.addFunction(*function.description, function.start);
  }
  checkTypes();
  entries_.write(sections_);
  lines_.write(sections_.lines);
}

void UnitWriter::writeRoot(std::span<const PlacedFunction> functions) {
  const Metadata file = metadata_.decode(unit_.file);
  entries_.start(Entries::kRoot, kCompileUnit, {});
  addString(Attribute::Producer, unit_.name);
  entries_.number(Attribute::Language, zeroExtend(unit_.encoding, 16));
  addString(Attribute::Name, file.name);
  addString(Attribute::Directory, file.directory);
  entries_.offset(Attribute::Lines, kFormSectionOffset, sections_.lines.end());
  if (functions.empty()) return;
  entries_.begin(Attribute::LowAddress, kFormAddress).integer(0, format_.addressBytes);
  DebugSection& list = sections_.lists(ListOf::Ranges);
  entries_.offset(Attribute::Ranges, kFormSectionOffset, list.end());
  for (const PlacedFunction& function : functions) {
    writeListBase(ListOf::Ranges, function.start, list);
    writeListEntry({0, function.description->size}, list);
  }
  writeListEnd(list);
}

/// What the unit lists is described whether or not code uses it.
void UnitWriter::addUnitContents() {
  const std::span<const MetadataId> globals = metadata_.operands(unit_.elements);
  for (const MetadataId id : globals) {
    const Metadata listed = metadata_.decode(id);
    if (listed.kind != Kind::VariableExpression) reject("a unit's global is not a DIGlobalVariableExpression");
    std::vector<GlobalPart>& parts = globals_[listed.variable];
    if (parts.empty()) parts.push_back({{}, listed.value});
    entryOf(listed.variable, Kind::GlobalVariable, "a unit's global has no variable");
  }
  writeQueue();
  for (const MetadataId list : {unit_.enumerations, unit_.retainedTypes, unit_.imports}) {
    for (const MetadataId id : metadata_.operands(list)) {
      entryOf(id);
      writeQueue();
    }
  }
}

EntryId UnitWriter::reserve(MetadataId id, Kind kind) {
  const EntryId entry = entries_.reserve();
  entryIndices_[id.index] = entry.index;
  origins_.resize(entry.index + 1);
  origins_[entry].kind = kind;
  return entry;
}

EntryId UnitWriter::entryOf(MetadataId id) {
  const EntryId entry = known(id);
  return entry || !id ? entry : entryOf(id, metadata_.decode(id));
}

EntryId UnitWriter::entryOf(MetadataId id, const Metadata& node) {
  if (const EntryId entry = known(id); entry || !hasEntry(node.kind)) return entry;
  const EntryId entry = reserve(id, node.kind);
  origins_[entry].isArtificial = node.has(Metadata::kArtificial);
  origins_[entry].hasLinkageName = static_cast<bool>(node.linkageName);
  queue_.push_back({entry, id, node});
  return entry;
}

EntryId UnitWriter::entryOf(MetadataId id, Kind kind, const char* problem) {
  const EntryId entry = entryOf(id);
  if (!entry || origins_[entry].kind != kind) reject(problem);
  return entry;
}

EntryId UnitWriter::typeOf(MetadataId id) {
  const EntryId entry = entryOf(id);
  if (id && (!entry || !isType(origins_[entry].kind))) reject("a type is not of any kind that C or C++ has");
  return entry;
}

/// What a block declares goes to its subprogram, as the block may have no entry.
EntryId UnitWriter::parentOf(const Metadata& node) {
  ChainGuard guard;
  for (MetadataId id = node.scope; id && id != node.file;) {
    guard.step(id);
    if (const EntryId entry = known(id); entry && origins_[entry].kind != Kind::Block) return entry;
    const Metadata scope = metadata_.decode(id);
    if (hasEntry(scope.kind)) return entryOf(id, scope);
    id = scope.scope;
  }
  return Entries::kRoot;
}

void UnitWriter::writeQueue() {
  for (; !queue_.empty(); queue_.pop_front()) writeNode(queue_.front().entry, queue_.front().id, queue_.front().node);
}

void UnitWriter::writeNode(EntryId entry, MetadataId id, const Metadata& node) {
  switch (node.kind) {
    case Kind::BasicType: return writeBasicType(entry, node);
    case Kind::DerivedType: return writeDerivedType(entry, node);
    case Kind::CompositeType: return writeCompositeType(entry, node);
    case Kind::FunctionType: return writeFunctionType(entry, node);
    case Kind::Subprogram: return writeSubprogram(entry, node, nullptr);
    case Kind::GlobalVariable: return writeGlobal(entry, id, node);
    case Kind::Import: return writeImport(entry, node);
    default:
      entries_.start(entry, kNamespace, parentOf(node));
      addString(Attribute::Name, node.name);
      entries_.flag(Attribute::ExportsNames, node.has(Metadata::kInlineNamespace));
  }
}

void UnitWriter::writeImport(EntryId entry, const Metadata& node) {
  if (node.tag != kImportedDeclaration && node.tag != kImportedModule) reject("an import has an unknown tag");
  entries_.start(entry, node.tag, parentOf(node));
  addNameAndLine(node);
  const EntryId imported = entryOf(node.declaration);
  entries_.link(Attribute::Import, imported);
  origins_[entry].madeFrom = imported;
}

/// A debugger would never finish with a type that is made from itself.
void UnitWriter::checkTypes() {
  std::vector<u32> reachedFrom(origins_.size());
  for (u32 start = 1; start < origins_.size(); ++start) {
    EntryId entry(start);
    for (; entry && reachedFrom[entry.index] == 0; entry = origins_[entry].madeFrom) reachedFrom[entry.index] = start;
    if (entry && reachedFrom[entry.index] == start) reject("a type is made from itself");
  }
}

void UnitWriter::addString(Attribute attribute, MetadataId string) {
  if (!string) return;
  const std::string_view text = metadata_.text(string);
  if (!text.empty()) entries_.offset(attribute, kFormStringOffset, sections_.string(text));
}

void UnitWriter::addLinkageName(const Metadata& node) {
  if (!node.linkageName) return;
  entries_.offset(Attribute::LinkageName, kFormStringOffset, sections_.uniqueString(metadata_.text(node.linkageName)));
}

void UnitWriter::addNameAndLine(const Metadata& node) {
  addString(Attribute::Name, node.name);
  addLine(node);
}

void UnitWriter::addLine(const Metadata& node) {
  if (node.line == 0 || !node.file) return;
  entries_.number(Attribute::File, lines_.numberOf(node.file));
  entries_.number(Attribute::Line, node.line);
}

void UnitWriter::addFlags(const Metadata& node) {
  static constexpr std::pair<Metadata::Flag, Attribute> kFlags[] = {
      {Metadata::kForwardDeclaration, Attribute::Declaration},
      {Metadata::kArtificial, Attribute::Artificial},
      {Metadata::kExplicit, Attribute::Explicit},
      {Metadata::kPrototyped, Attribute::Prototyped},
      {Metadata::kVector, Attribute::Vector},
      {Metadata::kForLvalues, Attribute::ForLvalues},
      {Metadata::kForRvalues, Attribute::ForRvalues},
      {Metadata::kAnonymousMember, Attribute::ExportsNames},
      {Metadata::kNoReturn, Attribute::NoReturn},
      {Metadata::kScopedEnumeration, Attribute::ScopedEnumeration},
  };
  if (format_.version >= 5) entries_.numberUnlessZero(Attribute::Alignment, node.alignment / 8);
  if (node.flags == 0) return;
  for (const auto& [flag, attribute] : kFlags) entries_.flag(attribute, node.has(flag));
  // DWARF counts from public to private, and LLVM the other way.
  if (const i64 access = node.flags & Metadata::kPublic)
    entries_.number(Attribute::Accessibility, Metadata::kPublic + 1 - access);
}

}  // namespace cg::dwarf
