#include "allocate/spill_slots.h"

#include <numeric>

namespace cg {

SpillSlots::SpillSlots(Function& function, const Liveness& liveness)
    : function_(function),
      liveness_(liveness),
      firstSlot_(function.slots.size()),
      slots_(function.arena.array<SlotId>(liveness.webCount())),
      intervals_(function.arena),
      saves_(function.arena) {}

SlotId SpillSlots::newSlot(ClassId id) {
  const Target& target = function_.subtarget->target;
  const u32 bytes = target.classes[id].bytes;
  intervals_.emplace_back();
  return function_.slots.add({Slot::Kind::Spill, bytes, std::min(std::bit_ceil(bytes), target.frame.alignment)});
}

SlotId SpillSlots::slotOf(ValueId value) {
  SlotId& slot = slots_[liveness_[value].web.index];
  if (!slot) slot = newSlot(function_[value].registerClass);
  return slot;
}

void SpillSlots::cover(SlotId slot, u32 first, u32 last) {
  Interval& interval = intervals_[slot.index - firstSlot_];
  interval = {std::min({interval.first, first, last}), std::max({interval.last, first, last})};
}

Instr* SpillSlots::spill(const Site& site, Operand reg, SlotId slot) {
  cover(slot, site.first, site.last);
  Instr* instr = function_.create(Op::Spill, {}, {reg, function_.referenceOperand(Reference::to(slot))});
  site.block->insert(site.before, instr);
  return instr;
}

void SpillSlots::reload(const Site& site, Operand reg, SlotId slot) {
  cover(slot, site.first, site.last);
  site.block->insert(site.before,
                     function_.create(Op::Reload, {reg}, {function_.referenceOperand(Reference::to(slot))}));
}

void SpillSlots::save(const Site& site, ValueId value, Reg reg) {
  saves_.push_back({value, spill(site, Operand::of(value, reg), slotOf(value)), site.frequency});
}

/// One store at the definition replaces the others unless they run less often in all.
void SpillSlots::chooseStores(std::span<const u32> positions) {
  std::ranges::sort(saves_, [](const Save& a, const Save& b) {
    return std::tie(a.value.index, a.frequency) < std::tie(b.value.index, b.frequency);
  });
  for (auto first = saves_.begin(); first != saves_.end();) {
    const ValueId value = first->value;
    const auto past = std::find_if(first, saves_.end(), [&](const Save& save) { return save.value != value; });
    const std::span<const Save> saves(std::exchange(first, past), past);
    const float total = std::accumulate(saves.begin(), saves.end(), 0.0F,
                                        [](float sum, const Save& save) { return sum + save.frequency; });
    Instr& definition = *function_[value].definition;
    Block* block = definition.block;
    // Each store costs space as well, so several must win by a margin.
    if (total * (1.01F + 0.5F * static_cast<float>(saves.size() - 1)) < block->frequency || &definition == block->last)
      continue;
    const auto isResult = [&](const Operand& def) { return def.isValue() && def.value() == value; };
    const Reg reg = std::ranges::find_if(definition.defs(), isResult)->reg;
    for (const Save& save : saves) erase(*save.instr);
    if (!reg) continue;  // A phi that is in memory from the start.
    const u32 position = positions[value.index];
    spill({block, definition.op == Op::Phi ? block->afterPhis() : definition.next, position, position},
          Operand::of(value, reg), slotOf(value));
  }
}

/// A slot is in use wherever a member of its web is live into a block, and at the end of that block's predecessors.
void SpillSlots::coverLiveBlocks(std::span<const u32> blockStarts) {
  const size_t count = blockStarts.size() - 1;
  for (size_t i = 0; i < count; ++i) {
    const Block* block = function_.blocks[i];
    Interval around = {blockStarts[i], blockStarts[i]};
    for (const Edge* edge : block->predecessors) {
      const Block* from = edge->from->index < count ? edge->from : edge->from->predecessors[0]->from;
      around = {std::min(around.first, blockStarts[from->index + 1] - 1),
                std::max(around.last, blockStarts[from->index + 1] - 1)};
    }
    for (const LiveValue& live : liveness_[block].liveIn) {
      if (hasSlot(live.value)) cover(slotOf(live.value), around.first, around.last);
    }
  }
}

/// A linear scan over the intervals, for each size of slot.
void SpillSlots::pack() {
  const auto slotAt = [&](u32 index) -> Slot& { return function_.slots[SlotId(firstSlot_ + index)]; };
  Scratch<u32> order(intervals_.size(), 0, function_.arena);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](u32 index) { return std::tuple(slotAt(index).size, intervals_[index].first, index); });

  using Busy = std::pair<u32, u32>;  // Until when, and which.
  Scratch<Busy> busy(function_.arena);
  for (const u32 index : order) {
    if (!busy.empty() && slotAt(busy.front().second).size != slotAt(index).size) busy.clear();
    u32 home = index;
    if (!busy.empty() && busy.front().first < intervals_[index].first) {
      std::ranges::pop_heap(busy, std::greater());
      home = busy.back().second;
      busy.pop_back();
      slotAt(index).home = SlotId(firstSlot_ + home);
    }
    busy.emplace_back(intervals_[index].last, home);
    std::ranges::push_heap(busy, std::greater());
  }
}

void SpillSlots::finish(std::span<const u32> positions, std::span<const u32> blockStarts) {
  if (intervals_.empty()) return;
  chooseStores(positions);
  if (function_.frame.returnsTwice) return;
  coverLiveBlocks(blockStarts);
  pack();
}

}  // namespace cg
