// Joins the descriptions of a module's functions into DWARF's sections, the same for an object and for assembly text.
//
//   describer   on the workers: listing, frames, scopes, and then bindings and places, which give locations
//   writer      on one thread, in the order of the module: a unit, with its entries and its lines
#pragma once

#include "emit/dwarf/unit.h"

namespace cg::dwarf {

class Writer {
 public:
  Writer(const Module& module, const Target& target, Outline& outline);

  /// The description must last until `finish`. The place is by a local symbol, as a global one may be overridden.
  void addFunction(const Description& description, CodePlace start) { functions_.push_back({&description, start}); }
  /// Adds its sections to the outline, which then points into this.
  void finish();

 private:
  GlobalParts findGlobals();

  const Module& module_;
  const Target& target_;
  std::unique_ptr<MetadataDecoder> metadata_;
  Sections sections_;
  std::vector<PlacedFunction> functions_;
};

}  // namespace cg::dwarf
