// Spreads rise along uses, from the operations that the `classify` rules name. A branch that turns out divergent makes
// more phis and loop results so, as the wave's plan says. Each value rises at most twice.
#include "ir/dead_code.h"
#include "lanes/lanes.h"
#include "lanes/wave_plan.h"
#include "target/classify.h"

namespace cg {
namespace {

class Uniformity final : Rewriter {
 public:
  explicit Uniformity(Function& function)
      : Rewriter(Stage::Legalize),
        plan_(function),
        kinds_(function.arena.array<Classification>(function.values.size())),
        firstUser_(function.arena.array<u32>(function.values.size())),
        users_(1, User(), function.arena),
        pending_(function.arena),
        leavingLoops_(function.arena) {
    start(function);
    users_.reserve(size_t{2} * function.values.size());
  }

  void run() {
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) survey(instr);
    }
    for (propagate(); std::exchange(branchesChanged_, false); propagate()) followControl();
    for (Block* block : function().blocks) {
      for (Instr& phi : block->phis()) widenIfMask(phi);
    }
    if (function().values.size() != kinds_.size()) removeDeadCode(function());
  }

 private:
  struct User {
    Instr* instr = nullptr;
    u32 next = 0;
  };
  struct LoopUse {
    Instr* instr;
    u32 index;
    Block* place;  ///< For a phi, the predecessor.
    bool isLate = false;
  };

  void raise(ValueId value, Spread spread) {
    if (function()[value].spread >= spread) return;
    function()[value].spread = spread;
    pending_.push_back(value);
  }

  void absorb(const Instr& user, Spread operand) {
    branchesChanged_ |= user.op == Op::Branch && operand == Spread::Divergent;
    for (const Operand& def : user.defs()) raise(def.value(), spreadOf(user, kinds_[def.payload], operand));
  }

  void survey(Instr& instr) {
    const bool hasOwnRegisters = instr.op == Op::Entry || instr.op == Op::Call || instr.op == Op::InlineAsm;
    const Classification kind =
        hasOwnRegisters || instr.defCount == 0 ? Classification::Uniform : classify(*this, instr);
    for (const Operand& def : instr.defs()) {
      const bool isVector =
          hasOwnRegisters && (def.reg ? target().isPerLane(def.reg)
                                      : Target::isPerLane(target().classes[function()[def.value()].registerClass]));
      kinds_[def.payload] = isVector ? Classification::Divergent : kind;
    }
    absorb(instr, Spread::Scalar);
    for (u32 i = 0; i < instr.useCount; ++i) {
      if (!instr.use(i).isValue() || function()[instr.input(i)].isConstant()) continue;
      users_.push_back({&instr, std::exchange(firstUser_[instr.use(i).payload], users_.size())});
      Block* place = instr.op == Op::Phi ? instr.block->predecessors[i]->from : instr.block;
      const Loop* home = definition(instr.input(i)).block->loop;
      if (home && !home->contains(place->loop)) leavingLoops_.push_back({&instr, i, place});
    }
  }

  void propagate() {
    while (!pending_.empty()) {
      const ValueId value = pending_.back();
      pending_.pop_back();
      for (u32 at = firstUser_[value.index]; at != 0; at = users_[at].next)
        absorb(*users_[at].instr, function()[value].spread);
    }
  }

  /// A use after a loop sees what each lane had in its own last round.
  void followControl() {
    plan_.update();
    for (const WavePlan::Stop& stop : plan_.stops()) {
      if (!stop.joinsDivergently) continue;
      for (const Instr& phi : stop.block->phis()) raise(phi.result(), Spread::Divergent);
    }
    for (LoopUse& use : leavingLoops_) {
      const ValueId value = use.instr->input(use.index);
      if (use.isLate || !plan_.leavesDivergentLoop(definition(value).block, use.place)) continue;
      use.isLate = true;
      absorb(*use.instr, Spread::Divergent);
      typeOf(value) == kBool ? keepMaskPerLane(*use.instr, use.index, *use.place) : raise(value, Spread::Vector);
    }
  }

  ValueId spreadValue(Op op, Type type, Operands uses, Spread spread) {
    const ValueId value = build(op, type, uses);
    function()[value].spread = spread;
    return value;
  }
  ValueId asWord(ValueId condition, Spread spread) {
    const Type word = subtarget().widened(1);
    if (function()[condition].isConstant()) return number(word, bits(condition) & 1);
    return spreadValue(Op::Select, word,
                       {Operand::of(condition), Operand::of(number(word, 1)), Operand::of(number(word, 0))}, spread);
  }
  ValueId asMask(ValueId word, Spread spread) {
    return spreadValue(
        Op::ICmp, kBool,
        {operand(static_cast<i64>(IntPredicate::Ne)), Operand::of(word), Operand::of(number(typeOf(word), 0))}, spread);
  }

  /// A mask is written for all lanes at once, so lanes that arrive at different times keep their bits in a vector.
  void widenIfMask(Instr& phi) {
    if (phi.op != Op::Phi || typeOf(phi.result()) != kBool || !isPerLane(phi.result())) return;
    const ValueId mask = phi.result();
    const Spread spread = function()[mask].spread;
    for (const Edge* edge : phi.block->predecessors) {
      moveTo(*edge->from->last);
      phi.use(edge->index) = Operand::of(asWord(function().resolve(phi.input(edge->index)), spread));
    }
    function().define(phi, 0, function().newValue(subtarget().widened(1)));
    function()[phi.result()].spread = spread;
    moveTo(*phi.block->afterPhis());
    function().replace(mask, asMask(phi.result(), spread));
  }

  void keepMaskPerLane(Instr& user, u32 index, Block& place) {
    const ValueId mask = user.input(index);
    Instr& source = definition(mask);
    moveTo(source.op == Op::Phi ? *source.block->afterPhis() : *source.next);
    const ValueId word = asWord(mask, Spread::Divergent);
    moveTo(user.op == Op::Phi ? *place.last : user);
    user.use(index) = Operand::of(asMask(word, Spread::Divergent));
  }

  WavePlan plan_;
  std::span<Classification> kinds_;
  std::span<u32> firstUser_;
  Scratch<User> users_;
  Scratch<ValueId> pending_;
  Scratch<LoopUse> leavingLoops_;
  bool branchesChanged_ = false;
};

}  // namespace

void findUniformValues(Function& function) { Uniformity(function).run(); }

}  // namespace cg
