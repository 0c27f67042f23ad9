// A wave hides the latency of its loads by starting them early, and the hardware hides it by running more waves if each
// takes fewer registers. So each block is first put in an order that needs few vector registers. The most that any
// block then needs, and a little more, is there to be spent everywhere on moving loads up.
#include "lanes/lanes.h"
#include "lanes/pressure.h"
#include "target/rewriter.h"

namespace cg {
namespace {

/// No other order is tried for a block that needs no more vector registers than this.
constexpr i32 kHarmlessPressure = 8;
constexpr i32 kAnyGrowth = UnitSet::kCapacity;
/// A load moves up past at most so many instructions, and takes at most so many with it.
constexpr u32 kFarthestMove = 160;
constexpr u32 kLongestChain = 12;

class Scheduler final : Rewriter {
 public:
  explicit Scheduler(Function& function)
      : Rewriter(Stage::Allocated),
        meter_(function),
        bundleOf_(function.arena.array<Bundle*>(function.values.size())),
        neededBy_(function.arena.array<const Bundle*>(function.values.size())),
        orders_(function.arena.array<Order>(function.blocks.size())),
        ready_(function.arena),
        urgent_(function.arena),
        trial_(function.arena),
        best_(function.arena) {
    start(function);
  }

  void run() {
    i32 peak = 0;
    for (Block* block : function().blocks) {
      orders_[block->index] = bundle(*block);
      peak = std::max(peak, lowerPressure(*block, orders_[block->index]));
    }
    function().lanes.vectorPressure = peak;
    limits_ = {static_cast<i32>(target().lanes.scalarBudget(*this)) * 3 / 4,
               std::max<i32>(peak, target().lanes.vectorGoal(*this))};
    for (Block* block : function().blocks) {
      const Order order = orders_[block->index];
      for (u32 i = 0; i < order.size(); ++i) {
        if (order[i]->isLoad()) hoist(order, i);
      }
      relink(*block, order);
    }
  }

 private:
  using Order = std::span<Bundle*>;

  /// State lives only within a rule, so an instruction that reads it stays with everything since it was written.
  Order bundle(Block& block) {
    trial_.clear();
    Bundle* open = nullptr;
    for (Instr* instr = block.last; instr && instr->op != Op::Phi; instr = instr->previous) {
      const Traits traits = target().traits(instr->op);
      Bundle* own = open ? open : trial_.emplace_back(function().arena.make<Bundle>());
      own->first = instr;
      if (!own->last) own->last = instr;
      own->traits |= traits & (kReads | kWrites | kEffect);
      if (isGeneric(instr->op) || (traits & (kCall | kJumps)) || instr->has(kVolatile)) own->traits |= kEffect;
      for (const Operand& def : instr->defs()) {
        if (def.isValue()) bundleOf_[def.payload] = own;
        if (def.kind == Operand::Kind::Register) own->traits |= kEffect;
      }
      if (traits & (kReadsState | kWritesState)) open = traits & kReadsState ? own : nullptr;
    }
    const Order order = function().arena.copy<Bundle*>(trial_);
    std::ranges::reverse(order);
    for (u32 position = 0; Bundle* own : order) own->position = position++;
    return order;
  }

  void relink(Block& block, Order order) {
    Instr* previous = block.first->op == Op::Phi ? block.afterPhis()->previous : nullptr;
    for (const Bundle* own : order) {
      (previous ? previous->next : block.first) = own->first;
      own->first->previous = previous;
      previous = own->last;
    }
  }

  // Fewer registers

  /// Leaves each bundle with the pressure before it, and returns the highest.
  i32 lowerPressure(const Block& block, Order order) {
    i32 lowest = meter_.measure(block, order);
    if (lowest <= kHarmlessPressure || order.size() < 4) return lowest;
    best_.assign(order.begin(), order.end());
    for (const i32 tolerance : {0, kAnyGrowth}) {
      orderFromTheEnd(block, order, tolerance);
      if (const i32 peak = meter_.measure(block, trial_); peak < lowest) {
        lowest = peak;
        best_.swap(trial_);
      }
    }
    std::ranges::copy(best_, order.begin());
    return meter_.measure(block, order);
  }

  /// Accesses keep their places among the stores and effects.
  template <class Visit>
  void forEachPredecessor(const Block& block, Order order, const Bundle& own, Visit&& visit) const {
    own.forEachUse([&](ValueId value) {
      Bundle* source = bundleOf_[value.index];
      if (source && source != &own && source->first->block == &block) visit(*source);
    });
    if (own.follows) visit(*own.follows);
    if (!own.isOrdering()) return;
    for (u32 i = own.follows ? own.follows->position + 1 : 0; i < own.position; ++i) {
      if (order[i]->traits & kReads) visit(*order[i]);
    }
  }

  /// List scheduling, backwards. A bundle goes right before its first user if that raises the pressure by at most
  /// `tolerance`; the rest stay in order.
  void orderFromTheEnd(const Block& block, Order order, i32 tolerance) {
    Bundle* ordering = nullptr;
    for (Bundle* own : order) {
      own->follows = own->traits != kPure ? ordering : nullptr;
      if (own->isOrdering()) ordering = own;
      forEachPredecessor(block, order, *own, [](Bundle& source) { ++source.waitsFor; });
    }
    trial_.clear();
    ready_.clear();
    for (Bundle* own : order) {
      if (own->waitsFor == 0) ready_.push_back(own);
    }
    std::ranges::make_heap(ready_, {}, &Bundle::position);
    meter_.startFromEnd(block);
    while (!ready_.empty() || !urgent_.empty()) {
      if (urgent_.empty()) std::ranges::pop_heap(ready_, {}, &Bundle::position);
      Scratch<Bundle*>& from = urgent_.empty() ? ready_ : urgent_;
      Bundle* own = trial_.emplace_back(from.back());
      from.pop_back();
      meter_.stepBack(*own);
      forEachPredecessor(block, order, *own, [&](Bundle& source) {
        if (--source.waitsFor > 0) return;
        if (!source.isOrdering() && meter_.growthBefore(source) <= tolerance) return urgent_.push_back(&source);
        ready_.push_back(&source);
        std::ranges::push_heap(ready_, {}, &Bundle::position);
      });
    }
    std::ranges::reverse(trial_);
  }

  // Earlier loads

  bool mayPass(const Bundle& load, const Bundle& other) const {
    if (other.traits & kEffect) return false;
    // Results arrive in order, so nothing is gained by passing a load, unless that one has to wait for another.
    if (other.isLoad()) return other.isHeldUp || latencyOf(other) != latencyOf(load);
    if (!(other.traits & kWrites) || load.last->has(kInvariant)) return true;
    // A load for the whole wave was chosen because no store before it can change what it reads.
    return !meter_.hasVectorResult(load) ||
           !mayShareMemory(target(), load.last->access.addressSpace, other.last->access.addressSpace);
  }
  u32 latencyOf(const Bundle& load) const { return target().info(load.last->op).latency; }

  /// Moves a load up, with the instructions that work out its address.
  void hoist(Order order, u32 at) {
    Bundle& load = *order[at];
    Pressure extra = meter_.resultsOf(load);
    const auto take = [&](Bundle& own) {
      own.forEachUse([&](ValueId value) { neededBy_[value.index] = &load; });
      urgent_.push_back(&own);
    };
    urgent_.clear();
    take(load);
    u32 place = at;
    size_t taken = 1;
    for (u32 i = at, top = at - std::min(at, kFarthestMove); i-- > top;) {
      Bundle& other = *order[i];
      bool isNeeded = false;
      other.forEachResult([&](ValueId value) { isNeeded |= neededBy_[value.index] == &load; });
      if (isNeeded) {
        load.isHeldUp = other.isLoad();
        if (other.traits != kPure || urgent_.size() == kLongestChain) break;
        take(other);
        other.forEachResult([&](ValueId value) { extra[meter_.bankOf(value)] += function()[value].uses > 1; });
        continue;
      }
      if (!mayPass(load, other) || other.before[0] + extra[0] > limits_[0] || other.before[1] + extra[1] > limits_[1])
        break;
      place = i;
      taken = urgent_.size();
    }
    urgent_.resize(taken);
    const Pressure start = order[place]->before;
    u32 to = at + 1;
    for (u32 i = at + 1, next = 0; i-- > place;) {
      if (next < taken && order[i] == urgent_[next]) {
        ++next;
        continue;
      }
      order[--to] = order[i];
      for (const u32 bank : {0, 1}) order[to]->before[bank] += extra[bank];
    }
    for (Bundle* own : urgent_) (order[--to] = own)->before = start;
    urgent_.clear();
  }

  PressureMeter meter_;
  std::span<Bundle*> bundleOf_;        ///< By value.
  std::span<const Bundle*> neededBy_;  ///< By value: the load that is moving, if it or its chain uses the value.
  std::span<Order> orders_;            ///< By block.
  Scratch<Bundle*> ready_, urgent_, trial_, best_;
  Pressure limits_{};
};

}  // namespace

void scheduleBlocks(Function& function) { Scheduler(function).run(); }

}  // namespace cg
