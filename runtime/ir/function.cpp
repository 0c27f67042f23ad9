#include "ir/function.h"

namespace cg {

void Function::reset(const Module& owner, SymbolId name) {
  module = &owner;
  symbol = name;
  signature = {};
  subprogram = {};
  source.clear();
  activeLocation = 0;
  arena.reset();
  blocks.clear();
  loops.clear();
  values.clear();
  slots.clear();
  references.clear();
  literals.clear();
  signatures.clear();
  statements.clear();
  hasText = false;
  locations.clear();
  exportedLabels.clear();
  prologue.clear();
  briefSaves.clear();
  exceptions.clear();
  frame = {};
  lanes = {};
  labelCount = 0;
  isCombined = isSelected = isEncoded = false;
  controlFlowChanged = true;
  wideImmediates_.clear();
  constantCount_ = 0;
  ++stamp_;
}

Function::ConstantBucket& Function::findConstant(Value::Kind kind, Type type, i64 bits, Spread spread) {
  const u64 key = static_cast<u64>(bits) ^ (u64{type.code()} << 20) ^ (static_cast<u64>(kind) << 16);
  const size_t mask = constants_.size() - 1;
  for (size_t at = hashToBits(key, std::bit_width(mask));; at = (at + 1) & mask) {
    ConstantBucket& bucket = constants_[at];
    if (bucket.stamp != stamp_) return bucket;
    const Value& value = values[bucket.value];
    if (value.bits == bits && value.type == type && value.kind == kind && value.spread == spread) return bucket;
  }
}

void Function::growConstants() {
  std::vector<ConstantBucket> old(constants_.size() * 4);
  old.swap(constants_);
  for (const ConstantBucket& bucket : old) {
    if (bucket.stamp != stamp_) continue;
    const Value& value = values[bucket.value];
    findConstant(value.kind, value.type, value.bits, value.spread) = bucket;
  }
}

ValueId Function::intern(Value::Kind kind, Type type, i64 bits, Spread spread) {
  ConstantBucket& bucket = findConstant(kind, type, bits, spread);
  if (bucket.stamp == stamp_) return bucket.value;
  const ValueId value = newValue(type);
  values[value].bits = bits;
  values[value].kind = kind;
  values[value].spread = spread;
  bucket = {stamp_, value};
  if (++constantCount_ > constants_.size() / 2) growConstants();
  return value;
}

void Function::renumberValues() {
  const std::span<u32> renamed = arena.uninitialized<u32>(values.size());
  u32 count = constantCount_ = 0;
  ++stamp_;
  for (u32 old = 0; old < renamed.size(); ++old) {
    const Value value = values[ValueId(old)];
    const bool isPlaced = !value.isConstant() && value.definition && value.definition->block;
    if (value.replacement || (value.uses == 0 && !isPlaced)) continue;
    const ValueId id(renamed[old] = count++);
    values[id] = value;
    if (value.isConstant()) {
      findConstant(value.kind, value.type, value.bits, value.spread) = {stamp_, id};
      ++constantCount_;
    } else if (!isPlaced) {
      value.definition->def().payload = id.index;  // A constant for a phi, which the allocator places.
    }
  }
  values.resize(count);
  for (Block* block : blocks) {
    for (Instr& instr : *block) {
      for (Operand& operand : instr.operands()) {
        if (operand.isValue()) operand.payload = renamed[operand.payload];
      }
    }
  }
}

Instr* Function::clone(const Instr& instr) {
  Instr* copy = create(instr.op, instr.defCount, instr.useCount);
  *copy = instr;
  copy->block = nullptr;
  std::ranges::copy(instr.operands(), copy->operands().begin());
  return copy;
}

Block* Function::newBlock() {
  auto* block = arena.make<Block>();
  block->index = blocks.size();
  blocks.push_back(block);
  controlFlowChanged = true;
  return block;
}

Edge* Function::connect(Block* from, Block* to, float probability) {
  auto* edge = arena.make<Edge>();
  *edge = {from, to, to->predecessors.size(), probability};
  from->successors.push(arena, edge);
  to->predecessors.push(arena, edge);
  controlFlowChanged = true;
  return edge;
}

void Function::detach(Edge* edge) {
  ArenaList<Edge*>& edges = edge->to->predecessors;
  for (Instr& phi : edge->to->phis()) {
    phi.use(edge->index) = phi.uses().back();
    --phi.useCount;
  }
  edges.back()->index = edge->index;
  edges[edge->index] = edges.back();
  edges.truncate(edges.size() - 1);
  controlFlowChanged = true;
}

Block* Function::splitEdge(Edge* edge) {
  Block* middle = newBlock();
  middle->append(create(Op::Jump, 0, 0));
  middle->frequency = edge->frequency();
  middle->loop = edge->from->loopDepth() < edge->to->loopDepth() ? edge->from->loop : edge->to->loop;
  auto* onward = arena.make<Edge>();
  *onward = {middle, edge->to, edge->index, 1};
  edge->to->predecessors[edge->index] = onward;
  middle->successors.push(arena, onward);
  edge->to = middle;
  edge->index = 0;
  middle->predecessors.push(arena, edge);
  return middle;
}

Block* Function::splitOffHead(Instr& instr) {
  Block* tail = instr.block;
  Block* head = newBlock();
  while (tail->first != &instr) {
    Instr* moved = tail->first;
    erase(*moved);
    head->append(moved);
  }
  std::swap(head->address, tail->address);
  std::swap(head->predecessors, tail->predecessors);
  for (Edge* edge : head->predecessors) edge->to = head;
  if (tail->index == 0) {
    std::swap(blocks.front(), blocks.back());
    std::swap(head->index, tail->index);
  }
  return head;
}

Block* Function::splitBefore(Instr& instr) {
  Block* head = instr.block;
  Block* tail = newBlock();
  tail->frequency = head->frequency;
  tail->loop = head->loop;
  tail->first = &instr;
  tail->last = head->last;
  head->last = instr.previous;
  (instr.previous ? instr.previous->next : head->first) = nullptr;
  instr.previous = nullptr;
  for (Instr& moved : *tail) moved.block = tail;
  std::swap(head->successors, tail->successors);
  for (Edge* edge : tail->successors) edge->from = tail;
  return tail;
}

}  // namespace cg
