// Joins blocks into chains along their most frequent edges (Pettis and Hansen), then writes the branches.
#include <utility>

#include "finish/expander.h"
#include "finish/finish.h"

namespace cg {
namespace {

/// A chain that runs less often than this, per call, goes after the others.
constexpr float kCold = 1.0F / 64;
/// A block that ends the function, or jumps to a computed address, is copied in place of a jump if it is this short.
constexpr u32 kLongestCopiedExit = 1;
constexpr u32 kLongestCopiedDispatch = 4;

Operand* branchTarget(Instr& instr) {
  const auto found = std::ranges::find(instr.uses(), Operand::Kind::Successor, &Operand::kind);
  return found == instr.uses().end() ? nullptr : &*found;
}

class BlockLayout final : Expander {
 public:
  explicit BlockLayout(Function& function)
      : Expander(function),
        blocks_(function.blocks),
        places_(function.arena.array<Place>(blocks_.size())),
        optimize_(function.subtarget->optimize) {}

  void run() {
    skipEmptyBlocks();
    formChains();
    Scratch<Block*> order = orderChains();
    for (size_t i = 0; i < order.size(); ++i) writeBranches(*order[i], i + 1 < order.size() ? order[i + 1] : nullptr);
    writeLabels(order);
    // Every jump to a block may have become a copy of it.
    std::erase_if(order, [&](const Block* block) {
      return place(block).isWorthCopying && !place(block).isFallenInto && block->first->op != Op::Label &&
             block->index != 0;
    });
    blocks_.assign(order.begin(), order.end());
    for (u32 i = 0; Block* block : blocks_) {
      block->index = i++;
      block->predecessors.truncate(0);
      block->successors.truncate(0);
    }
  }

 private:
  struct Place {
    Block* destination = nullptr;  ///< Where control really goes when it enters the block.
    Block* next = nullptr;
    Block* previous = nullptr;
    Block* otherEnd = nullptr;  ///< Of its chain, if it is at one end.
    LabelId label;
    bool isReached = false;
    bool isWorthCopying = false;
    bool isFallenInto = false;
  };

  Place& place(const Block* block) const { return places_[block->index]; }
  Block* destination(const Block& block, u32 successor) const { return place(block.successor(successor)).destination; }

  void skipEmptyBlocks() {
    Scratch<Block*> path(function().arena);
    for (Block* start : blocks_) {
      Block* block = start;
      for (; !place(block).destination; block = block->successor(0)) {
        place(block).destination = block;
        if (block->first->op != Op::Jump || block->index == 0) break;
        path.push_back(block);
      }
      for (const Block* skipped : path) place(skipped).destination = place(block).destination;
      path.clear();
    }
    path.push_back(blocks_[0]);
    for (place(blocks_[0]).isReached = true; !path.empty();) {
      const Block& block = *path.back();
      path.pop_back();
      for (u32 i = 0; i < block.successors.size(); ++i) {
        if (!std::exchange(place(destination(block, i)).isReached, true)) path.push_back(destination(block, i));
      }
    }
  }

  u32 fallingEdges(Block& block) const { return block.last->op == Op::Jump ? 1 : branchTarget(*block.last) ? 2 : 0; }

  void formChains() {
    struct Link {
      float weight;
      u32 order;
      Block *from, *to;
    };
    Scratch<Link> links(function().arena);
    links.reserve(2 * blocks_.size());
    for (Block* block : blocks_) {
      if (!place(block).isReached) continue;
      place(block).otherEnd = block;
      place(block).isWorthCopying = isWorthCopying(*block);
      const u32 count = fallingEdges(*block);
      for (u32 i = 0; i < count; ++i) {
        // A jump that falls through vanishes, where a conditional branch only gets cheaper.
        const float gain = count == 2 ? 1 : subtarget().optimizeSize || target().isVerified ? 16 : 1.25F;
        const float forwards = destination(*block, i)->index > block->index ? 1.01F : 1;
        links.push_back({block->successors[i]->frequency() * gain * forwards, static_cast<u32>(links.size()), block,
                         destination(*block, i)});
      }
    }
    // The bits of a positive float are in the order of its value.
    std::ranges::sort(links, {},
                      [](const Link& link) { return u64{~std::bit_cast<u32>(link.weight)} << 32 | link.order; });
    for (const auto& [weight, order, from, to] : links) {
      if (place(from).next || place(to).previous || to->index == 0 || place(from).otherEnd == to) continue;
      place(from).next = to;
      place(to).previous = from;
      Block* head = place(from).otherEnd;
      Block* tail = place(to).otherEnd;
      place(head).otherEnd = tail;
      place(tail).otherEnd = head;
    }
  }

  Scratch<Block*> orderChains() const {
    Scratch<Block*> order(function().arena);
    order.reserve(blocks_.size());
    for (const bool cold : {false, true}) {
      for (Block* head : blocks_) {
        if (!place(head).isReached || place(head).previous || (head->frequency < kCold) != cold) continue;
        for (Block* block = head; block; block = place(block).next) order.push_back(block);
      }
    }
    return order;
  }

  Reference labelOf(const Block* block) const {
    LabelId& label = place(block).label;
    if (!label) label = function().newLabel();
    return Reference::to(label);
  }

  bool isWorthCopying(Block& block) const {
    const bool isDispatch = !block.successors.empty() && block.successor(0)->address &&
                            (target().traits(block.last->op) & kJumps) && !branchTarget(*block.last);
    if (!optimize_ || block.last->op == Op::Jump ||
        (!block.successors.empty() && (!isDispatch || subtarget().optimizeSize)))
      return false;
    u32 length = 0;
    for (const Instr& instr : block) {
      if (isGeneric(instr.op) || instr.has(kGlued) ||
          ++length > (isDispatch ? kLongestCopiedDispatch : kLongestCopiedExit))
        return false;
    }
    return length > 0 && (target().traits(block.last->op) & kJumps) && !block.last->isPredicated();
  }

  /// Builds before the root.
  void goTo(const Block* to, const Block* following) {
    place(to).isFallenInto |= to == following;
    if (to == following) return;
    if (place(to).isWorthCopying) {
      for (const Instr& instr : *to) insert(function().clone(instr)).location = instr.location;
      return;
    }
    emit(Op::Goto, 0, {operand(labelOf(to))});
  }

  void writeConditionalBranch(Block& block, const Block* following) {
    Instr& branch = *block.last;
    Operand& label = *branchTarget(branch);
    const u32 edge = label.payload;
    Block* taken = destination(block, edge);
    Block* otherwise = destination(block, 1 - edge);
    block.append(function().create(Op::Jump, 0, 0));
    block.last->location = branch.location;
    const bool wantsInverse =
        taken == following || (otherwise != following && block.successors[edge]->probability < 0.5F);
    if (taken == otherwise) {
      erase(branch);
    } else {
      label = operand(labelOf(wantsInverse ? otherwise : taken));
      if (wantsInverse && apply(target().invert, branch)) {
        otherwise = taken;
      } else {
        label = operand(labelOf(taken));
      }
    }
    moveTo(*block.last);
    goTo(otherwise, following);
  }

  void writeTable(const Block& block, Instr& table) {
    const Reference anchor = reference(table.use(1));
    for (const Operand& entry : table.uses().subspan(2)) {
      const Reference distance = relativeTo(labelOf(destination(block, entry.payload)), anchor);
      insert(function().create(Op::Data, {}, {table.use(0), operand(modified(distance, anchor.modifier))})).flags |=
          kGlued;
    }
    table.previous->flags &= ~kGlued;
  }

  void writeAssemblyLabels(const Block& block, Instr& statement) {
    while (Operand* label = branchTarget(statement)) *label = operand(labelOf(destination(block, label->payload)));
  }

  void noteUnwindingCall(const Block& block) {
    const LabelId after = function().newLabel();
    insert(function().create(Op::Label, {}, {operand(Reference::to(after))}));
    function().exceptions.calls.push_back(
        {after, LabelId(labelOf(destination(block, 1)).index), block.successors[1]->landingPad - 1});
  }

  void writeBranches(Block& block, const Block* following) {
    Instr& last = *block.last;
    moveTo(last);
    if (last.op == Op::Jump) {
      if (last.previous && last.previous->op == Op::InlineAsm) writeAssemblyLabels(block, *last.previous);
      if (block.endsInCall()) noteUnwindingCall(block);
      goTo(destination(block, 0), following);
    } else if (last.op == Op::Table) {
      writeTable(block, last);
    } else if (branchTarget(last)) {
      writeConditionalBranch(block, following);
    } else if (last.op != Op::Unreachable) {
      return;
    }
    remove();
  }

  /// The address of a block that is gone can still be named, so it gets the entry's.
  void writeLabels(std::span<Block* const> order) {
    const std::span<bool> isPlaced = function().arena.array<bool>(function().labelCount);
    const auto put = [&](Block* block, LabelId label) {
      if (!label || std::exchange(isPlaced[label.index], true)) return;
      block->insert(block->first, function().create(Op::Label, {}, {operand(Reference::to(label))}));
    };
    for (Block* block : order) put(block, place(block).label);
    for (const Block* block : blocks_) {
      if (place(place(block).destination).isReached) put(place(block).destination, block->address);
    }
    for (u32 i = 0; i < function().addressLabelCount; ++i) put(order.front(), LabelId(i));
  }

  std::vector<Block*>& blocks_;
  std::span<Place> places_;
  bool optimize_;
};

}  // namespace

void layOutBlocks(Function& function) { BlockLayout(function).run(); }

}  // namespace cg
