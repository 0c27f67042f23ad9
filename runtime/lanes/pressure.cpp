#include "lanes/pressure.h"

#include "target/subtarget.h"

namespace cg {

PressureMeter::PressureMeter(Function& function)
    : values_(function.arena.array<ValueFacts>(function.values.size())),
      atEnds_(function.arena.array<Pressure>(function.blocks.size() + 1)) {
  const Target& target = function.subtarget->target;
  const std::span<u32> lastBlocks = function.arena.array<u32>(function.loops.size());
  for (const Block* block : function.blocks) {
    for (const Loop* loop = block->loop; loop; loop = loop->parent) lastBlocks[loop->index] = block->index;
  }
  const auto noteUse = [&](const Operand& use, const Block* block, bool isAtEnd) {
    if (!use.isValue() || function[use.value()].isConstant()) return;
    u32& end = values_[use.payload].end;
    end = std::max(end, 2 * block->index + isAtEnd);
    const Loop* home = block->loop ? function[use.value()].definition->block->loop : nullptr;
    for (const Loop* loop = block->loop; loop && !loop->contains(home); loop = loop->parent)
      end = std::max(end, 2 * lastBlocks[loop->index] + 1);
  };
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      const bool isPhi = instr.op == Op::Phi;
      for (u32 i = 0; i < instr.useCount; ++i)
        noteUse(instr.use(i), isPhi ? block->predecessors[i]->from : block, isPhi);
    }
  }
  for (u32 i = 0; i < values_.size(); ++i) {
    const Value& value = function[ValueId(i)];
    if (values_[i].end == 0 && value.uses == 0) continue;
    if (value.isConstant() || value.replacement || value.registerClass == kNoClass || !value.definition->block)
      continue;
    const RegisterClass& holder = target.classes[value.registerClass];
    const u32 bank = Target::isPerLane(holder);
    const u8 units = values_[i].units[bank] = target.registers[holder.registers.front()].unitCount;
    const u32 home = value.definition->block->index;
    atEnds_[home][bank] += units;
    atEnds_[std::max(home, (values_[i].end + 1) / 2)][bank] -= units;
  }
  for (size_t i = 1; i < atEnds_.size(); ++i) {
    for (const u32 bank : {0, 1}) atEnds_[i][bank] += atEnds_[i - 1][bank];
  }
}

Pressure PressureMeter::resultsOf(const Bundle& bundle) const {
  Pressure total{};
  bundle.forEachResult([&](ValueId value) {
    for (const u32 bank : {0, 1}) total[bank] += values_[value.index].units[bank];
  });
  return total;
}

i32 PressureMeter::measure(const Block& block, std::span<Bundle* const> order) {
  startFromEnd(block);
  i32 peak = current_[1];
  for (Bundle* bundle : std::views::reverse(order)) {
    stepBack(*bundle);
    bundle->before = current_;
    peak = std::max(peak, current_[1]);
  }
  return peak;
}

void PressureMeter::startFromEnd(const Block& block) {
  current_ = atEnds_[block.index];
  blockStart_ = 2 * block.index;
  ++walk_;
}

void PressureMeter::stepBack(const Bundle& bundle) {
  bundle.forEachUse([&](ValueId value) {
    ValueFacts& facts = values_[value.index];
    if (isLive(facts)) return;
    facts.liveAt = walk_;
    for (const u32 bank : {0, 1}) current_[bank] += facts.units[bank];
  });
  bundle.forEachResult([&](ValueId value) {
    const ValueFacts& facts = values_[value.index];
    for (const u32 bank : {0, 1}) current_[bank] -= isLive(facts) ? facts.units[bank] : 0;
  });
}

i32 PressureMeter::growthBefore(const Bundle& bundle) const {
  i32 growth = 0;
  bundle.forEachUse([&](ValueId value) { growth += isLive(values_[value.index]) ? 0 : values_[value.index].units[1]; });
  bundle.forEachResult(
      [&](ValueId value) { growth -= isLive(values_[value.index]) ? values_[value.index].units[1] : 0; });
  return growth;
}

}  // namespace cg
