// Source locations and variables, for the functions whose `debugDetail` asks for them.
#include "read/lower/function_builder.h"

namespace cg::reading {

void FunctionBuilder::locate(const SourceLocation& location) {
  if (!unlocated_.block || location.line == 0) return;
  std::vector<SourceLocation>& locations = function_->locations;
  if (locations.empty() || locations.back() != location) locations.push_back(location);
  Instr* first = unlocated_.after ? unlocated_.after->next : unlocated_.block->first;
  for (Instr* instr = first; instr; instr = instr->next) instr->location = locations.size();
}

SlotId FunctionBuilder::slotAt(const SourceValue& address) const {
  if (address.kind != SourceValue::Kind::Single) return {};
  const Value& value = (*function_)[ValueId(address.number)];
  return value.kind == Value::Kind::Slot ? SlotId(value.base()) : SlotId();
}

void FunctionBuilder::declareVariable(u32 address, MetadataId variable) {
  const SlotId slot = isDefined(address) ? slotAt(local(address)) : SlotId();
  if (slot && !function_->slots[slot].variable) function_->slots[slot].variable = variable;
}

}  // namespace cg::reading
