// The entries of functions and variables.
//
// A subprogram that is inlined somewhere has an abstract tree of entries with what the source says, and each copy of
// its code has a concrete tree that points there. Any other has one tree that says both.
#include "emit/dwarf/underlying_type.h"
#include "emit/dwarf/unit.h"

namespace cg::dwarf {

void UnitWriter::reserveFunctions(std::span<const PlacedFunction> functions) {
  size_t count = 0;
  for (const PlacedFunction& function : functions) {
    for (const Scope& scope : function.description->scopes) {
      count += 1 + scope.variables.size();
      const bool isOwn = &scope == function.description->scopes.data();
      if (!isOwn && !scope.isCall) continue;
      u32& isAbstract = areAbstract_[scope.node.index];
      isAbstract = !isOwn || isAbstract != IdMap::kAbsent;
    }
  }
  constexpr size_t kEntriesForEach = 3;  // With the types and the abstract entries that it needs.
  entries_.expect(kEntriesForEach * count);
  origins_.reserve(kEntriesForEach * count);
  // Local types may ask for these before their turn.
  for (const PlacedFunction& function : functions) {
    const MetadataId node = function.description->scopes.front().node;
    if (!areAbstract_[node.index]) reserve(node, Kind::Subprogram);
  }
}

void UnitWriter::writeFunction(const PlacedFunction& function) {
  const std::span<const Scope> scopes = function.description->scopes;
  const MetadataId own = scopes.front().node;
  const bool isAbstract = areAbstract_[own.index];
  const Metadata subprogram = metadata_.decode(own);
  abstract_.assign(1, isAbstract ? entryOf(own, subprogram) : EntryId());
  concrete_.assign(1, isAbstract ? entries_.add(kSubprogram, Entries::kRoot) : known(own));
  if (isAbstract) {
    entries_.link(Attribute::AbstractOrigin, abstract_.front());
    addCode(function);
  } else {
    writeSubprogram(concrete_.front(), subprogram, &function);
  }
  for (size_t i = 0; i < scopes.size(); ++i) {
    if (i > 0) concrete_.push_back(writeScope(scopes[i], function.start));
    for (const Variable& variable : scopes[i].variables)
      writeVariable(variable, concrete_[i], abstract_[i], function.start);
  }
  addEllipsis(concrete_.front(), subprogram);
  if (!isAbstract) addRetainedNodes(subprogram);
}

/// Also notes its abstract entry, if it has one.
EntryId UnitWriter::writeScope(const Scope& scope, CodePlace start) {
  EntryId origin = scope.isCall ? entryOf(scope.node) : known(scope.node);
  if (!scope.isCall && !abstract_[scope.parent]) {
    origin = {};
  } else if (!origin) {
    origin = reserve(scope.node, Kind::Block);
    entries_.start(origin, kLexicalBlock, abstract_[scope.parent]);
  }
  abstract_.push_back(origin);
  const EntryId entry = entries_.add(scope.isCall ? kInlinedCall : kLexicalBlock, concrete_[scope.parent]);
  entries_.link(Attribute::AbstractOrigin, origin);
  addRanges(scope.ranges, start);
  if (scope.isCall) {
    entries_.number(Attribute::CallFile, lines_.numberOf(scope.callFile));
    entries_.number(Attribute::CallLine, scope.callLine);
    entries_.numberUnlessZero(Attribute::CallColumn, scope.callColumn);
  }
  return entry;
}

void UnitWriter::writeSubprogram(EntryId entry, const Metadata& node, const PlacedFunction* code) {
  constexpr u8 kInlined = 1;
  const bool isDefinition = code || node.has(Metadata::kDefinition);
  const std::span<const MetadataId> types = metadata_.operands(metadata_.decode(node.type).elements);
  entries_.start(entry, kSubprogram, node.declaration ? Entries::kRoot : parentOf(node));
  EntryId declaration;
  if (node.declaration)
    declaration = entryOf(node.declaration, Kind::Subprogram, "a subprogram's declaration is not one");
  // Constructors and destructors are declared without one.
  if (!declaration || !origins_[declaration].hasLinkageName) addLinkageName(node);
  addLine(node);
  if (!types.empty()) entries_.link(Attribute::Type, typeOf(types.front()));
  if (declaration) {
    origins_[entry].madeFrom = declaration;
    entries_.link(Attribute::Specification, declaration);
  } else {
    addString(Attribute::Name, node.name);
    addFlags(node);
    entries_.flag(Attribute::External, !node.has(Metadata::kLocalToUnit));
    entries_.flag(Attribute::Declaration, !isDefinition && !node.has(Metadata::kForwardDeclaration));
    entries_.flag(Attribute::Deleted, node.has(Metadata::kDeleted));
    if (const i64 virtuality = node.properties & (Metadata::kVirtual | Metadata::kPureVirtual)) {
      entries_.number(Attribute::Virtuality, virtuality);
      expression_.clear();
      entries_.bytes(Attribute::TableSlot, kFormExpression, expression_.byte(kOpUnsigned).number(node.number).view());
      entries_.link(Attribute::ContainingType, typeOf(node.tableHolder));
    }
  }
  if (code) addCode(*code);
  if (isDefinition && !code) entries_.number(Attribute::Inline, kInlined);
  addTemplateArguments(entry, node.templateArguments);
  if (!isDefinition) addParameterTypes(entry, types);
  if (isDefinition && !code) addRetainedNodes(node);
}

/// Imports and local types are among them. Variables that have been written need not be decoded to tell.
void UnitWriter::addRetainedNodes(const Metadata& subprogram) {
  for (const MetadataId id : metadata_.operands(subprogram.elements)) entryOf(id);
}

void UnitWriter::addEllipsis(EntryId entry, const Metadata& subprogram) {
  const std::span<const MetadataId> types = metadata_.operands(metadata_.decode(subprogram.type).elements);
  if (types.size() > 1 && !types.back()) entries_.add(kUnspecifiedParameters, entry);
}

void UnitWriter::addCode(const PlacedFunction& function) {
  static constexpr u8 kFrameBase[] = {kOpCallFrame};
  addRanges(function.description->scopes.front().ranges, function.start);
  entries_.bytes(Attribute::FrameBase, kFormExpression, kFrameBase);
}

void UnitWriter::addRanges(std::span<const Range> ranges, CodePlace start) {
  if (ranges.size() == 1) {
    entries_.begin(Attribute::LowAddress, kFormAddress).address({start.base, start.offset + ranges[0].start});
    entries_.begin(Attribute::HighAddress, kFormFourBytes).integer(ranges[0].end - ranges[0].start, 4);
    return;
  }
  DebugSection& list = sections_.lists(ListOf::Ranges);
  entries_.offset(Attribute::Ranges, kFormSectionOffset, list.end());
  writeListBase(ListOf::Ranges, start, list);
  for (const Range range : ranges) writeListEntry(range, list);
  writeListEnd(list);
}

// Variables

EntryId UnitWriter::startLocal(MetadataId id, EntryId parent) {
  const Metadata node = metadata_.decode(id);
  const EntryId entry = reserve(id, Kind::LocalVariable);
  origins_[entry].isParameter = node.number != 0;
  entries_.start(entry, node.number != 0 ? kParameter : kVariable, parent);
  addNameAndLine(node);
  addFlags(node);
  entries_.link(Attribute::Type, typeOf(node.type));
  return entry;
}

void UnitWriter::writeVariable(const Variable& variable, EntryId parent, EntryId abstractParent, CodePlace start) {
  if (abstractParent) {
    const EntryId origin = known(variable.node) ? known(variable.node) : startLocal(variable.node, abstractParent);
    entries_.add(origins_[origin].isParameter ? kParameter : kVariable, parent);
    entries_.link(Attribute::AbstractOrigin, origin);
  } else {
    startLocal(variable.node, parent);
  }
  if (variable.location.empty()) return;
  if (!variable.isList) return entries_.bytes(Attribute::Location, kFormExpression, variable.location);
  DebugSection& list = sections_.lists(ListOf::Locations);
  entries_.offset(Attribute::Location, kFormSectionOffset, list.end());
  writeListBase(ListOf::Locations, start, list);
  writeListEnd(list.append(variable.location));
}

void UnitWriter::writeGlobal(EntryId entry, MetadataId id, const Metadata& node) {
  entries_.start(entry, kVariable, node.declaration ? Entries::kRoot : parentOf(node));
  if (node.declaration) {
    entries_.link(Attribute::Specification,
                  entryOf(node.declaration, Kind::DerivedType, "a variable's declaration is not a member"));
  } else {
    addNameAndLine(node);
    entries_.flag(Attribute::External, !node.has(Metadata::kLocalToUnit));
  }
  addLinkageName(node);
  addFlags(node);
  entries_.link(Attribute::Type, typeOf(node.type));
  const std::span<const GlobalPart> parts = globals_[id];
  const bool hasSymbol = !parts.empty() && parts.front().symbol;
  hasSymbol || node.has(Metadata::kDefinition) ? addGlobalLocation(parts, node.type)
                                               : entries_.flag(Attribute::Declaration);
  addTemplateArguments(entry, node.templateArguments);
}

void UnitWriter::addGlobalLocation(std::span<const GlobalPart> parts, MetadataId type) {
  std::vector<std::pair<SymbolId, Expression>> pieces;
  for (const auto& [symbol, id] : parts) {
    const Expression stated(id ? metadata_.decode(id) : Metadata{.kind = Kind::Expression});
    const std::span<const u64> operations = stated.operations;
    if (!stated.isUnderstood) return;
    if (symbol) {
      pieces.emplace_back(symbol, stated);
    } else if (stated.isValue && stated.fragment.isWhole() && operations.size() == 2 &&
               (operations[0] == kOpUnsigned || operations[0] == kOpSigned)) {
      return addConstant(static_cast<i64>(operations[1]), 64, type);
    }
  }
  std::ranges::stable_sort(pieces, {}, [](const auto& piece) { return piece.second.fragment.start; });
  Contents location(format_);
  u32 described = 0;
  for (const auto& [symbol, stated] : pieces) {
    if (stated.fragment.start < described) continue;
    if (stated.fragment.start > described) writePiece(stated.fragment.start - described, 0, location);
    location.byte(kOpAddress);
    location.address({symbol});
    if (!writeOperations(stated.operations, format_.addressBits(), location)) return;
    if (stated.isValue) location.byte(kOpStackValue);
    if (!stated.fragment.isWhole()) writePiece(stated.fragment.bits(), 0, location);
    described = stated.fragment.end;
  }
  if (described > 0 && described != Fragment::kWhole) {
    const i64 bits = underlyingType(metadata_, type).size;
    if (described < bits) writePiece(bits - described, 0, location);
  }
  if (location.size() > 0) entries_.expression(Attribute::Location, location);
}

}  // namespace cg::dwarf
