// Accesses with one base gather in a group until something that may touch the same memory comes between. Then each run
// of neighbours becomes one access: a load where the first was, and a store where the last was.
#include "ir/dead_code.h"
#include "lanes/lanes.h"
#include "target/rewriter.h"

namespace cg {
namespace {

constexpr i64 kWordBytes = 4;
constexpr size_t kMostGroups = 16;
constexpr size_t kLargestGroup = 64;

class AccessMerger final : Rewriter {
 public:
  explicit AccessMerger(Function& function) : Rewriter(Stage::Select), groups_(function.arena) { start(function); }

  void visit(Block& block) {
    for (Instr& instr : block) {
      const Traits traits = target().traits(instr.op);
      if (!(traits & (kReads | kWrites | kEffect))) continue;
      moveTo(instr);
      const bool isPlain = (instr.op == Op::Load || instr.op == Op::Store) && !instr.has(kVolatile);
      if (!isPlain) {
        const bool onlyReads = !(traits & (kWrites | kEffect)) && !instr.has(kVolatile);
        closeIf([&](const Group& group) {
          return (group.stores || !onlyReads) &&
                 ((traits & kEffect) || mayShareMemory(target(), group.space, instr.access.addressSpace));
        });
        continue;
      }
      add(instr);
    }
    closeIf([](const Group&) { return true; });
  }

 private:
  struct Member {
    Instr* instr;
    i64 offset, bytes;
    u32 order;
  };
  struct Group {
    ValueId base;
    u8 space;
    bool stores, isPerLane;
    ArenaList<Member> members;
  };

  void add(Instr& instr) {
    function().resolveUses(instr);
    const bool stores = instr.op == Op::Store;
    const ValueId address = instr.input(stores ? 1 : 0);
    const ValueId base = variablePart(address);
    const Member member = {&instr, constantPart(address), typeOf(stores ? instr.input(0) : instr.result()).bytes(),
                           ++order_};
    const u8 space = instr.access.addressSpace;
    const bool perLane = stores || isPerLane(instr.result());
    const auto isOwn = [&](const Group& group) {
      return group.base == base && group.space == space && group.stores == stores && group.isPerLane == perLane;
    };
    // A later load of a group would move above this, whatever its offset.
    closeIf([&](const Group& group) {
      if (!mayShareMemory(target(), group.space, space) || (!group.stores && !stores))
        return group.members.size() == kLargestGroup;
      return group.base != base || !group.stores || group.members.size() == kLargestGroup ||
             std::ranges::any_of(group.members, [&](const Member& other) {
               return other.offset < member.offset + member.bytes && member.offset < other.offset + other.bytes;
             });
    });
    if (member.bytes % kWordBytes != 0) return;
    auto own = std::ranges::find_if(groups_, isOwn);
    if (own == groups_.end()) {
      if (groups_.size() == kMostGroups) closeIf([&](const Group& group) { return &group == groups_.data(); });
      own = groups_.insert(groups_.end(), {base, space, stores, perLane});
    }
    own->members.push(function().arena, member);
  }

  template <class Test>
  void closeIf(Test&& test) {
    for (Group& group : groups_) {
      if (!test(group)) continue;
      if (group.members.size() > 1) close(group);
      group.members.truncate(0);
    }
    std::erase_if(groups_, [](const Group& group) { return group.members.empty(); });
  }

  void close(const Group& group) {
    std::span<Member> rest(group.members.begin(), group.members.end());
    std::ranges::sort(rest, {}, [](const Member& member) { return std::pair(member.offset, member.order); });
    while (rest.size() > 1) {
      const u64 widths = ask(target().coalesce, *rest[0].instr, 0);
      size_t best = 1;
      for (size_t count = 2; count <= rest.size(); ++count) {
        const Member& last = rest[count - 1];
        const i64 words = (last.offset + last.bytes - rest[0].offset) / kWordBytes;
        if (last.offset != rest[count - 2].offset + rest[count - 2].bytes || words >= 64) break;
        if ((widths >> words) & 1) best = count;
      }
      if (best > 1) merge(group, rest.first(best));
      rest = rest.subspan(best);
    }
  }

  ValueId spreadAs(Spread spread, ValueId value) {
    function()[value].spread = spread;
    return value;
  }

  void merge(const Group& group, std::span<const Member> run) {
    const Instr& lowest = *run.front().instr;
    const auto [first, last] = std::ranges::minmax(run, {}, &Member::order);
    const Type type = Type::integer(8 * (run.back().offset + run.back().bytes - run.front().offset));
    moveTo(*(group.stores ? last : first).instr);
    ValueId address = lowest.input(group.stores ? 1 : 0);
    if (!group.stores && first.instr != &lowest && !function()[address].isConstant() && address != group.base) {
      address = spreadAs(function()[address].spread, build(Op::Add, typeOf(address), definition(address).uses()));
      definition(address).flags = definition(lowest.input(0)).flags;
    }
    Spread spread = Spread::Scalar;
    for (const Member& member : run)
      spread = std::max(spread, function()[group.stores ? member.instr->input(0) : member.instr->result()].spread);
    useAccess(lowest.access, lowest.flags);

    if (group.stores) {
      Scratch<Operand> pieces(function().arena);
      for (const Member& member : run) pieces.push_back(member.instr->use(0));
      perform(Op::Store, {Operand::of(spreadAs(spread, build(Op::Concat, type, pieces))), Operand::of(address)});
    } else {
      const Operand whole = Operand::of(spreadAs(spread, build(Op::Load, type, {Operand::of(address)})));
      for (const Member& member : run) {
        const ValueId result = member.instr->result();
        const Operand start = operand((member.offset - run.front().offset) / kWordBytes);
        function().replace(result, spreadAs(spread, build(Op::Slice, typeOf(result), {whole, start})));
      }
    }
    for (const Member& member : run) discard(*member.instr);
  }

  Scratch<Group> groups_;
  u32 order_ = 0;
};

}  // namespace

void mergeAccesses(Function& function) {
  AccessMerger merger(function);
  const u32 valueCount = function.values.size();
  for (Block* block : function.blocks) merger.visit(*block);
  if (function.values.size() != valueCount) removeDeadCode(function);
}

}  // namespace cg
