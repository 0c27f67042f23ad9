#include "emit/dwarf/scopes.h"

#include "emit/dwarf/malformed.h"

namespace cg::dwarf {

Scopes::Scopes(Listing& listing, SourceCache& cache, IdMap& indices, Arena& arena)
    : instances(arena),
      rows(arena),
      function_(listing.function),
      metadata_(*function_.metadata),
      cache_(cache),
      indices_(indices),
      arena_(arena) {
  const SourceCache::Scope own = cache_.scope(function_.subprogram, metadata_);
  if (own.parent) reject("a function's !dbg is not a subprogram");
  indices_.clear(function_.locations.size() / 2);
  indices_[IdMap::pair(own.node, MetadataId().index)] = 0;
  instances.push_back({.scope = {own.node}, .declared = own.variables});
  rows.reserve(listing.steps.size() + 1);
  rows.push_back({0, own.bodyLine, 0, own.file});

  bool startsBlock = false;
  for (Step& step : listing.steps) {
    startsBlock |= step.role == Step::Role::BlockStart;
    if (step.isCode()) visit(step, std::exchange(startsBlock, false));
  }
  enter(0, listing.size);
  instances[0].ranges.push(arena_, {0, listing.size});
  numberTree();
}

void Scopes::visit(Step& step, bool startsBlock) {
  const bool isKnown = step.standing != Step::Standing::Shared;
  const SourceLocation location =
      isKnown && step.role != Step::Role::Prologue ? function_.locations[step.location - 1] : SourceLocation();
  Row row = rows.back();
  if (location.scope) {
    if (location.scope != location_.scope || location.inlinedAt != location_.inlinedAt) {
      location_ = location;
      locationScope_ = instanceOf(location.scope, location.inlinedAt);
      locationFile_ = cache_.scope(location.scope, metadata_).file;
    }
    enter(locationScope_, step.offset);
    if (location.line != 0 || !isInPrologue_)
      row = {step.offset, location.line, location.column, locationFile_, std::exchange(isInPrologue_, false)};
  } else if ((startsBlock || !isKnown) && !isInPrologue_) {
    enter(0, step.offset);
    row = {step.offset, 0, 0, row.file};
  }
  const Row& last = rows.back();
  if (row.line != last.line || row.column != last.column || row.file != last.file ||
      (row.endsPrologue && !last.endsPrologue))
    rows.push_back(row);

  step.scope = current_;
  u32& lastBlock = instances[current_].lastBlock;
  if (isKnown) lastBlock = std::max(lastBlock, function_.source.points[step.location - 1].block);
}

/// Climbs to an instance that is known, and then adds those that it passed. Scopes nest too deeply to recurse.
u32 Scopes::instanceOf(MetadataId node, MetadataId inlinedAt) {
  constexpr u32 kPassed = kNone - 1;
  const size_t known = instances.size();
  u32 parent = kNone;
  while (true) {
    const SourceCache::Scope source = cache_.scope(node, metadata_);
    u32& index = indices_[IdMap::pair(source.node, inlinedAt.index)];
    if (index == kPassed) reject("its scopes form a circle");
    if ((parent = index) != kNone) break;
    index = kPassed;
    Instance& added = instances.emplace_back(Instance{{source.node}, inlinedAt, source.variables});
    node = source.parent;
    if (node) continue;
    const Metadata call = metadata_.decode(inlinedAt);
    if (call.kind != Metadata::Kind::Location) reject("a location is in another function");
    added.scope = {source.node,
                   0,
                   true,
                   cache_.scope(call.scope, metadata_).file,
                   static_cast<u32>(call.line),
                   static_cast<u32>(call.column)};
    node = call.scope;
    inlinedAt = call.inlinedAt;
  }
  std::reverse(instances.begin() + static_cast<std::ptrdiff_t>(known), instances.end());
  for (u32 index = known; index < instances.size(); parent = index++) {
    Instance& added = instances[index];
    added.scope.parent = parent;
    added.depth = instances[parent].depth + 1;
    indices_[IdMap::pair(added.scope.node, added.inlinedAt.index)] = index;
  }
  return parent;
}

/// Ends the ranges of the scopes that are left, and starts those of the ones that are entered.
void Scopes::enter(u32 scope, u32 offset) {
  for (u32 from = std::exchange(current_, scope); from != scope;) {
    if (instances[from].depth > instances[scope].depth) {
      instances[from].ranges.back().end = offset;
      from = instances[from].scope.parent;
    } else {
      instances[scope].ranges.push(arena_, {offset, offset});
      scope = instances[scope].scope.parent;
    }
  }
}

void Scopes::numberTree() {
  for (size_t i = instances.size(); i-- > 1;) {
    Instance& parent = instances[instances[i].scope.parent];
    instances[i].treeEntry = parent.size;
    parent.size += instances[i].size;
    parent.lastBlock = std::max(parent.lastBlock, instances[i].lastBlock);
  }
  for (Instance& instance : std::span(instances).subspan(1))
    instance.treeEntry += instances[instance.scope.parent].treeEntry;
}

}  // namespace cg::dwarf
