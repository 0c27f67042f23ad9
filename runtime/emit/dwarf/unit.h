// Writes one compile unit. A node gets its entry when something first refers to it, so only what is used is decoded.
// Entries wait in a queue to be written, as types refer to each other too deeply to recurse.
//
// The methods are in one file per topic, named in the headings below.
#pragma once

#include <deque>

#include "emit/dwarf/entries.h"
#include "emit/dwarf/expression.h"
#include "emit/dwarf/lines.h"

namespace cg::dwarf {

struct PlacedFunction {
  const Description* description;
  CodePlace start;
};

/// A global variable, or a fragment of one.
struct GlobalPart {
  SymbolId symbol;  ///< None for a constant.
  MetadataId expression;
};

/// The parts of each variable that the module's symbols hold.
struct GlobalParts {
  IdMap indices;
  std::vector<std::vector<GlobalPart>> lists;

  std::vector<GlobalPart>& operator[](MetadataId variable) {
    u32& index = indices[variable.index];
    if (index != IdMap::kAbsent) return lists[index];
    index = lists.size();
    return lists.emplace_back();
  }
};

class UnitWriter {
 public:
  UnitWriter(const Metadata& unit, const Target& target, MetadataDecoder& metadata, GlobalParts& globals,
             Sections& sections);

  void write(std::span<const PlacedFunction> functions);

 private:
  using Kind = Metadata::Kind;

  /// What an entry was made for.
  struct Origin {
    Kind kind = Kind::Other;
    bool isParameter = false;
    bool isArtificial = false;
    bool hasLinkageName = false;
    EntryId madeFrom;  ///< The type that it only qualifies, renames, points at or repeats.
  };

  // The unit, and the queue: unit.cpp
  void addUnitContents();
  void writeRoot(std::span<const PlacedFunction> functions);
  EntryId known(MetadataId id) const { return EntryId(entryIndices_.find(id.index)); }
  EntryId reserve(MetadataId id, Kind kind);
  /// None for a node of a kind that has no entry.
  EntryId entryOf(MetadataId id);
  EntryId entryOf(MetadataId id, const Metadata& node);
  EntryId entryOf(MetadataId id, Kind kind, const char* problem);
  /// None for void.
  EntryId typeOf(MetadataId id);
  EntryId parentOf(const Metadata& node);
  void writeQueue();
  void writeNode(EntryId entry, MetadataId id, const Metadata& node);
  void writeImport(EntryId entry, const Metadata& node);
  void checkTypes();
  void addString(Attribute attribute, MetadataId string);
  void addLinkageName(const Metadata& node);
  void addNameAndLine(const Metadata& node);
  void addLine(const Metadata& node);
  void addFlags(const Metadata& node);

  // Types: types.cpp
  void writeBasicType(EntryId entry, const Metadata& node);
  void writeDerivedType(EntryId entry, const Metadata& node);
  void writeCompositeType(EntryId entry, const Metadata& node);
  void writeFunctionType(EntryId entry, const Metadata& node);
  void addElement(EntryId parent, MetadataId id);
  void addMember(EntryId parent, const Metadata& node);
  void addParameterTypes(EntryId parent, std::span<const MetadataId> types);
  void addTemplateArguments(EntryId parent, MetadataId tuple, bool isPack = false);
  void addConstant(MetadataId constant, MetadataId type);
  void addConstant(i64 value, u64 bits, MetadataId type);

  // Functions and variables: code.cpp
  void reserveFunctions(std::span<const PlacedFunction> functions);
  void writeFunction(const PlacedFunction& function);
  void writeSubprogram(EntryId entry, const Metadata& node, const PlacedFunction* code);
  EntryId writeScope(const Scope& scope, CodePlace start);
  void addRetainedNodes(const Metadata& subprogram);
  void addEllipsis(EntryId entry, const Metadata& subprogram);
  EntryId startLocal(MetadataId id, EntryId parent);
  void writeVariable(const Variable& variable, EntryId parent, EntryId abstractParent, CodePlace start);
  void addCode(const PlacedFunction& function);
  void addRanges(std::span<const Range> ranges, CodePlace start);
  void writeGlobal(EntryId entry, MetadataId id, const Metadata& node);
  void addGlobalLocation(std::span<const GlobalPart> parts, MetadataId type);

  const Metadata& unit_;
  MetadataDecoder& metadata_;
  GlobalParts& globals_;
  Sections& sections_;
  Format format_;
  Entries entries_;
  LineTable lines_;
  IdMap entryIndices_;
  Table<EntryId, Origin> origins_;
  struct Waiting {
    EntryId entry;
    MetadataId id;
    Metadata node;
  };
  std::deque<Waiting> queue_;
  IdMap areAbstract_;  ///< For each subprogram with code, whether that is inlined or in several functions.
  std::vector<EntryId> concrete_, abstract_;  ///< For each scope of the current function.
  Contents expression_;
};

}  // namespace cg::dwarf
