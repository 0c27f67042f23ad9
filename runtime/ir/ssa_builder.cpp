#include "ir/ssa_builder.h"

namespace cg {

SsaBuilder::SsaBuilder(Function& function)
    : function_(function),
      states_(function.arena.array<State>(function.blocks.size())),
      live_(function.arena),
      phis_(function.arena) {}

ValueId SsaBuilder::valueAtEnd(const Block* block) const {
  const State& state = states_[block->index];
  return state.writtenAt == round_ ? state.atEnd : state.atStart;
}

void SsaBuilder::build(std::span<const InBlock> writes, std::span<const InBlock> reads) {
  if (reads.empty()) return;
  ++round_;
  for (const auto& [block, value] : writes) {
    states_[block->index].writtenAt = round_;
    states_[block->index].atEnd = value;
  }
  live_.clear();
  const auto need = [&](Block* block) {
    if (std::exchange(states_[block->index].liveAt, round_) != round_) live_.push_back(block);
  };
  for (const InBlock& read : reads) need(read.block);
  for (size_t i = 0; i < live_.size(); ++i) {
    for (const Edge* edge : live_[i]->predecessors) {
      if (states_[edge->from->index].writtenAt != round_) need(edge->from);
    }
  }

  std::ranges::sort(live_, {}, &Block::index);
  phis_.clear();
  for (Block* block : live_) {
    bool differs = block->isLoopHeader() && std::ranges::any_of(writes, [&](const InBlock& write) {
                     return block->loop->contains(write.block->loop);
                   });
    ValueId common;
    for (const Edge* edge : block->predecessors) {
      if (edge->from->index >= block->index) continue;
      differs |= common && common != valueAtEnd(edge->from);
      common = valueAtEnd(edge->from);
    }
    if (differs) {
      Instr* phi = phis_.emplace_back(function_.create(Op::Phi, 1, block->predecessors.size()));
      common = function_.values.add(Value(function_[reads[0].value]));
      function_.define(*phi, 0, common);
      block->insert(block->first, phi);
    }
    states_[block->index].atStart = common;
  }
  for (Instr* phi : phis_) {
    for (const Edge* edge : phi->block->predecessors) phi->use(edge->index) = Operand::of(valueAtEnd(edge->from));
  }
  for (const auto& [block, value] : reads) function_.replace(value, states_[block->index].atStart);
}

}  // namespace cg
