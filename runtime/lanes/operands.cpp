// After this pass every value but a mask is one register. What built or took apart a tuple is gone, as its users name
// the parts; an instruction that needs them side by side says so with an Operand::Kind::Tuple.
#include "ir/dead_code.h"
#include "ir/printer.h"
#include "lanes/lanes.h"
#include "support/error.h"
#include "target/rewriter.h"

namespace cg {
namespace {

constexpr u32 kPartBits = 32;
/// A copy in the other bank is used again for so many instructions.
constexpr u32 kCopyLife = 24;

class OperandSettler final : Rewriter {
 public:
  explicit OperandSettler(Function& function)
      : Rewriter(Stage::Select),
        states_(function.arena),
        phis_(function.arena),
        defs_(function.arena),
        uses_(function.arena),
        named_(function.arena),
        inputs_(function.arena.array<ValueId>(function.lanes.inputs.size())) {
    start(function);
    states_.reserve(size_t{3} * function.values.size());
  }

  void run() {
    bindInputs();
    for (Block* block : function().blocks) {
      position_ += kCopyLife;
      for (Instr& instr : *block) visit(instr);
    }
    for (const auto& [whole, firstPart] : phis_) completePhi(*whole, firstPart);
  }

 private:
  using Parts = std::span<const ValueId>;
  struct State {
    Parts parts;
    ValueId copy;  ///< In the other bank.
    u32 copiedAt = 0;
  };

  static constexpr Type kPart = Type::integer(kPartBits);

  State& state(ValueId value) {
    if (states_.size() <= value.index) states_.resize(function().values.size());
    return states_[value.index];
  }
  bool isMask(ValueId value) const { return typeOf(value) == kBool && function()[value].isPerLane(); }
  u32 partCount(ValueId value) const { return (typeOf(value).bits() + kPartBits - 1) / kPartBits; }

  // Inputs

  void bindInputs() {
    const std::span<const Input> inputs = target().lanes.inputs;
    for (Block* block : function().blocks) {
      for (Instr& instr : *block) {
        if (isGeneric(instr.op) || (target().traits(instr.op) & kMachine)) continue;
        const size_t which = std::ranges::find(inputs, instr.op, &Input::op) - inputs.begin();
        if (typeOf(instr.result()) != inputs[which].type)
          fail("'{}' is declared with the wrong type", inputs[which].name);
        if (!inputs_[which]) inputs_[which] = function().newValue(inputs[which].type);
        function().replace(instr.result(), inputs_[which]);
        erase(instr);
      }
    }
    const std::span<Reg> registers = function().lanes.inputs;
    function().lanes.isKernel ? placeKernelInputs(registers)
                              : void(std::ranges::transform(inputs, registers.begin(), &Input::passedIn));

    Instr& entry = *function().blocks[0]->first;
    defs_.assign(entry.defs().begin(), entry.defs().end());
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs_[i]) continue;
      if (!registers[i]) fail("'{}' is not available in this function", inputs[i].name);
      function()[inputs_[i]].spread = target().isPerLane(registers[i]) ? Spread::Divergent : Spread::Scalar;
      defs_.push_back(Operand::of(inputs_[i], registers[i]));
    }
    uses_.clear();
    rebuild(entry);
  }

  void placeKernelInputs(std::span<Reg> registers) const {
    const RegisterClass& scalars = target().classes[subtarget().classOf(kPart)];
    u32 unit = target().registers[scalars.registers.front()].firstUnit;
    for (const KernelInput& entry : target().lanes.kernelInputs) {
      const bool isUnasked = entry.unasked && (entry.unless.empty() || !subtarget().attributes.has(entry.unless));
      if (!entry.applies(features()) || !(inputs_[entry.input] || isUnasked)) continue;
      const u32 units = target().lanes.inputs[entry.input].type.bits() / kPartBits;
      const auto next = std::ranges::find_if(
          target().registers, [&](const RegisterInfo& reg) { return reg.firstUnit == unit && reg.unitCount == units; });
      registers[entry.input] = entry.at ? entry.at : next - target().registers.begin();
      unit = target().registers[registers[entry.input]].endUnit();
    }
  }

  // Parts and banks

  Parts partsOf(ValueId value) {
    if (const Parts known = state(value).parts; !known.empty()) return known;
    const Value whole = function()[value];
    const std::span<ValueId> parts = function().arena.array<ValueId>(partCount(value));
    for (u32 i = 0; i < parts.size(); ++i) {
      const i64 bits = whole.type == kBool ? whole.bits & 1 : whole.bits >> std::min(i * kPartBits, 63U);
      parts[i] = whole.kind == Value::Kind::Undefined ? function().undefined(kPart)
                 : whole.isNumber()                   ? number(kPart, bits)
                                                      : value;
    }
    return state(value).parts = parts;
  }

  /// Builds before the root.
  ValueId partInBank(ValueId part, bool perLane) {
    if (kindOf(part) == Value::Kind::Undefined || isMask(part)) return part;
    if (kindOf(part) == Value::Kind::Number)
      return perLane ? function().perLane(number(kPart, bits(part))) : number(kPart, bits(part));
    if (isPerLane(part) == perLane) return part;
    if (const State& known = state(part); known.copy && position_ - known.copiedAt < kCopyLife) return known.copy;
    const Place outer = place_;
    const ValueId copy = build(perLane ? Op::Broadcast : Op::FirstLane, kPart, {Operand::of(part)});
    function()[copy].spread = perLane ? Spread::Vector : Spread::Scalar;
    if (!apply(target().select, definition(copy))) fail("{} has no rule to copy between its banks", target().name);
    place_ = outer;
    state(part).copiedAt = position_;
    return state(part).copy = function().resolve(copy);
  }

  ValueId inBank(ValueId value, bool perLane) {
    if (partCount(value) == 1) return partInBank(partsOf(value)[0], perLane);
    const std::span<ValueId> parts = function().arena.copy(partsOf(value));
    for (ValueId& part : parts) part = partInBank(part, perLane);
    const ValueId whole = function().newValue(typeOf(value));
    function()[whole].spread = perLane ? Spread::Vector : Spread::Scalar;
    state(whole).parts = parts;
    return whole;
  }

  /// Gives a result its class, and new values for its parts if it has several.
  Parts defineParts(ValueId value) {
    const Spread spread = function()[value].spread;
    const ClassId id = subtarget().classOf(isMask(value) ? kBool : kPart, spread != Spread::Scalar);
    const std::span<ValueId> parts = function().arena.array<ValueId>(partCount(value));
    for (ValueId& part : parts) {
      part = parts.size() == 1 ? value : function().newValue(kPart);
      if (!isMask(part)) function()[part].type = kPart;
      function()[part].spread = spread;
      function()[part].registerClass = target().classes[id].allocatedAs;
    }
    return state(value).parts = parts;
  }

  void visit(Instr& instr) {
    ++position_;
    function().resolveUses(instr);
    moveTo(instr);
    switch (instr.op) {
      case Op::Phi: return splitPhi(instr);
      case Op::High: return nameParts(instr, partCount(instr.result()));
      case Op::Slice: return nameParts(instr, instr.attribute(1));
      case Op::Low:
      case Op::Pair:
      case Op::Concat:
      case Op::Bitcast: return nameParts(instr, 0);
      default: break;
    }
    chooseBanks(instr);
    if (!isGeneric(instr.op) && target().info(instr.op).encodingCount > 0) makeEncodable(instr);
    spreadTuples(instr);
  }

  /// A value that is per lane has no part in a scalar register, as it may outlive a loop.
  void nameParts(Instr& instr, u32 first) {
    const ValueId result = instr.result();
    named_.clear();
    for (const Operand& use : instr.uses()) {
      if (use.isValue()) std::ranges::copy(partsOf(use.value()), std::back_inserter(named_));
    }
    const std::span<ValueId> parts = function().arena.copy(Parts(named_).subspan(first, partCount(result)));
    for (ValueId& part : parts) {
      if (isPerLane(result) && !function()[part].isConstant()) part = partInBank(part, true);
    }
    state(result).parts = parts;
    if (parts.size() == 1) function().replace(result, parts[0]);
    erase(instr);
  }

  void splitPhi(Instr& phi) {
    Instr* first = nullptr;
    for (const ValueId part : defineParts(phi.result())) {
      Instr* split = function().create(Op::Phi, 1, phi.useCount);
      function().define(*split, 0, part);
      phi.block->insert(&phi, split);
      if (!first) first = split;
    }
    phis_.emplace_back(&phi, first);
    erase(phi);
  }

  void completePhi(const Instr& whole, Instr* firstPart) {
    for (const Edge* edge : firstPart->block->predecessors) {
      position_ += kCopyLife;
      moveTo(*edge->from->last);
      for (Instr* phi = firstPart; const ValueId part : partsOf(function().resolve(whole.input(edge->index)))) {
        phi->use(edge->index) = Operand::of(partInBank(part, isPerLane(phi->result())));
        phi = phi->next;
      }
    }
  }

  /// `kNoClass` if the instruction does not say.
  ClassId classOfOperand(const Instr& instr, const Operand& operand) const {
    if (operand.reg) return target().registers[operand.reg].home;
    const bool isResult = &operand < instr.uses().data();
    if (isResult) return function()[operand.value()].registerClass;
    const u32 index = &operand - instr.uses().data();
    if (!isGeneric(instr.op)) return target().typeOfUse(instr, index)->registerClass;
    if (instr.op != Op::InlineAsm) return kNoClass;
    for (const Operand& def : instr.defs()) {
      if (def.tied && def.form == index) return function()[def.value()].registerClass;
    }
    for (const InlineAsm::Argument& argument : function().statements[instr.attribute(0)].arguments) {
      if (!argument.isResult && index - argument.index < argument.parts) return argument.registerClass;
    }
    return kNoClass;
  }

  static void setValue(Operand& use, ValueId value) {
    use.kind = Operand::Kind::Value;
    use.payload = value.index;
  }

  void chooseBanks(Instr& instr) {
    for (Operand& use : instr.uses()) {
      if (!use.isValue() || isMask(use.value())) continue;
      const ClassId id = classOfOperand(instr, use);
      const bool isFree =
          id == kNoClass || (target().classes[id].scalar != kNoClass && target().classes[id].vector != kNoClass);
      setValue(use, inBank(use.value(), isFree ? isPerLane(use.value()) : Target::isPerLane(target().classes[id])));
    }
  }

  // Encodings

  /// The number of the first encoding that holds the operands; past the last if they break what is required.
  u32 bestEncoding(Instr& instr) const {
    const auto rank = [&] {
      const u32 possible = target().encodingsFor(function(), instr, features());
      return possible & 1 ? std::countr_zero(possible & ~1U) : kNone;
    };
    const u32 asGiven = rank();
    if (!(target().traits(instr.op) & kCommutative) || asGiven == 1) return asGiven;
    std::swap(instr.use(0), instr.use(1));
    if (const u32 swapped = rank(); swapped < asGiven) return swapped;
    std::swap(instr.use(0), instr.use(1));
    return asGiven;
  }
  static constexpr u32 kNone = 32;

  /// What an operand would be with its scalar or its trailing word moved to a register of the given bank. Its value
  /// stands in for the copy that would be made. No kind if it cannot move there.
  Operand moved(const Parameter& parameter, const Operand& use, bool perLane) {
    const OperandType* type = parameter.type;
    Operand result = use;
    if (type->kind == OperandType::Kind::Compound) {
      if (use.isImmediate() && type->forms[use.form].trailingBytes > 0) result.form = 0;
      type = type->forms[result.form].fields[0].type;
    }
    if (type->kind != OperandType::Kind::Register || use.kind == Operand::Kind::Register) return {};
    const RegisterClass& holder = target().classes[type->registerClass];
    if ((perLane ? holder.vector : holder.scalar) == kNoClass ||
        (use.isValue() && (!perLane || isPerLane(use.value()))))
      return {};
    setValue(result, use.isValue() ? use.value() : number(holder.types.front(), immediate(use)));
    return result;
  }

  /// Moves one operand if that is enough, to a scalar register if that is; otherwise the last, and tries again.
  void makeEncodable(Instr& instr) {
    const std::span<const Parameter> parameters = target().info(instr.op).parameters;
    while (bestEncoding(instr) == kNone) {
      struct Choice {
        u32 index;
        Operand operand;
        bool perLane;
        u32 encoding = kNone + 1;
      } best{};
      for (const bool perLane : {false, true}) {
        for (const Parameter& parameter : std::views::reverse(parameters)) {
          const Operand candidate =
              parameter.isResult ? Operand() : moved(parameter, instr.use(parameter.index), perLane);
          if (!candidate.isValue()) continue;
          uses_.assign(instr.uses().begin(), instr.uses().end());
          instr.use(parameter.index) = candidate;
          setValue(instr.use(parameter.index), partInBank(number(kPart, 0), perLane));
          const u32 encoding = bestEncoding(instr);
          std::ranges::copy(uses_, instr.uses().begin());
          const bool isBetter =
              encoding < kNone ? best.encoding >= kNone : perLane > best.perLane && best.encoding >= kNone;
          if (isBetter || best.encoding > kNone) best = {parameter.index, candidate, perLane, encoding};
        }
      }
      if (best.encoding > kNone) fail("no encoding holds the operands of `{}`", print(function(), instr));
      setValue(best.operand, inBank(best.operand.value(), best.perLane));
      instr.use(best.index) = best.operand;
    }
  }

  // Tuples

  void spreadTuple(Operand& operand, ClassId id, Parts parts, Scratch<Operand>& list) {
    const RegisterClass& either = target().classes[id];
    const RegisterClass& tuples = target().classes[isPerLane(operand.value()) ? either.vector : either.scalar];
    const Operand whole = operand;
    operand.kind = whole.reg ? Operand::Kind::Register : Operand::Kind::Tuple;
    operand.reg = whole.reg ? whole.reg : tuples.registers.front();
    operand.payload = list.size();
    const u32 firstUnit = target().registers[whole.reg].firstUnit;
    for (u32 i = 0; i < parts.size(); ++i) {
      Operand part = Operand::of(parts[i], whole.reg ? target().registerAt(tuples.part, firstUnit + i) : kNoReg);
      part.early = whole.early;
      list.push_back(part);
    }
  }

  void spreadTuples(Instr& instr) {
    const auto isTuple = [&](const Operand& operand) { return operand.isValue() && partCount(operand.value()) > 1; };
    if (std::ranges::none_of(instr.operands(), isTuple)) {
      for (const Operand& def : instr.defs()) defineParts(def.value());
      return;
    }
    defs_.assign(instr.defs().begin(), instr.defs().end());
    uses_.assign(instr.uses().begin(), instr.uses().end());
    for (u32 i = 0; const Operand& use : instr.uses()) {
      Operand placeholder = use;
      if (isTuple(use)) spreadTuple(placeholder, classOfOperand(instr, use), partsOf(use.value()), uses_);
      uses_[i++] = placeholder;
    }
    for (u32 i = 0; const Operand& def : instr.defs()) {
      Operand placeholder = def;
      const ClassId id = classOfOperand(instr, def);
      const Parts parts = defineParts(def.value());
      if (parts.size() > 1) spreadTuple(placeholder, id, parts, defs_);
      defs_[i++] = placeholder;
    }
    rebuild(instr);
  }

  /// Replaces an instruction by one with `defs_` and `uses_`.
  void rebuild(Instr& instr) {
    Instr* whole = function().create(instr.op, defs_.size(), uses_.size());
    std::ranges::copy(uses_, std::ranges::copy(defs_, whole->defs().begin()).out);
    whole->access = instr.access;
    whole->flags = instr.flags;
    whole->location = instr.location;
    for (const Operand& def : whole->defs()) {
      if (!def.isValue()) continue;
      function()[def.value()].definition = whole;
      function()[def.value()].op = whole->op;
    }
    instr.block->insert(&instr, whole);
    erase(instr);
  }

  Scratch<State> states_;
  Scratch<std::pair<Instr*, Instr*>> phis_;
  Scratch<Operand> defs_, uses_;
  Scratch<ValueId> named_;
  std::span<ValueId> inputs_;
  u32 position_ = 0;
};

}  // namespace

void settleOperands(Function& function) {
  OperandSettler(function).run();
  removeDeadValues(function);
}

}  // namespace cg
