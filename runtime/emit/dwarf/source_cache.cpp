#include "emit/dwarf/source_cache.h"

#include "emit/dwarf/malformed.h"

namespace cg::dwarf {
namespace {

SourceCache::Variable summarize(const Metadata& variable) {
  return {variable.scope, static_cast<u32>(variable.number - 1)};
}

}  // namespace

SourceCache::Scope SourceCache::addScope(MetadataId id, MetadataDecoder& metadata) {
  Metadata node = metadata.decode(id);
  Scope found = {id, node.file};
  for (ChainGuard guard; node.kind == Metadata::Kind::BlockFile; node = metadata.decode(found.node)) {
    guard.step(found.node = node.scope);
  }
  if (node.kind == Metadata::Kind::Block && node.scope) {
    found.parent = node.scope;
  } else if (node.kind == Metadata::Kind::Subprogram) {
    found.unit = node.unit;
    found.bodyLine = node.bodyLine ? node.bodyLine : node.line;
    found.variables = variablesAmong(node.elements, metadata);
  } else {
    reject("a scope is neither a subprogram nor a block of one");
  }
  scopeIndices_[id.index] = scopes_.size();
  return scopes_.emplace_back(found);
}

std::span<const MetadataId> SourceCache::variablesAmong(MetadataId retained, MetadataDecoder& metadata) {
  const std::span<const MetadataId> nodes = metadata.operands(retained);
  const std::span<MetadataId> kept = arena_.uninitialized<MetadataId>(nodes.size());
  size_t count = 0;
  for (const MetadataId id : nodes) {
    const Metadata node = metadata.decode(id);
    if (node.kind != Metadata::Kind::LocalVariable) continue;
    kept[count++] = id;
    variableIndices_[id.index] = variables_.size();
    variables_.push_back(summarize(node));
  }
  return kept.first(count);
}

SourceCache::Variable SourceCache::variable(MetadataId id, MetadataDecoder& metadata) {
  u32 index = variableIndices_.find(id.index);
  if (index == IdMap::kAbsent) {
    const Metadata node = metadata.decode(id);
    if (node.kind != Metadata::Kind::LocalVariable) reject("a debug record names no local variable");
    variableIndices_[id.index] = index = variables_.size();
    variables_.push_back(summarize(node));
  }
  const Variable stated = variables_[index];
  return {scope(stated.scope, metadata).node, stated.rank};
}

}  // namespace cg::dwarf
