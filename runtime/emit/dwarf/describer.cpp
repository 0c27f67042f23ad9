#include "emit/dwarf/describer.h"

#include <numeric>

#include "emit/dwarf/frames.h"
#include "emit/dwarf/locations.h"

namespace cg::dwarf {

Format formatFor(const Module& module) {
  const ModuleFlag* version = module.flag("Dwarf Version");
  return {static_cast<u8>(version && version->number >= 5 ? 5 : 4), static_cast<u8>(module.pointer.bytes()),
          module.bigEndian};
}

Description Describer::describe(const Function& function) {
  scratch_.reset();
  rules_.clear();
  Listing listing(function, scratch_);
  writeFrameRules(listing, rules_);
  Description description = {listing.size, results_.copy(rules_.view())};
  if (!function.subprogram || listing.size == 0) return description;

  const Scopes scopes(listing, cache_, scopeIndices_, scratch_);
  description.unit = cache_.scope(function.subprogram, *function.metadata).unit;
  description.rows = results_.copy<Row>(scopes.rows);
  description.scopes = describeScopes(listing, scopes);
  return description;
}

/// A block with no variables is left out, and what it holds goes to its parent.
std::span<const Scope> Describer::describeScopes(const Listing& listing, const Scopes& scopes) {
  Bindings bindings(listing.function, scopes, cache_, maps_, rules_.format(), scratch_);
  Locations locations(listing, scopes, bindings, rules_.format(), scratch_);
  const std::span<u32> order = scratch_.uninitialized<u32>(bindings.locals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](u32 i) { return std::tuple(bindings.locals[i].scope, bindings.locals[i].rank, i); });

  const std::span<Variable> variables = results_.uninitialized<Variable>(order.size());
  const std::span<u32> keptAs = scratch_.array<u32>(scopes.instances.size());
  Scratch<Scope> kept(scratch_);
  for (u32 index = 0, next = 0; index < scopes.instances.size(); ++index) {
    const Scopes::Instance& instance = scopes.instances[index];
    const u32 first = next;
    for (; next < order.size() && bindings.locals[order[next]].scope == index; ++next)
      variables[next] = locations.describe(bindings.locals[order[next]], results_);
    Scope scope = instance.scope;
    keptAs[index] = scope.parent = keptAs[scope.parent];
    if (index > 0 && !scope.isCall && first == next) continue;
    scope.ranges = results_.copy<Range>({instance.ranges.begin(), instance.ranges.size()});
    scope.variables = variables.subspan(first, next - first);
    keptAs[index] = kept.size();
    kept.push_back(scope);
  }
  return results_.copy<Scope>(kept);
}

}  // namespace cg::dwarf
