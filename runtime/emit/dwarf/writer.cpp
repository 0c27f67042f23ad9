#include "emit/dwarf/writer.h"

#include "emit/dwarf/describer.h"
#include "emit/dwarf/frames.h"
#include "emit/dwarf/malformed.h"

namespace cg::dwarf {

Writer::Writer(const Module& module, const Target& target, Outline& outline)
    : module_(module),
      target_(target),
      metadata_(module.metadata->newDecoder()),
      sections_(outline, formatFor(module)) {}

void Writer::finish() {
  const std::span<const MetadataId> units = module_.metadata->named("llvm.dbg.cu");
  IdMap unitIndices;
  for (u32 i = 0; i < units.size(); ++i) unitIndices[units[i].index] = i;
  std::vector<std::vector<PlacedFunction>> functionsByUnit(units.size());
  for (const PlacedFunction& function : functions_) {
    const Description& description = *function.description;
    if (description.size == 0) continue;
    if (sections_.frames.size() == 0) writeCommonFrame(target_, sections_.frames);
    writeFrame(description, function.start, sections_.frames.at(0), sections_.frames);
    if (description.scopes.empty()) continue;
    const u32 index = unitIndices.find(description.unit.index);
    if (index == IdMap::kAbsent) reject("a function's unit is not in !llvm.dbg.cu");
    functionsByUnit[index].push_back(function);
  }

  GlobalParts globals = findGlobals();
  for (size_t i = 0; i < units.size(); ++i) {
    const Metadata unit = metadata_->decode(units[i]);
    if (unit.kind != Metadata::Kind::Unit) reject("!llvm.dbg.cu lists what is not a unit");
    if (unit.number != 0) UnitWriter(unit, target_, *metadata_, globals, sections_).write(functionsByUnit[i]);
  }
  sections_.finish();
}

/// Thread-locals are left out, as a DataReference cannot give the offset of one.
GlobalParts Writer::findGlobals() {
  GlobalParts globals;
  for (SymbolId id(0); id.index < module_.symbols.size(); ++id.index) {
    const Symbol& symbol = module_.symbols[id];
    if (symbol.kind != Symbol::Kind::Variable || !symbol.debugInfo || !symbol.defined || symbol.reserved ||
        symbol.tls != TlsModel::None)
      continue;
    const Metadata attached = metadata_->decode(symbol.debugInfo);
    globals[attached.variable].push_back({id, attached.value});
  }
  return globals;
}

}  // namespace cg::dwarf
