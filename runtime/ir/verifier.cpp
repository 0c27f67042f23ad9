#include "ir/verifier.h"

#include "ir/control_flow.h"
#include "ir/printer.h"
#include "support/error.h"
#include "target/subtarget.h"

namespace cg {
namespace {

[[noreturn]] void reject(const Function& function, const Instr& instr, std::string_view problem) {
  fail("invalid IR: {}, in `{}`", problem, print(function, instr));
}

bool isPlacedLate(Op op) { return op == Op::Constant || op == Op::SlotAddress; }

class Verifier {
 public:
  Verifier(const Function& function, IrForm form) : function_(function), form_(form) {}

  void checkStructure() const {
    if (function_.blocks.empty()) fail("invalid IR: the function has no blocks");
    for (u32 i = 0; i < function_.blocks.size(); ++i) {
      const Block& block = *function_.blocks[i];
      expect(block.index == i, block, "its index is not its place");
      checkEdges(block);
      checkLinks(block);
      if (form_ == IrForm::Ssa) checkTerminator(block);
    }
    expect(form_ == IrForm::Allocated || function_.blocks[0]->predecessors.empty(), *function_.blocks[0],
           "the entry has a predecessor");
  }

  void checkValues() const {
    for (const Block* block : function_.blocks) {
      for (const Instr& instr : *block) {
        checkDefinitions(instr);
        if (isGeneric(instr.op)) checkTypes(instr);
      }
    }
  }

 private:
  static void expect(bool holds, const Block& block, std::string_view problem) {
    if (!holds) fail("invalid IR: block b{}: {}", block.index, problem);
  }
  void expect(bool holds, const Instr& instr, std::string_view problem) const {
    if (!holds) reject(function_, instr, problem);
  }

  bool isTerminator(Op op) const {
    if (isGeneric(op)) return genericInfo(op).traits & kTerminator;
    return function_.subtarget && function_.subtarget->target.traits(op) & kJumps;
  }
  bool holds(const Block* block) const {
    return block->index < function_.blocks.size() && function_.blocks[block->index] == block;
  }
  /// Null for an operand that is not a value.
  Type typeOf(const Operand& operand) const {
    return operand.isValue() ? function_.typeOf(function_.resolve(operand.value())) : Type();
  }

  void checkEdges(const Block& block) const {
    std::vector<const Block*> targets;
    for (const Edge* edge : block.successors) {
      expect(edge->from == &block && holds(edge->to), block, "a successor edge has a wrong end");
      expect(edge->index < edge->to->predecessors.size() && edge->to->predecessors[edge->index] == edge, block,
             "an edge is not at its index among its target's predecessors");
      targets.push_back(edge->to);
    }
    std::ranges::sort(targets);
    expect(form_ == IrForm::Allocated || std::ranges::adjacent_find(targets) == targets.end(), block,
           "two edges lead to one block");
    for (u32 i = 0; i < block.predecessors.size(); ++i) {
      const Edge* edge = block.predecessors[i];
      expect(edge->to == &block && edge->index == i && holds(edge->from), block, "a predecessor edge is wrong");
      expect(std::ranges::find(edge->from->successors, edge) != edge->from->successors.end(), block,
             "a predecessor does not list the edge");
    }
  }

  void checkLinks(const Block& block) const {
    const Instr* previous = nullptr;
    for (const Instr& instr : block) {
      expect(instr.op != Op::None, block, "an instruction has no operation");
      checkOperandRanges(block, instr);
      expect(instr.block == &block && instr.previous == previous, instr, "its links are broken");
      if (instr.op == Op::Phi) {
        expect(!previous || previous->op == Op::Phi, instr, "a phi follows another instruction");
        expect(instr.useCount == block.predecessors.size(), instr, "a phi needs one operand per predecessor");
      }
      previous = &instr;
    }
    expect(block.last == previous, block, "`last` is not its last instruction");
  }

  /// An instruction that fails these cannot be printed.
  void checkOperandRanges(const Block& block, const Instr& instr) const {
    for (const Operand& operand : instr.operands()) {
      expect(!operand.isValue() || operand.payload < function_.values.size(), block, "an operand names no value");
      expect(!operand.isReference() || operand.payload < function_.references.size(), block,
             "an operand names no reference");
      expect(operand.kind != Operand::Kind::Successor || operand.payload < block.successors.size(), block,
             "an operand names no successor");
    }
  }

  void checkTerminator(const Block& block) const {
    expect(block.last && (isTerminator(block.last->op) || block.endsInCall()), block,
           "it does not end in a terminator");
    for (const Instr& instr : block) {
      expect(!instr.next || !isTerminator(instr.op), instr, "a terminator is not last in its block");
    }
    const Instr& last = *block.last;
    const u32 count = block.successors.size();
    switch (last.op) {
      case Op::Jump: return expect(count == 1, last, "it needs one successor");
      case Op::Call:
      case Op::Branch: return expect(count == 2, last, "it needs two successors");
      case Op::Return:
      case Op::TailCall:
      case Op::Unreachable: return expect(count == 0, last, "it has a successor");
      case Op::Switch:
        expect(count > 0 && last.useCount % 2 == 1, last, "it needs a default, and a successor per case");
        for (u32 i = 1; i < last.useCount; i += 2) {
          expect(typeOf(last.use(i)) == typeOf(last.use(0)), last, "a case has the wrong type");
          expect(last.use(i + 1).payload < count, last, "a case names no successor");
        }
        return;
      default: return;
    }
  }

  void checkDefinitions(const Instr& instr) const {
    for (const Operand& def : instr.defs()) {
      if (!def.isValue()) continue;
      const Value& value = function_[def.value()];
      expect(!value.isConstant() && value.definition == &instr && value.op == instr.op, instr,
             "a result does not point back at its definition");
    }
    for (const Operand& use : instr.uses()) {
      if (!use.isValue() || function_[function_.resolve(use.value())].kind != Value::Kind::Undefined) continue;
      expect(instr.op == Op::Phi, instr, "only a phi may use undef");
    }
  }

  /// Matches the operands against the letters of the signature in operations.def.
  void checkTypes(const Instr& instr) const {
    // Selection lets values of different types stand for each other, if they have the same registers.
    if (function_.isSelected && (instr.op == Op::Phi || instr.op == Op::Pair)) return;
    const std::string_view signature = genericInfo(instr.op).signature;
    const size_t colon = signature.find(':');
    Bindings bindings;
    matchOperands(instr, instr.uses(), signature.substr(colon + 1), bindings);
    matchOperands(instr, instr.defs(), signature.substr(0, colon), bindings);
    checkRelations(instr, bindings.main, bindings.second);
  }

  struct Bindings {
    Type main, second;
  };

  void matchOperands(const Instr& instr, std::span<const Operand> operands, std::string_view letters,
                     Bindings& bindings) const {
    const bool open = letters.ends_with('*');
    if (open) letters.remove_suffix(1);
    expect(open ? operands.size() >= letters.size() : operands.size() == letters.size(), instr,
           "the number of operands is wrong");
    for (size_t i = 0; i < letters.size(); ++i) {
      if (letters[i] == '#') expect(operands[i].isImmediate(), instr, "an attribute is not an immediate");
      // Lowering puts registers and references where values were, and those have no type.
      if (const Type type = typeOf(operands[i])) {
        expect(matches(letters[i], type, bindings), instr, "an operand has the wrong type");
      }
    }
  }

  static bool matches(char letter, Type type, Bindings& bindings) {
    const auto bind = [&](Type& bound) { return (bound ? bound : bound = type) == type; };
    switch (letter) {
      case 'T': return bind(bindings.main);
      case 'U': return bind(bindings.second);
      case 'B': return type.element() == kBool;
      case 'P': return type.isInteger();
      case 'H': return type.totalBits() * 2 == bindings.main.totalBits();
      default: return true;
    }
  }

  /// What the letters cannot say.
  void checkRelations(const Instr& instr, Type main, Type second) const {
    const auto allUsesAre = [&](Type type) {
      return std::ranges::all_of(instr.uses(),
                                 [&](const Operand& use) { return !use.isValue() || typeOf(use) == type; });
    };
    const bool sameLanes = main.lanes() == second.lanes();
    bool holds = true;
    switch (instr.op) {
      case Op::Phi: holds = allUsesAre(main); break;
      case Op::Vector: holds = instr.useCount == main.lanes() && allUsesAre(main.element()); break;
      case Op::ZExt:
      case Op::SExt:
      case Op::AnyExt:
      case Op::FPExt: holds = sameLanes && main.bits() > second.bits(); break;
      case Op::Trunc:
      case Op::FPTrunc: holds = sameLanes && main.bits() < second.bits(); break;
      case Op::Bitcast: holds = main.totalBits() == second.totalBits(); break;
      case Op::Pair: holds = main.totalBits() == 2 * second.totalBits(); break;
      case Op::Extract: holds = main == second.element(); break;
      case Op::Insert: holds = main.element() == second; break;
      case Op::Shuffle: holds = main.element() == second.element() && instr.useCount == 2 + main.lanes(); break;
      default: break;
    }
    expect(holds, instr, "the types of its operands do not fit together");
  }

  const Function& function_;
  IrForm form_;
};

}  // namespace

void verify(Function& function, IrForm form) {
  const Verifier verifier(function, form);
  verifier.checkStructure();
  if (form == IrForm::Allocated) return;
  analyseControlFlow(function);
  verifier.checkValues();
  DominanceChecker().check(function);
}

// Reverse postorder visits a block after its dominators, so a definition that has not gone by is out of place.
void DominanceChecker::check(const Function& function) {
  constexpr u32 kNotYet = ~u32{0};
  definedIn_.assign(function.values.size(), kNotYet);

  const auto checkUse = [&](const Instr& instr, const Operand& use, const Block* block) {
    if (!use.isValue() || definedIn_[use.payload] == block->index) return;
    const ValueId id = function.resolve(use.value());
    const Value& value = function[id];
    if (value.isConstant()) return;
    if (const u32 home = definedIn_[id.index]; home != kNotYet && function.blocks[home]->dominates(block)) return;
    // After selection, an instruction in no block is a constant that the allocator places.
    if (value.definition && !value.definition->block && (!isGeneric(value.op) || isPlacedLate(value.op))) return;
    reject(function, instr, fmt::format("the definition of %{} does not dominate its use", id.index));
  };

  for (const Block* block : function.blocks) {
    for (const Instr* instr = block->first; instr; instr = instr->next) {
      if (instr->op != Op::Phi) {
        for (const Operand& use : instr->uses()) checkUse(*instr, use, block);
      }
      for (const Operand& def : instr->defs()) {
        if (def.isValue()) definedIn_[def.payload] = block->index;
      }
    }
    for (const Edge* edge : block->successors) {
      for (const Instr* phi = edge->to->first; phi && phi->op == Op::Phi; phi = phi->next) {
        checkUse(*phi, phi->use(edge->index), block);
      }
    }
  }
}

}  // namespace cg
