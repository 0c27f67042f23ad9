#include "emit/format.h"

#include "support/error.h"

namespace cg {

SectionId Format::sectionForPointer(SymbolId /*pointer*/) { fail("internal error: this format has no pointers"); }

void Format::printCommon(Text& text, const ObjectSymbol& symbol, std::string_view name) const {
  text << "\t.comm\t" << name << ',' << symbol.size << ',' << floorLog2(symbol.value) << '\n';
}

void Format::printReference(Text& text, SectionId /*section*/, const DataReference& reference,
                            const SymbolNames& names) const {
  text << dataDirective(reference.bytes) << names[reference.symbol];
  if (reference.minus) text << '-' << names[reference.minus];
  printAddend(text, reference.addend);
  text << '\n';
}

std::unique_ptr<Format> makeFormat(const EmitContext& context, Outline& outline) {
  const Platform* platform = context.machine.target->platform;
  if (!platform) return makeElfFormat(context, outline);
  return (platform->format == Platform::Format::MachO ? makeMachOFormat : makeCoffFormat)(context, outline);
}

}  // namespace cg
