// What fast-math flags, ranges and attached metadata allow. Dropping any of it is safe.
#include "read/lower/function_builder.h"

namespace cg::reading {
namespace {

/// In units in the last place; see kLoose.
constexpr float kLooseError = 2.5;

}  // namespace

SourceValue FunctionBuilder::ownResult(const SourceValue& result) const {
  if (result.kind != SourceValue::Kind::Single) return result;
  const bool isOwn = result.number >= firstOwnValue_ && (*function_)[ValueId(result.number)].op != Op::None;
  return isOwn ? result : SourceValue();
}

void FunctionBuilder::noteResult(const SourceValue& result, u8 fastMath) {
  flagArithmetic(results_.emplace_back(ownResult(result)), fastMath);
}

void FunctionBuilder::attachToFunction(std::string_view kind, MetadataId node) {
  checkGlobalAttachment(kind);
  if (kind == "dbg") {
    function_->subprogram = node;
  } else if (wantsHints()) {
    function_->source.attachments.push_back({kind, node});
  }
}

void FunctionBuilder::attachToInstruction(u32 instruction, std::string_view kind, MetadataId node) {
  const SourceValue& result = results_[instruction];
  if (!result) return;
  if (kind == "invariant.load") {
    flagLoads(result, kInvariant);
  } else if (kind.ends_with(".noclobber")) {
    flagLoads(result, kUnclobbered);
  } else if (kind == "range") {
    ranges_.push_back({result, bitsOfRanges(node, result.type->lowered.bits())});
  } else if (kind == "fpmath") {
    const std::span<const MetadataId> operands = metadata_.operands(node);
    const Metadata error = metadata_.decode(operands.empty() ? MetadataId() : operands.front());
    if (error.kind == Metadata::Kind::Float && error.size == 32 &&
        std::bit_cast<float>(static_cast<u32>(error.number)) >= kLooseError)
      flagArithmetic(result, kLoose);
  }
}

void FunctionBuilder::flagLoads(const SourceValue& result, u8 flags) {
  for (const ValueId part : partsOf(result)) {
    if (const Value& value = (*function_)[part]; value.op == Op::Load) value.definition->flags |= flags;
  }
}

void FunctionBuilder::flagArithmetic(const SourceValue& result, u8 flags) {
  if (result.kind != SourceValue::Kind::Single || !result.type->holds(TypeKind::Float)) return;
  Instr& instr = *(*function_)[ValueId(result.number)].definition;
  const bool onlyMoves = instr.op == Op::Call || instr.op == Op::Phi || instr.op == Op::Select || instr.op == Op::Load;
  if (!onlyMoves) instr.flags |= flags;
}

/// The node lists a lower and an upper bound for each range. The result is as `bitsOfRange` gives it.
u32 FunctionBuilder::bitsOfRanges(MetadataId ranges, u32 width) {
  const std::span<const MetadataId> bounds = metadata_.operands(ranges);
  u32 most = 0;
  for (size_t i = 0; i + 1 < bounds.size(); i += 2) {
    const u32 bits = bitsOfRange(metadata_.decode(bounds[i]).number, metadata_.decode(bounds[i + 1]).number, width);
    if (bits == 0) return 0;
    most = std::max(most, bits);
  }
  return most;
}

/// The assumption takes over the value, which may have users already, and its instruction gets a new one.
void FunctionBuilder::assumeBits(const SourceValue& result, u32 bits) {
  if (bits == 0 || result.kind != SourceValue::Kind::Single || !result.type->is(TypeKind::Integer)) return;
  const ValueId value(result.number);
  Instr& instr = *(*function_)[value].definition;
  if (instr.op == Op::AssumeZExt) {
    instr.use(1) = attribute(std::min<u32>(bits, instr.attribute(1)));
    return;
  }
  const bool isUnsuited = instr.op == Op::Phi || instr.op == Op::AsmGoto || instr.op == Op::Call;
  if (isUnsuited || bits >= result.type->lowered.bits()) return;
  const ValueId plain = function_->newValue(result.type->lowered);
  function_->define(instr, 0, plain);
  Instr* assumption = function_->create(Op::AssumeZExt, {Operand::of(value)}, {Operand::of(plain), attribute(bits)});
  function_->define(*assumption, 0, value);
  assumption->location = instr.location;
  instr.block->insert(instr.next, assumption);
}

}  // namespace cg::reading
