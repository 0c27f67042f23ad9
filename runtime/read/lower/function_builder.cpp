// The start and end of a function, and the passage from LLVM's values to ours.
#include "read/lower/function_builder.h"

#include "ir/control_flow.h"

namespace cg::reading {

void FunctionBuilder::begin(Function& function, u32 blockLimit) {
  function_ = &function;
  block_ = nullptr;
  position_ = nullptr;
  unlocated_ = {};
  metadata_.release();
  function.metadata = &metadata_;
  blockLimit_ = blockLimit;
  locals_.clear();
  blocks_.clear();
  targets_.clear();
  incoming_.clear();
  phis_.clear();
  pads_.clear();
  if (!typeNumbers_.empty()) typeNumbers_ = decltype(typeNumbers_)();  // Clearing takes time for each bucket.
  placeholders_.clear();
  decidedBranches_.clear();
  results_.clear();
  ranges_.clear();
  records_.clear();
  assignments_.clear();
  allocas_.clear();
  blocksAsRead_.clear();
  instructionCount_ = invokeCount_ = locatedRecords_ = 0;
  wantsAssignments_ = false;

  defineParameters();
  for (const ExportedBlock& exported : owner_.exportedBlocks(function.symbol)) {
    function.exportedLabels.push_back({labelOf(*namedBlock(exported.number).block), exported.symbol});
  }
}

void FunctionBuilder::finish() {
  require(!inBlock() && !function_->blocks.empty(), "the function does not end with a terminator");
  for (const NamedBlock& named : blocks_) require(!named.block || named.started, "a block is used but not defined");
  require(function_->blocks.front()->predecessors.empty(), "the entry block cannot be the target of a branch");
  require(!function_->blocks.front()->address, "the entry block cannot have its address taken");
  for (const auto& [result, bits] : ranges_) assumeBits(result, bits);
  resolvePhis();
  connectLandingPads();
  resolvePlaceholders();
  pruneDecidedBranches();
  analyseControlFlow(*function_);
  if (function_->debugDetail >= DebugDetail::Variables) finishRecords();

  if (retireLabels() || !placeholders_.empty()) {
    for (const Block* block : function_->blocks) {
      for (Instr& instr : *block) function_->resolveUses(instr);
    }
  }
  dominance_.check(*function_);
}

ValueId FunctionBuilder::materialize(const SourceValue& value) {
  if (!value.type->lowered) rejectType(value.type, "a scalar or a vector");
  return value.kind == SourceValue::Kind::Constant ? lowerConstant(*value.constant) : partsOf(value).front();
}

std::span<const ValueId> FunctionBuilder::partsOf(const SourceValue& value) {
  if (value.kind == SourceValue::Kind::Parts) return {value.parts, value.type->partCount};
  const std::span<ValueId> parts = newParts(value.type);
  if (value.kind == SourceValue::Kind::Single) {
    parts.front() = ValueId(value.number);
  } else if (value.kind == SourceValue::Kind::Constant) {
    lowerMembers(*value.constant, parts.data(), false);
  } else {
    ValueId* out = parts.data();
    forEachPart(value.type, [&](TypeRef part, u64) { *out++ = function_->newValue(part->lowered); });
    placeholders_.push_back({value, parts});
  }
  return parts;
}

SourceValue FunctionBuilder::fromParts(TypeRef type, std::span<const ValueId> parts) {
  if (!type->isAggregate()) return SourceValue::of(type, parts.front());
  return {.type = type, .parts = parts.data(), .kind = SourceValue::Kind::Parts};
}

SourceValue FunctionBuilder::defineResults(Instr& instr, TypeRef type, u32 first) {
  if (type->is(TypeKind::Void)) return {};
  const auto defineNext = [&](TypeRef part) {
    const ValueId value = function_->newValue(part->lowered);
    function_->define(instr, first++, value);
    return value;
  };
  if (type->lowered) return SourceValue::of(type, defineNext(type));
  const std::span<ValueId> parts = newParts(type);
  ValueId* out = parts.data();
  forEachPart(type, [&](TypeRef part, u64) { *out++ = defineNext(part); });
  return fromParts(type, parts);
}

Operand* FunctionBuilder::writeParts(Operand* out, const SourceValue& value) {
  if (value.type->lowered) {
    *out = operand(value);
    return out + 1;
  }
  for (const ValueId part : partsOf(value)) *out++ = Operand::of(part);
  return out;
}

/// Once the whole body has been read: the definition that a forward reference stands for.
SourceValue FunctionBuilder::settle(const SourceValue& value) const {
  if (value.kind != SourceValue::Kind::Forward) return value;
  require(isDefined(value.number), "a value is used but not defined");
  const SourceValue definition = local(value.number, value.type);
  require(definition.kind != SourceValue::Kind::Constant, "a constant is used before its definition");
  return definition;
}

void FunctionBuilder::resolvePlaceholders() {
  for (const auto& [forward, parts] : placeholders_) {
    const std::span<const ValueId> defined = partsOf(settle(forward));
    for (size_t i = 0; i < parts.size(); ++i) {
      // Casts that vanish can make a value stand for itself. That is legal only in unreachable code, which is dropped;
      // elsewhere the dominance check finds that it has no definition.
      const ValueId value = function_->resolve(defined[i]);
      if (value != parts[i]) function_->replace(parts[i], value);
    }
  }
}

}  // namespace cg::reading
