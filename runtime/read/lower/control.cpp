// Blocks, terminators and phis.
//
// A phi's operands go in the order of its block's predecessors, which is known only at the end of the function. So
// they wait until then, and a value from a later block never needs a placeholder.
#include "read/lower/function_builder.h"

namespace cg::reading {

FunctionBuilder::NamedBlock& FunctionBuilder::namedBlock(u32 number) {
  if (number >= blocks_.size()) {
    require(number < blockLimit_, "a block number is out of range");
    blocks_.resize(std::min(number + 16, blockLimit_));
  }
  NamedBlock& named = blocks_[number];
  if (!named.block) named.block = function_->arena.make<Block>();
  return named;
}

void FunctionBuilder::startBlock(u32 number) {
  require(!inBlock(), "a block does not end with a terminator");
  NamedBlock& named = namedBlock(number);
  require(!named.started, "a block is defined twice");
  named.started = true;
  named.firstTarget = targets_.size();
  blockNumber_ = number;
  block_ = named.block;
  block_->index = function_->blocks.size();
  function_->blocks.push_back(block_);
  if (block_->index == 0) place(*entry_);
}

void FunctionBuilder::endBlock() {
  NamedBlock& named = blocks_[blockNumber_];
  named.targetCount = targets_.size() - named.firstTarget;
  block_ = nullptr;
}

LabelId FunctionBuilder::labelOf(Block& block) {
  if (!block.address) block.address = function_->newLabel();
  return block.address;
}

/// An unreachable block is gone, but its address may still be stored or compared. As in LLVM, that address is then 1
/// in code, and the start of the function elsewhere. Returns whether any value was replaced.
bool FunctionBuilder::retireLabels() {
  if (function_->labelCount == 0) return false;
  std::vector<bool> placed(function_->labelCount);
  for (const Block* block : function_->blocks) {
    if (block->address) placed[block->address.index] = true;
  }
  for (Function::ExportedLabel& exported : function_->exportedLabels) {
    if (!placed[exported.label.index]) exported.label = labelOf(*function_->blocks.front());
  }
  bool replaced = false;
  for (ValueId id(0); id.index < function_->values.size(); ++id.index) {
    const Value value = (*function_)[id];
    if (value.kind != Value::Kind::Label || placed[value.base()]) continue;
    function_->replace(id, function_->number(value.type, 1));
    replaced = true;
  }
  return replaced;
}

u32 FunctionBuilder::addTarget(u32 number) {
  NamedBlock& target = namedBlock(number);
  if (!target.newestEdge || target.newestEdge->from != block_) {
    target.newestSuccessor = block_->successors.size();
    target.newestEdge = function_->connect(block_, target.block);
  }
  targets_.push_back(target.newestSuccessor);
  return target.newestSuccessor;
}

void FunctionBuilder::jump(u32 target) {
  emit(Op::Jump, {});
  addTarget(target);
  endBlock();
}

void FunctionBuilder::branch(const SourceValue& condition, u32 ifTrue, u32 ifFalse) {
  requireType(condition.type, types_.integer(1));
  if (ifTrue == ifFalse) return jump(ifTrue);
  Instr& instr = emit(Op::Branch, {}, condition);
  if ((*function_)[instr.input(0)].isNumber()) decidedBranches_.push_back(&instr);
  addTarget(ifTrue);
  addTarget(ifFalse);
  endBlock();
}

/// The path that `llvm.is.constant` rules out may name symbols that do not exist, so it must go even without
/// optimising. The phis must be resolved first.
void FunctionBuilder::pruneDecidedBranches() {
  for (Instr* instr : decidedBranches_) {
    ArenaList<Edge*>& edges = instr->block->successors;
    if ((*function_)[instr->input(0)].bits == 0) std::swap(edges[0], edges[1]);
    function_->detach(edges[1]);
    edges.truncate(1);
    edges[0]->probability = -1;
    instr->op = Op::Jump;
    instr->useCount = 0;
  }
}

void FunctionBuilder::switchOn(const SourceValue& value, std::span<const SourceValue> cases,
                               std::span<const u32> targets) {
  if (!value.type->is(TypeKind::Integer)) rejectType(value.type, "an integer");
  Instr& instr = *function_->create(Op::Switch, 0, 1 + 2 * cases.size());
  instr.use(0) = operand(value);
  addTarget(targets.front());
  caseValues_.clear();
  for (u32 i = 0; i < cases.size(); ++i) {
    requireType(cases[i].type, value.type);
    if (cases[i].isConstant(Constant::Kind::Wide)) refuse("a switch case that does not fit 64 bits");
    const ValueId constant = function_->number(value.type->lowered, immediate(cases[i]));
    caseValues_.push_back(constant.index);
    instr.use(1 + 2 * i) = Operand::of(constant);
    instr.use(2 + 2 * i) = attribute(addTarget(targets[i + 1]));
  }
  std::ranges::sort(caseValues_);
  require(std::ranges::adjacent_find(caseValues_) == caseValues_.end(), "a switch has two cases with one value");
  place(instr);
  endBlock();
}

void FunctionBuilder::indirectJump(const SourceValue& address, std::span<const u32> targets) {
  if (!address.type->is(TypeKind::Pointer)) rejectType(address.type, "a pointer");
  if (targets.empty()) return unreachable();
  emit(Op::IndirectJump, {}, address);
  for (const u32 target : targets) addTarget(target);
  endBlock();
}

void FunctionBuilder::ret(const SourceValue& value) {
  TypeRef result = owner_.global(function_->symbol).valueType->element;
  requireType(value ? value.type : types_.nothing(), result);
  Instr& instr = *function_->create(Op::Return, 0, result->partCount);
  if (value) writeParts(instr.uses().data(), value);
  place(instr);
  endBlock();
}

void FunctionBuilder::unreachable() {
  emit(Op::Unreachable, {});
  endBlock();
}

void FunctionBuilder::weigh(u32 number, MetadataId profile) {
  const NamedBlock& named = blocks_[number];
  const ArenaList<Edge*>& edges = named.block->successors;
  if (edges.size() < 2) return;
  const std::span<const MetadataId> operands = metadata_.operands(profile);
  if (operands.size() <= named.targetCount || metadata_.text(operands[0]) != kBranchWeights) return;

  // The weights come last, after any note of where they came from.
  const std::span<const MetadataId> weights = operands.last(named.targetCount);
  const std::span<u64> sums = function_->arena.array<u64>(edges.size());
  u64 total = 0;
  for (u32 i = 0; i < weights.size(); ++i) {
    const Metadata weight = metadata_.decode(weights[i]);
    require(weight.kind == Metadata::Kind::Number, "a branch weight must be a number");
    sums[targets_[named.firstTarget + i]] += static_cast<u32>(weight.number);
    total += static_cast<u32>(weight.number);
  }
  if (total == 0) return;
  for (u32 i = 0; i < edges.size(); ++i) edges[i]->probability = static_cast<float>(sums[i]) / total;
}

SourceValue FunctionBuilder::phi(TypeRef type) {
  require(!block_->last || block_->last->op == Op::Phi, "a phi must be at the start of a block other than the entry");
  const u32 count = incoming_.size() - (phis_.empty() ? 0 : phis_.back().endOfIncoming);
  Instr* const before = block_->last;
  const std::span<ValueId> parts = newParts(type);
  ValueId* out = parts.data();
  forEachPart(type, [&](TypeRef part, u64) {
    *out++ = single(defineResults(place(*function_->create(Op::Phi, 1, count)), part));
  });
  phis_.push_back({type, block_, before ? before->next : block_->first, static_cast<u32>(incoming_.size())});
  return fromParts(type, parts);
}

void FunctionBuilder::resolvePhis() {
  edgeFrom_.assign(function_->blocks.size(), nullptr);
  const Block* current = nullptr;
  u32 start = 0;
  for (const PendingPhi& pending : phis_) {
    if (pending.block != std::exchange(current, pending.block)) {
      for (Edge* edge : current->predecessors) edgeFrom_[edge->from->index] = edge;
    }
    if (pending.type->partCount)
      resolvePhi(pending, std::span(incoming_).subspan(start, pending.endOfIncoming - start));
    start = pending.endOfIncoming;
  }
}

void FunctionBuilder::resolvePhi(const PendingPhi& pending, std::span<const Incoming> incoming) {
  constexpr const char* kMismatch = "the blocks that a phi lists are not the predecessors of its own";
  const u32 count = pending.block->predecessors.size();
  require(count <= incoming.size(), kMismatch);
  const std::span<ValueId> parts = newParts(pending.type);
  Instr* phi = pending.first;
  for (size_t i = 0; i < parts.size(); ++i, phi = phi->next) phi->useCount = count;
  std::ranges::fill(pending.first->uses(), Operand());

  u32 filled = 0;
  for (const auto& [stated, from] : incoming) {
    const Edge* edge = isStarted(from) ? edgeFrom_[blocks_[from].block->index] : nullptr;
    require(edge && edge->to == pending.block, kMismatch);
    // A switch with several cases for this block is listed once for each.
    if (pending.first->use(edge->index).isValue()) continue;
    ++filled;

    const SourceValue value = settle(stated);
    requireType(value.type, pending.type);
    if (value.kind == SourceValue::Kind::Single) {
      pending.first->use(edge->index) = operand(value);
      continue;
    }
    const bool isConstant = value.kind == SourceValue::Kind::Constant;
    block_ = edge->from;
    position_ = block_->last;
    if (isConstant) lowerMembers(*value.constant, parts.data(), true);
    phi = pending.first;
    for (size_t i = 0; i < parts.size(); ++i, phi = phi->next) {
      phi->use(edge->index) = Operand::of(isConstant ? parts[i] : value.parts[i]);
    }
  }
  require(filled == count, kMismatch);
}

}  // namespace cg::reading
