// Source locations and variables, for the functions whose `debugDetail` asks for them. Nothing here makes a value or
// an instruction, so the code is the same without it.
#include "read/lower/function_builder.h"

namespace cg::reading {

void FunctionBuilder::addRecord(const DebugRecord& record) {
  records_.push_back({record});
  wantsAssignments_ |=
      record.kind == DebugRecord::Kind::Assignment && record.address.kind == SourceValue::Kind::Forward;
}

void FunctionBuilder::locate(const SourceLocation& location) {
  if (!unlocated_.block) return;
  if (function_->debugDetail == DebugDetail::Everything) return locateExactly(location);
  if (location.line != 0) stamp({location.line, location.column, location.scope}, false);
}

void FunctionBuilder::stamp(const SourceLocation& location, bool isNew) {
  std::vector<SourceLocation>& locations = function_->locations;
  if (isNew || locations.empty() || locations.back() != location) locations.push_back(location);
  Instr* first = unlocated_.after ? unlocated_.after->next : unlocated_.block->first;
  for (Instr* instr = first; instr; instr = instr->next) instr->location = locations.size();
}

void FunctionBuilder::locateExactly(const SourceLocation& location) {
  SourceFacts& source = function_->source;
  if (source.blocks.size() <= unlocated_.block->index) {
    source.blocks.push_back({locatedRecords_});
    blocksAsRead_.push_back(unlocated_.block);
    blockStart_ = instructionCount_ - 1;
  }
  for (; locatedRecords_ < records_.size(); ++locatedRecords_) {
    records_[locatedRecords_].blockStart = blockStart_;
    records_[locatedRecords_].instruction = instructionCount_ - 1;
  }
  source.blocks.back().endRecord = locatedRecords_;
  // A terminator always gets a point, which tells later what block this was.
  if (unlocated_.after == unlocated_.block->last || (!location.scope && inBlock())) return;
  const SourcePoint point = {unlocated_.block->index, locatedRecords_};
  stamp(location, source.points.empty() || source.points.back().block != point.block ||
                      source.points.back().endRecord != point.endRecord);
  source.points.resize(function_->locations.size(), point);
}

SlotId FunctionBuilder::slotAt(const SourceValue& address) const {
  if (address.kind != SourceValue::Kind::Single) return {};
  const Value& value = (*function_)[ValueId(address.number)];
  return value.kind == Value::Kind::Slot ? SlotId(value.base()) : SlotId();
}

SourceValue FunctionBuilder::definitionOf(const SourceValue& operand) const {
  if (operand.kind != SourceValue::Kind::Forward) return operand;
  return isDefined(operand.number) ? local(operand.number) : SourceValue();
}

/// If the optimiser has moved or removed the store, then memory is out of date at the record.
bool FunctionBuilder::followsItsStore(const PendingRecord& pending) const {
  const auto marked =
      std::ranges::equal_range(assignments_, pending.record.identity.index, {}, &std::pair<u32, u32>::first);
  if (marked.empty()) return false;
  const auto store = std::ranges::lower_bound(marked, pending.blockStart, {}, &std::pair<u32, u32>::second);
  return (store != marked.end() && store->second < pending.instruction) ||
         std::ranges::binary_search(allocas_, marked.front().second);
}

VariableRecord FunctionBuilder::settleRecord(const PendingRecord& pending) const {
  const DebugRecord& stated = pending.record;
  VariableRecord record = {.variable = stated.variable, .location = stated.location, .expression = stated.expression};
  SourceValue operand = definitionOf(stated.operand);
  if (stated.kind == DebugRecord::Kind::Declaration) record.kind = VariableRecord::Kind::Declaration;
  if (const SourceValue address = definitionOf(stated.address); address.kind == SourceValue::Kind::Single) {
    // Its value would not do instead, as any call may change what is in memory.
    if (!followsItsStore(pending)) return record;
    record.kind = VariableRecord::Kind::Store;
    record.addressExpression = stated.addressExpression;
    operand = address;
  }
  if (operand.kind == SourceValue::Kind::Single) {
    record.type = operand.type->lowered;
    record.value = ValueId(operand.number);
  } else if (operand.kind == SourceValue::Kind::Constant && operand.constant->isNumber()) {
    const Type type = operand.type->lowered;
    if (type.isVector() || type.bits() > 64) return record;
    record.type = type;
    record.number = operand.constant->number;
  }
  return record;
}

void FunctionBuilder::finishRecords() {
  std::ranges::sort(assignments_);
  for (const PendingRecord& pending : records_) {
    const DebugRecord& record = pending.record;
    const SlotId slot =
        slotAt(definitionOf(record.kind == DebugRecord::Kind::Declaration ? record.operand : record.address));
    if (slot && !function_->slots[slot].variable) function_->slots[slot].variable = record.variable;
    if (function_->debugDetail == DebugDetail::Everything) function_->source.records.push_back(settleRecord(pending));
  }
  if (function_->debugDetail == DebugDetail::Everything) orderSourceBlocks();
}

/// Follows the function's blocks, which are now in reverse postorder, less those that cannot be reached.
void FunctionBuilder::orderSourceBlocks() {
  SourceFacts& source = function_->source;
  const std::vector<Block*>& ordered = function_->blocks;
  const std::span<const SourceBlock> asRead = function_->arena.copy<SourceBlock>(source.blocks);
  const auto isKept = [&](const Block* block) {
    return block->index < ordered.size() && ordered[block->index] == block;
  };
  source.blocks.resize(ordered.size());
  for (size_t i = 0; i < asRead.size(); ++i) {
    const Block* block = blocksAsRead_[i];
    if (!isKept(block)) continue;
    const std::span<u32> predecessors = function_->arena.uninitialized<u32>(block->predecessors.size());
    std::ranges::transform(block->predecessors, predecessors.begin(),
                           [](const Edge* edge) { return edge->from->index; });
    source.blocks[block->index] = {asRead[i].firstRecord, asRead[i].endRecord, predecessors};
  }
  for (SourcePoint& point : source.points) point.block = blocksAsRead_[point.block]->index;
}

}  // namespace cg::reading
