// The few fields of scopes and variables that a worker needs, each decoded once however often it is inlined.
#pragma once

#include "emit/dwarf/id_map.h"

namespace cg::dwarf {

class SourceCache {
 public:
  struct Scope {
    MetadataId node;  ///< Itself, or the scope that it only gives another file.
    MetadataId file;
    MetadataId parent;  ///< None for a subprogram.
    // Of a subprogram
    MetadataId unit;
    u32 bodyLine = 0;
    std::span<const MetadataId> variables;
  };
  struct Variable {
    MetadataId scope;  ///< As Scope::node.
    u32 rank;          ///< Sorts parameters first, in their order.
  };

  Scope scope(MetadataId id, MetadataDecoder& metadata) {
    const u32 known = scopeIndices_.find(id.index);
    return known == IdMap::kAbsent ? addScope(id, metadata) : scopes_[known];
  }
  Variable variable(MetadataId id, MetadataDecoder& metadata);

 private:
  Scope addScope(MetadataId id, MetadataDecoder& metadata);
  std::span<const MetadataId> variablesAmong(MetadataId retained, MetadataDecoder& metadata);

  Arena arena_;
  IdMap scopeIndices_, variableIndices_;
  std::vector<Scope> scopes_;
  std::vector<Variable> variables_;  ///< With their scopes as stated.
};

}  // namespace cg::dwarf
