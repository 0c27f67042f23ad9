#include "emit/object.h"

#include "emit/encoder.h"
#include "support/error.h"

namespace cg {

void Patch::fill(u8* sectionContents, i64 value, const Object& object) const {
  if (!encoder) return storeInteger(sectionContents + offset, value, bytes, object.bigEndian);
  if (kind->half != PlatformRelocation::Half::Whole)
    value = static_cast<u16>(kind->half == PlatformRelocation::Half::High ? value >> 16 : value);
  if (!kind->field->fits(value)) fail("an instruction cannot reach '{}'", object.symbols[symbol].name);
  encoder->complete(hole, value, sectionContents + offset);
}

u64 Section::append(std::span<const u8> bytes, u64 length, u32 startAlignment) {
  alignment = std::max(alignment, startAlignment);
  const u64 offset = alignUp(size, startAlignment);
  if (!bytes.empty()) pieces.push_back({offset, bytes});
  size = offset + length;
  return offset;
}

SymbolId Object::sectionSymbol(SectionId section) {
  SymbolId& symbol = sections[section].symbol;
  if (!symbol) symbol = symbols.add({.section = section, .type = STT_SECTION});
  return symbol;
}

SymbolId Object::findOrDeclare(std::string_view name) {
  const auto found = std::ranges::find_if(
      symbols, [&](const ObjectSymbol& symbol) { return symbol.name == name && !symbol.temporary; });
  if (found != symbols.end()) return SymbolId(found - symbols.begin());
  return symbols.add({.name = name, .binding = STB_GLOBAL});
}

bool Object::isFixedDistance(const ObjectSymbol& plus, const ObjectSymbol& minus) const {
  if (!plus.section || plus.section != minus.section) return false;
  return plus.binding != STB_WEAK && plus.type != STT_GNU_IFUNC && !(sections[plus.section].flags & SHF_MERGE);
}

std::span<const u8> Object::integer(u64 value, u32 bytes) {
  const std::span<u8> place = arena.array<u8>(bytes);
  storeInteger(place.data(), value, bytes, bigEndian);
  return place;
}

}  // namespace cg
