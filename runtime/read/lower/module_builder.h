// Fills a Module from what either reader finds, and keeps what function bodies need to know about the globals.
//
// A reader declares every global, then calls `closeSymbols`, then `complete` for each. Whatever has an order in the
// Module gets it here from the order of the symbols, so that text and bitcode give the same result.
#pragma once

#include "read/lower/intrinsics.h"
#include "read/reader.h"
#include "read/source/attributes.h"
#include "read/source/constant.h"
#include "read/source/metadata.h"
#include "support/name_table.h"

namespace cg::reading {

/// What the IR says about a global, besides what its Symbol holds.
struct Global {
  TypeRef valueType = nullptr;
  const Constant* value = nullptr;  ///< The initialiser, the aliasee, the resolver or the personality.
  bool appending = false;
  bool availableExternally = false;
  AttributeList attributes;
  u32 position = 0;  ///< In the input, in bytes.

  // What the builder adds
  SymbolId symbol;  ///< Its own, unless another global turns out to have the same name in the object file.
  const IntrinsicRule* intrinsic = nullptr;
};

/// A block whose address is taken outside its function.
struct ExportedBlock {
  SymbolId function;
  u32 number = 0;  ///< The reader's. Those of one function rise in the order of its blocks.
  SymbolId symbol;
};

class ModuleBuilder {
 public:
  /// The module's triple and data layout must have been read.
  ModuleBuilder(Module& filled, const TargetChooser& chooseTarget);

  Module& module;
  const Target& target;
  const DataLayout layout;
  TypeTable types;

  /// `selection` is the kind of comdat, as text spells it.
  ComdatId comdat(std::string_view name, std::string_view selection);
  /// The text of the entries must live as long as the module.
  AttributesId attributes(std::span<const Attributes::Entry> stated);
  /// The symbol is `defined` if the IR has a body or a value for it, and its name is as the IR has it.
  SymbolId declare(Symbol symbol, Global global);
  void exportBlock(SymbolId function, u32 number) { exportedBlocks_.push_back({function, number}); }
  void addSyncScope(std::string_view name);
  void addNamedMetadata(std::string_view name, std::span<const MetadataId> nodes, MetadataDecoder& decoder);
  void closeSymbols();
  /// Lays out a variable's initialiser, or resolves an alias.
  void complete(SymbolId id);

  u32 globalCount() const { return globals_.size(); }
  Global& global(SymbolId id) { return globals_[id]; }
  const Global& global(SymbolId id) const { return globals_[id]; }
  /// What a constant of kind Symbol or BlockAddress refers to in the object file.
  SymbolId symbolOf(const Constant& constant) const;
  std::span<const ExportedBlock> exportedBlocks(SymbolId function) const;
  u32 syncScope(std::string_view name) const;
  std::span<const MetadataId> namedMetadata(std::string_view name) const;

 private:
  struct NamedMetadata {
    std::string_view name;
    std::span<const MetadataId> nodes;
  };

  void nameSymbols();
  void mergeSymbols(SymbolId plain, SymbolId verbatim);
  std::string_view uniqueName(std::string_view stem, u32& counter, SymbolId owner);
  void addLinkerOption(MetadataId id, MetadataDecoder& decoder);
  void addModuleFlag(MetadataId id, MetadataDecoder& decoder);
  void completeVariable(Symbol& symbol, const Global& global);
  void completeAlias(Symbol& symbol, const Global& global);
  void completeSpecialVariable(std::string_view name, const Constant& list);
  void readStructors(const Constant& list, std::vector<Structor>& structors) const;

  Table<SymbolId, Global> globals_;
  std::vector<ExportedBlock> exportedBlocks_;
  std::vector<NamedMetadata> namedMetadata_;
  NameTable symbolNames_, comdatNames_, attributeSets_;
  std::string scratch_;
};

}  // namespace cg::reading
