#include <utility>

#include "legalize/legalize.h"
#include "target/rewriter.h"

namespace cg {
namespace {

constexpr size_t kFewestTableCases = 4;
constexpr size_t kLongestChain = 3;
constexpr size_t kMostBitTests = 3;

/// The values `low` to `high`, as unsigned numbers, go to one target.
struct Range {
  u64 low, high;
  u32 target;
  float weight;
};

/// Neighbouring ranges that are tested together.
struct Cluster {
  enum class Kind : u8 { Single, Table, Bits };

  Kind kind;
  std::span<Range> ranges;
  float weight = 0;

  u64 low() const { return ranges.front().low; }
  u64 high() const { return ranges.back().high; }
};

/// Builds branches from the end of one block onwards.
class BranchBuilder : public Rewriter {
 public:
  explicit BranchBuilder(Function& function) : Rewriter(Stage::Legalize) { start(function); }

 protected:
  /// Takes away the block's edges, and returns their targets. A target with phis is reached through a new block.
  std::span<Block*> takeTargets(Block& block) {
    const std::span<Block*> targets = function().arena.array<Block*>(block.successors.size());
    for (u32 i = 0; Edge* edge : block.successors) {
      if (edge->to->hasPhis()) function().splitEdge(edge);
      targets[i++] = edge->to;
      function().detach(edge);
    }
    block.successors.truncate(0);
    location_ = block.last->location;
    return targets;
  }

  /// Gives the block a new terminator for what is built to go before. `end` settles which it is.
  void open(Block* block) {
    if (block->last) erase(*block->last);
    block->append(function().create(Op::Unreachable, 0, 0));
    block->last->location = location_;
    moveTo(*block->last);
  }
  Block* end(Instr* terminator) {
    Block* block = insert(terminator).block;
    remove();
    return block;
  }

  void jump(Block* target) { function().connect(end(function().create(Op::Jump, 0, 0)), target, 1); }

  void branch(IntPredicate predicate, ValueId left, ValueId right, Block* taken, Block* otherwise, float probability) {
    const ValueId condition =
        build(Op::ICmp, kBool, {Operand::small(static_cast<i32>(predicate)), Operand::of(left), Operand::of(right)});
    Block* block = end(function().create(Op::Branch, {}, {Operand::of(condition)}));
    function().connect(block, taken, probability);
    function().connect(block, otherwise, 1 - probability);
  }

  /// Goes to `taken` if the test holds, and carries on in a new block if not.
  void leaveIf(IntPredicate predicate, ValueId left, ValueId right, Block* taken, float probability) {
    Block* next = function().newBlock();
    branch(predicate, left, right, taken, next, probability);
    open(next);
  }

 private:
  u32 location_ = 0;
};

float share(float part, float whole) { return whole > 0 ? std::min(part / whole, 1.0F) : 0.5F; }

class SwitchLowering : BranchBuilder {
 public:
  explicit SwitchLowering(Function& function)
      : BranchBuilder(function), ranges_(function.arena), clusters_(function.arena) {}

  void lower(Block& block) {
    Instr& instr = *block.last;
    function().resolveUses(instr);
    value_ = instr.input(0);
    const Type type = typeOf(value_);
    defaultWeight_ = block.successors[0]->probability;
    hasDefault_ = block.successor(0)->afterPhis()->op != Op::Unreachable;
    if (type.bits() <= 64) collectRanges(block);
    targets_ = takeTargets(block);
    open(&block);
    if (type.bits() > 64) {
      for (u32 i = 1; i < instr.useCount; i += 2)
        leaveIf(IntPredicate::Eq, value_, instr.input(i), targets_[instr.attribute(i + 1)], 0.5F);
      return jump(targets_[0]);
    }
    value_ = build(Op::ZExt, subtarget().widened(type.bits()), {Operand::of(value_)});
    formClusters();
    search(clusters_, 0, lowMask(type.bits()), defaultWeight_);
  }

 private:
  void collectRanges(const Block& block) {
    const Instr& instr = *block.last;
    const std::span<u32> cases = function().arena.array<u32>(block.successors.size());
    for (u32 i = 1; i < instr.useCount; i += 2) ++cases[instr.attribute(i + 1)];
    for (u32 i = 1; i < instr.useCount; i += 2) {
      const u32 target = instr.attribute(i + 1);
      const u64 key = zeroExtend(bits(instr.input(i)), typeOf(value_).bits());
      if (target != 0)
        ranges_.push_back(
            {key, key, target, block.successors[target]->probability / static_cast<float>(cases[target])});
    }
    std::ranges::sort(ranges_, {}, &Range::low);
    size_t kept = 0;
    for (const Range& range : ranges_) {
      Range* previous = kept > 0 ? &ranges_[kept - 1] : nullptr;
      if (previous && previous->target == range.target && previous->high + 1 == range.low) {
        previous->high = range.high;
        previous->weight += range.weight;
      } else {
        ranges_[kept++] = range;
      }
    }
    ranges_.resize(kept);
  }

  size_t tableLength(std::span<const Range> ranges) const {
    if (!target().jumpTables || !subtarget().jumpTables) return 0;
    const u64 entriesPerRange = subtarget().optimizeSize ? 3 : 10;
    constexpr u64 kSlack = 32;  // A table often starts sparsely.
    size_t longest = 0;
    for (size_t count = 1; count <= ranges.size(); ++count) {
      const u64 span = ranges[count - 1].high - ranges[0].low;
      if (span >= entriesPerRange * count + kSlack) break;
      if (span < entriesPerRange * count) longest = count;
    }
    return longest >= kFewestTableCases ? longest : 0;
  }

  /// How many ranges are worth testing by shifting one bit into a mask per target.
  size_t bitTestLength(std::span<const Range> ranges) const {
    std::array<u32, kMostBitTests> seen{};
    size_t targets = 0;
    size_t count = 0;
    for (; count < ranges.size() && ranges[count].high - ranges[0].low < subtarget().word.bits(); ++count) {
      if (std::ranges::count(seen, ranges[count].target) > 0) continue;
      if (targets == kMostBitTests) break;
      seen[targets++] = ranges[count].target;
    }
    return target().jumpTables && count >= 2 * targets + 1 ? count : 0;
  }

  void formClusters() {
    for (std::span<Range> rest = ranges_; !rest.empty();) {
      const size_t table = tableLength(rest);
      const size_t tests = bitTestLength(rest);
      const Cluster::Kind kind = table > tests ? Cluster::Kind::Table
                                 : tests > 0   ? Cluster::Kind::Bits
                                               : Cluster::Kind::Single;
      Cluster& cluster = clusters_.emplace_back(Cluster{kind, rest.first(std::max({table, tests, size_t{1}}))});
      for (const Range& range : cluster.ranges) cluster.weight += range.weight;
      rest = rest.subspan(cluster.ranges.size());
    }
  }

  ValueId constant(u64 key) const { return number(typeOf(value_), static_cast<i64>(key)); }
  ValueId distanceFrom(u64 low) {
    return low == 0 ? value_ : build(Op::Add, typeOf(value_), {Operand::of(value_), Operand::of(constant(-low))});
  }

  static float weightOf(std::span<const Cluster> clusters) {
    float weight = 0;
    for (const Cluster& cluster : clusters) weight += cluster.weight;
    return weight;
  }

  /// The value is known to lie from `low` to `high`. `missing` is the weight of matching nothing there.
  void search(std::span<Cluster> clusters, u64 low, u64 high, float missing) {
    const float total = weightOf(clusters);
    if (clusters.size() <= kLongestChain) return chain(clusters, low, high, total + missing);
    // Balance the weights, but keep a quarter on each side so that the depth stays logarithmic.
    size_t middle = clusters.size() / 4 + 1;
    float below = weightOf(clusters.first(middle));
    for (; middle < clusters.size() - clusters.size() / 4 - 1 && below + clusters[middle].weight / 2 < total / 2;
         ++middle)
      below += clusters[middle].weight;
    const u64 pivot = clusters[middle].low();
    Block* lower = function().newBlock();
    Block* upper = function().newBlock();
    branch(IntPredicate::Ult, value_, constant(pivot), lower, upper, share(below + missing / 2, total + missing));
    open(lower);
    search(clusters.first(middle), low, pivot - 1, missing / 2);
    open(upper);
    search(clusters.subspan(middle), pivot, high, missing / 2);
  }

  void chain(std::span<Cluster> clusters, u64 low, u64 high, float remaining) {
    std::ranges::sort(clusters, [](const Cluster& a, const Cluster& b) {
      return a.weight != b.weight ? a.weight > b.weight : a.low() < b.low();
    });
    for (const Cluster& cluster : clusters) {
      const bool isCertain =
          (!hasDefault_ && &cluster == &clusters.back()) || (cluster.low() <= low && high <= cluster.high());
      const float probability = share(cluster.weight, remaining);
      remaining -= cluster.weight;
      if (cluster.kind == Cluster::Kind::Single) {
        Block* destination = targets_[cluster.ranges[0].target];
        if (isCertain) return jump(destination);
        const u64 span = cluster.high() - cluster.low();
        leaveIf(span == 0 ? IntPredicate::Eq : IntPredicate::Ult, span == 0 ? value_ : distanceFrom(cluster.low()),
                constant(span == 0 ? cluster.low() : span + 1), destination, probability);
        continue;
      }
      // Starting from zero saves a subtraction, unless an earlier value belongs to another cluster.
      const bool isLowest =
          std::ranges::none_of(clusters, [&](const Cluster& other) { return other.low() < cluster.low(); });
      const bool fromZero = isLowest && (cluster.kind == Cluster::Kind::Bits ? cluster.high() < subtarget().word.bits()
                                                                             : cluster.low() <= 1);
      const u64 first = fromZero ? 0 : cluster.low();
      const ValueId distance = distanceFrom(first);
      Block* next = isCertain ? nullptr : function().newBlock();
      if (next) leaveIf(IntPredicate::Ugt, distance, constant(cluster.high() - first), next, 1 - probability);
      cluster.kind == Cluster::Kind::Table ? jumpThroughTable(cluster, distance, first)
                                           : testBits(cluster, distance, first);
      if (!next) return;
      open(next);
    }
    jump(targets_[0]);
  }

  void jumpThroughTable(const Cluster& cluster, ValueId distance, u64 first) {
    Instr* table = function().create(Op::TableJump, 0, cluster.high() - first + 2);
    table->use(0) = Operand::of(build(Op::ZExt, pointer(), {Operand::of(distance)}));
    std::ranges::fill(table->uses().subspan(1), Operand());
    Block* block = end(table);
    if (successorOf_.empty()) successorOf_ = function().arena.array<u32>(targets_.size());
    const auto enter = [&](u32 destination, u64 key, float weight) {
      u32& index = successorOf_[destination];
      if (index >= block->successors.size() || block->successor(index) != targets_[destination]) {
        index = block->successors.size();
        function().connect(block, targets_[destination], 0);
      }
      block->successors[index]->probability += share(weight, cluster.weight);
      table->use(1 + key - first) = Operand::small(static_cast<i32>(index));
    };
    u64 key = first;
    for (const Range& range : cluster.ranges) {
      for (; key < range.low; ++key) enter(0, key, 0);
      for (u64 i = 0; i <= range.high - range.low; ++i) enter(range.target, key++, i == 0 ? range.weight : 0);
    }
  }

  void testBits(const Cluster& cluster, ValueId distance, u64 first) {
    const Type word = subtarget().word;
    const ValueId bit = build(
        Op::Shl, word, {Operand::of(number(word, 1)), Operand::of(build(Op::ZExt, word, {Operand::of(distance)}))});
    for (const Range& leader : cluster.ranges) {
      if (&*std::ranges::find(cluster.ranges, leader.target, &Range::target) != &leader) continue;
      u64 mask = 0;
      for (const Range& range : cluster.ranges) {
        if (range.target == leader.target) mask |= lowMask(range.high - range.low + 1) << (range.low - first);
      }
      const ValueId hit = build(Op::And, word, {Operand::of(bit), Operand::of(number(word, static_cast<i64>(mask)))});
      leaveIf(IntPredicate::Ne, hit, number(word, 0), targets_[leader.target], 0.5F);
    }
    jump(targets_[0]);
  }

  ValueId value_;
  std::span<Block*> targets_;  ///< The default is first.
  std::span<u32> successorOf_;
  Scratch<Range> ranges_;
  Scratch<Cluster> clusters_;
  float defaultWeight_ = 0;
  bool hasDefault_ = true;
};

/// A label can lead to the moves of only one edge. So one jump gets the labels, and any other compares its address
/// with them. Front ends merge a function's indirect jumps into one.
class IndirectJumpLowering : BranchBuilder {
 public:
  using BranchBuilder::BranchBuilder;

  void compareWithLabels(Block& block) {
    const ValueId destination = function().resolve(block.last->input(0));
    Scratch<LabelId> labels(function().arena);
    for (const Edge* edge : block.successors) labels.push_back(edge->to->address);
    const std::span<Block*> targets = takeTargets(block);
    open(&block);
    for (size_t i = 0; i < targets.size(); ++i) {
      if (labels[i])
        leaveIf(IntPredicate::Eq, destination, function().address(labels[i], typeOf(destination)), targets[i], 0.5F);
    }
  }

  void giveLabelsToEdges(const Block& block) const {
    for (Edge* edge : block.successors) {
      Block* destination = edge->to;
      if (destination->predecessors.size() > 1 || destination->hasPhis())
        function().splitEdge(edge)->address = std::exchange(destination->address, {});
    }
  }
};

}  // namespace

void lowerSwitches(Function& function) {
  const Block* indirect = nullptr;
  for (size_t i = 0, count = function.blocks.size(); i < count; ++i) {
    Block& block = *function.blocks[i];
    if (block.last->op == Op::Switch) SwitchLowering(function).lower(block);
    if (block.last->op != Op::IndirectJump) continue;
    if (indirect || block.successors.empty()) {
      IndirectJumpLowering(function).compareWithLabels(block);
    } else {
      indirect = &block;
    }
  }
  if (indirect) IndirectJumpLowering(function).giveLabelsToEdges(*indirect);
}

}  // namespace cg
