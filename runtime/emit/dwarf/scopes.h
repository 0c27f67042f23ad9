// The tree of blocks and inlined calls that a function's code is in, and the line of each instruction.
#pragma once

#include "emit/dwarf/description.h"
#include "emit/dwarf/listing.h"
#include "emit/dwarf/source_cache.h"

namespace cg::dwarf {

class Scopes {
 public:
  static constexpr u32 kNone = IdMap::kAbsent;

  /// One scope of the source, in one of the calls that it is inlined at.
  struct Instance {
    Scope scope;
    MetadataId inlinedAt;
    std::span<const MetadataId> declared;  ///< Of a subprogram: the variables of all its blocks.
    u32 depth = 0;
    u32 lastBlock = 0;            ///< The last SourceBlock that any of its code comes from.
    u32 treeEntry = 0, size = 1;  ///< Its span in a walk of the tree.
    ArenaList<Range> ranges;
  };

  /// Sets the scope of each step. Only scopes that have code are in the tree, and a parent comes before its children.
  Scopes(Listing& listing, SourceCache& cache, IdMap& indices, Arena& arena);

  /// `node` is as SourceCache::Scope::node.
  u32 find(MetadataId node, MetadataId inlinedAt) const { return indices_.find(IdMap::pair(node, inlinedAt.index)); }
  bool contains(u32 outer, u32 inner) const {
    return instances[inner].treeEntry - instances[outer].treeEntry < instances[outer].size;
  }

  Scratch<Instance> instances;
  Scratch<Row> rows;

 private:
  void visit(Step& step, bool startsBlock);
  u32 instanceOf(MetadataId node, MetadataId inlinedAt);
  void enter(u32 scope, u32 offset);
  void numberTree();

  const Function& function_;
  MetadataDecoder& metadata_;
  SourceCache& cache_;
  IdMap& indices_;
  Arena& arena_;
  u32 current_ = 0;
  SourceLocation location_;  ///< The last that had a scope, and what follows from it.
  u32 locationScope_ = 0;
  MetadataId locationFile_;
  bool isInPrologue_ = true;
};

}  // namespace cg::dwarf
