// The part of writing DWARF that needs a function's code, and so runs on the worker that compiled it.
#pragma once

#include "emit/dwarf/bindings.h"

namespace cg::dwarf {

Format formatFor(const Module& module);

/// Each thread has its own.
class Describer {
 public:
  explicit Describer(const Module& module) : rules_(formatFor(module)) {}

  /// The function was read with DebugDetail::Everything. The result lives as long as the describer.
  Description describe(const Function& function);

 private:
  std::span<const Scope> describeScopes(const Listing& listing, const Scopes& scopes);

  Arena scratch_, results_;
  Bytes rules_;
  SourceCache cache_;
  IdMap scopeIndices_;
  Bindings::Maps maps_;
};

}  // namespace cg::dwarf
