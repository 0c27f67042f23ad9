#include <optional>
#include <utility>

#include "frame/frame.h"
#include "target/subtarget.h"

namespace cg {
namespace {

/// Sharing gives up on the remaining objects after this much work, per block of the function.
constexpr size_t kStepsPerBlock = 256;
constexpr size_t kMostRegionsTried = 64;

struct Marker {
  SlotId slot;
  const Block* block;
  u32 position;
  bool starts;
};

/// Positions count the starts of blocks and the markers.
struct Range {
  u32 first, past;
};
using Ranges = Scratch<Range>;

bool overlap(const Ranges& a, const Ranges& b) {
  return std::ranges::any_of(b, [&](const Range& range) {
    const auto other = std::ranges::upper_bound(a, range.first, {}, &Range::past);
    return other != a.end() && other->first < range.past;
  });
}

/// Some bytes of an object that has memory of its own, and when any object is using them.
struct Region {
  SlotId home;
  u64 offset, size;
  Ranges busy;
};

class Lifetimes {
 public:
  explicit Lifetimes(Function& function)
      : function_(function),
        markers_(function.arena),
        blockStarts_(function.arena),
        visitedFor_(function.arena.array<SlotId>(function.blocks.size())),
        budget_(kStepsPerBlock * function.blocks.size()) {
    u32 position = 0;
    for (Block* block : function.blocks) {
      blockStarts_.push_back(position++);
      for (Instr& instr : *block) {
        if (instr.op != Op::LifetimeStart && instr.op != Op::LifetimeEnd) continue;
        markers_.push_back({SlotId(instr.attribute(0)), block, position++, instr.op == Op::LifetimeStart});
        erase(instr);
      }
    }
    blockStarts_.push_back(position);
  }

  /// The largest objects go first, each into the first region that is free throughout its life.
  void share() {
    const auto size = [&](const Marker& marker) { return function_.slots[marker.slot].size; };
    std::ranges::sort(markers_, {}, [&](const Marker& marker) {
      return std::tuple(~size(marker), marker.slot.index, marker.position);
    });
    Scratch<Region> regions(function_.arena);
    for (auto first = markers_.begin(); first != markers_.end();) {
      const SlotId slot = first->slot;
      const auto past = std::find_if(first, markers_.end(), [&](const Marker& marker) { return marker.slot != slot; });
      Ranges ranges = rangesOf({std::exchange(first, past), past});
      if (budget_ == 0) return;
      if (ranges.empty()) continue;
      Slot& object = function_.slots[slot];
      const auto tried = std::span(regions).first(std::min(regions.size(), kMostRegionsTried));
      const auto region = std::ranges::find_if(tried, [&](const Region& candidate) {
        return function_.slots[candidate.home].rank == object.rank && candidate.size >= object.size &&
               candidate.offset % object.alignment == 0 && !overlap(candidate.busy, ranges);
      });
      if (region == tried.end()) {
        regions.push_back({slot, 0, object.size, std::move(ranges)});
      } else if (std::optional<Region> rest = occupy(*region, object, ranges)) {
        regions.push_back(std::move(*rest));
      }
    }
  }

 private:
  /// Until the frame is laid out, the object's offset counts from its home. Returns what it leaves of the region.
  std::optional<Region> occupy(Region& region, Slot& object, const Ranges& ranges) {
    object.home = region.home;
    object.offset = static_cast<i64>(region.offset);
    u32& alignment = function_.slots[region.home].alignment;
    alignment = std::max(alignment, object.alignment);
    std::optional<Region> rest;
    if (const u64 taken = alignUp(object.size, alignment); taken < region.size && region.busy.size() <= budget_) {
      budget_ -= region.busy.size();
      rest = {region.home, region.offset + taken, std::exchange(region.size, taken) - taken, region.busy};
    }
    for (const Range& range : ranges)
      region.busy.insert(std::ranges::upper_bound(region.busy, range.first, {}, &Range::first), range);
    return rest;
  }

  /// Follows every path from each start as far as the next marker. The ranges come out sorted and disjoint.
  Ranges rangesOf(std::span<const Marker> markers) {
    const SlotId slot = markers.front().slot;
    Ranges ranges(function_.arena);
    Scratch<std::pair<const Block*, u32>> pending(function_.arena);
    for (const Marker& marker : markers) {
      if (marker.starts) pending.emplace_back(marker.block, marker.position);
    }
    for (; !pending.empty() && budget_ > 0; --budget_) {
      const auto [block, first] = pending.back();
      pending.pop_back();
      const auto next = std::ranges::upper_bound(markers, first, {}, &Marker::position);
      const bool stops = next != markers.end() && next->block == block;
      ranges.push_back({first, stops ? next->position : blockStarts_[block->index + 1]});
      if (stops) continue;
      for (const Edge* edge : block->successors) {
        if (std::exchange(visitedFor_[edge->to->index], slot) != slot)
          pending.emplace_back(edge->to, blockStarts_[edge->to->index]);
      }
    }
    std::ranges::sort(ranges, {}, &Range::first);
    return ranges;
  }

  Function& function_;
  Scratch<Marker> markers_;
  Scratch<u32> blockStarts_;
  std::span<SlotId> visitedFor_;
  size_t budget_;
};

}  // namespace

void shareLocalSlots(Function& function) {
  if (std::ranges::count(function.slots, Slot::Kind::Local, &Slot::kind) == 0) return;
  Lifetimes lifetimes(function);
  if (!function.frame.returnsTwice) lifetimes.share();
}

}  // namespace cg
