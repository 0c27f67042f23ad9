// Selection goes backwards, so each operation is reached after all of its users have chosen whether to fold it.
// If they all have, it has no uses left and is dropped.
#include "select/select.h"

#include "ir/dead_code.h"
#include "support/error.h"
#include "target/classify.h"
#include "target/rewriter.h"

namespace cg {
namespace {

bool outlastsSelection(Op op) {
  switch (op) {
    case Op::Entry:
    case Op::Phi:
    case Op::Jump:
    case Op::Unreachable:
    case Op::InlineAsm:
    case Op::AsmGoto:
    case Op::ReadRegister:
    case Op::WriteRegister: return true;
    default: return false;
  }
}

/// With lanes, what only names the registers of a tuple goes when tuples do. The rest waits for later passes.
bool outlastsSelectionWithLanes(const Function& function, const Instr& instr) {
  switch (instr.op) {
    case Op::Pair:
    case Op::Low:
    case Op::High:
    case Op::Concat:
    case Op::Slice:
    case Op::Bitcast:
    case Op::Wait:
    case Op::Copy:
    case Op::Spill:
    case Op::Reload: return true;
    case Op::Branch: return function[function.resolve(instr.input(0))].spread == Spread::Divergent;
    default: return false;
  }
}

class Selector final : public Rewriter {
 public:
  explicit Selector(Function& function) : Rewriter(Stage::Select) { start(function); }

  void visit(Block& block) {
    // A rule may build generic operations too, so the walk goes on from the last thing that it built.
    Instr* done = nullptr;
    while (Instr* instr = done ? done->previous : block.last) {
      const Traits traits = target().traits(instr->op);
      // Assembly that comes before `unreachable` has ended the function in its own way.
      const bool endsWithRule =
          instr->op == Op::Unreachable && !(instr->previous && instr->previous->op == Op::InlineAsm);
      if (endsWithRule && apply(target().select, *instr)) continue;
      if ((traits & kMachine) || outlastsSelection(instr->op)) {
        done = instr;
      } else if (!hasEffects(*instr, traits) && std::ranges::all_of(instr->defs(), [&](const Operand& def) {
                   return def.isValue() && function()[def.value()].uses == 0;
                 })) {
        discard(*instr);
      } else if (target().hasLanes && outlastsSelectionWithLanes(function(), *instr)) {
        done = instr;
      } else {
        prepare(*instr);
        if (!selectsVector(*instr) && !apply(target().select, *instr)) {
          if (std::ranges::count(target().lanes.inputs, instr->op, &Input::op) == 0) reject(*instr);
          done = instr;
          continue;
        }
        if (target().hasLanes && instr->defCount == 1 && !(traits & kCall)) keepSpread(instr->result(), *done);
        if (traits & (kCall | kTerminator)) keepOperandList(*instr, done ? *done->previous : *block.last);
      }
    }
  }

 private:
  bool selectsVector(Instr& instr) {
    return function().keepsVectors && involvesVectors(function(), instr) && apply(target().selectVector, instr);
  }

  /// What a rule builds is classified as the rest was.
  void built(Instr& instr) override {
    if (!target().hasLanes || instr.defCount == 0) return;
    prepare(instr);
    moveTo(instr);
    if (instr.op == Op::Low || instr.op == Op::High) {
      const ValueId whole = instr.input(0);
      const u32 half = instr.op == Op::High ? 1 : 0;
      const Type type = typeOf(instr.result());
      if (kindOf(whole) == Value::Kind::Number) return void(replace(number(type, bits(whole) >> half * type.bits())));
      if (opOf(whole) == Op::Pair && folds(whole))
        return void(replace(function().resolve(definition(whole).input(half))));
    }
    Spread widest = Spread::Scalar;
    for (const Operand& use : instr.uses()) {
      if (use.isValue()) widest = std::max(widest, function()[use.value()].spread);
    }
    const Spread spread = spreadOf(instr, classify(*this, instr), widest);
    for (const Operand& def : instr.defs()) function()[def.value()].spread = spread;
  }

  /// The users of a value have been selected for the bank that it was to be in.
  void keepSpread(ValueId original, Instr& following) {
    const ValueId made = function().resolve(original);
    if (!function()[original].isPerLane() || function()[made].isConstant()) return;
    if (typeOf(original) == kBool && !isGeneric(opOf(made))) {
      function()[made].type = kBool;
      function()[made].spread = function()[original].spread;
    } else if (!isPerLane(made)) {
      moveTo(following);
      const ValueId copy = build(Op::Broadcast, typeOf(made), {Operand::of(made)});
      function().replace(original, copy);
    }
  }

  /// Rules do not see the registers of a call or a return, or the entries of a table. The last instruction that the
  /// rule selected takes them over, after its own operands.
  void keepOperandList(const Instr& original, Instr& selected) {
    const std::string_view signature = genericInfo(original.op).signature;
    if (!signature.ends_with('*')) return;
    const std::span<const Operand> list = original.uses().subspan(signature.size() - signature.find(':') - 2);
    Instr* whole =
        function().create(selected.op, selected.defCount + original.defCount, selected.useCount + list.size());
    whole->predicate = selected.predicate;
    whole->flags = original.flags;
    std::ranges::copy(original.defs(), std::ranges::copy(selected.defs(), whole->defs().begin()).out);
    std::ranges::copy(list, std::ranges::copy(selected.uses(), whole->uses().begin()).out);
    for (const Operand& def : whole->defs()) {
      function()[def.value()].definition = whole;
      function()[def.value()].op = whole->op;
    }
    if (original.op == Op::TailCall) {
      for (Operand& use : whole->uses().first(selected.useCount)) {
        if (use.isValue()) use.reg = original.use(0).reg;
      }
    }
    moveTo(selected);
    insert(whole);
    remove();
  }

  [[noreturn]] void reject(const Instr& instr) const {
    std::string types;
    for (const Operand& operand : instr.operands()) {
      if (operand.isValue()) types += (types.empty() ? " on " : ", ") + typeOf(operand.value()).name();
    }
    fail("'{}'{} is not supported for {}", target().nameOf(instr.op), types, target().name);
  }
};

}  // namespace

void selectInstructions(Function& function) {
  function.isSelected = true;
  Selector selector(function);
  for (size_t i = function.blocks.size(); i-- > 0;) selector.visit(*function.blocks[i]);
}

}  // namespace cg
