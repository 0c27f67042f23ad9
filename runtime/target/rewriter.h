// What generated rules, and the passes that run them, use to inspect and rewrite a function.
//
// A rule matches the instruction `root()`, builds its replacement just before it, and ends with `replace` or `remove`.
// Use counts are kept up to date throughout.
#pragma once

#include <array>

#include "ir/known_bits.h"
#include "target/subtarget.h"

namespace cg {

using TwoValues = std::array<ValueId, 2>;
using Operands = std::initializer_list<Operand>;
/// The operands of an `Instr` that one compound operand takes.
template <size_t width>
using Fields = std::array<Operand, width>;

template <size_t width>
Fields<width> inForm(u8 form, Operands given) {
  Fields<width> fields{};
  std::ranges::copy(given, fields.begin());
  fields[0].form = form;
  return fields;
}

template <size_t width>
Fields<width> fieldsAt(const Operand& first) {
  Fields<width> fields;
  std::copy_n(&first, width, fields.begin());
  return fields;
}

inline Reference offsetBy(Reference reference, i64 offset) {
  reference.addend += offset;
  return reference;
}

inline Reference modified(Reference reference, u8 modifier) {
  reference.modifier = modifier;
  return reference;
}

inline Reference relativeTo(Reference reference, const Reference& label) {
  reference.anchor = LabelId(label.index);
  return offsetBy(reference, -label.addend);
}

class Rewriter {
 public:
  enum class Stage : u8 { Combine, Legalize, Select, Allocated };

  explicit Rewriter(Stage stage) : stage_(stage) {}
  virtual ~Rewriter() = default;

  // For passes

  void start(Function& function);
  /// Runs a rule set on an instruction, and returns whether a rule fired.
  bool apply(RuleSet rules, Instr& instr) {
    moveTo(instr);
    return rules(*this, instr);
  }
  /// Makes `instr` the root, so that what is built goes before it.
  void moveTo(Instr& instr) {
    place_ = {&instr, &instr, &instr};
    function_->activeLocation = instr.location;
  }
  Instr& insert(Instr* instr);
  /// Resolves the operands, and puts a number on the right of a commutative operation, where rules expect it.
  /// Returns whether an operand had been replaced.
  bool prepare(Instr& instr) const {
    bool changed = false;
    for (Operand& use : instr.uses()) {
      if (!use.isValue() || !function()[use.value()].replacement) continue;
      use.payload = function().resolve(use.value()).index;
      changed = true;
    }
    if ((target().traits(instr.op) & kCommutative) && function()[instr.input(0)].isNumber())
      std::swap(instr.use(0), instr.use(1));
    return changed;
  }

  Stage stage() const { return stage_; }
  Function& function() const { return *function_; }
  const Subtarget& subtarget() const { return *function_->subtarget; }
  const Target& target() const { return *target_; }
  FeatureSet features() const { return subtarget().features; }
  Type pointer() const { return pointer_; }
  bool positionIndependent() const { return subtarget().machine.positionIndependent; }

  // Matching

  Instr& root() const { return *place_.root; }
  /// Of the memory operation that the rule matched.
  i64 alignment() const { return static_cast<i64>(place_.access->access.alignment()); }
  i64 addressSpace() const { return place_.access->access.addressSpace; }
  /// Whether nothing uses the result that the rule, and those that led to it, are to give.
  bool isUnused() const { return function()[(nesting_ == 0 ? root() : *outermost_).result()].uses == 0; }
  bool followsCall() const { return root().previous && root().previous->op == Op::Call; }
  Op opOf(ValueId value) const { return function()[value].op; }
  Value::Kind kindOf(ValueId value) const { return function()[value].kind; }
  Type typeOf(ValueId value) const { return function()[value].type; }
  Instr& definition(ValueId value) const { return *function()[value].definition; }
  i64 bits(ValueId value) const { return function()[value].bits; }
  bool hasOneUse(ValueId value) const { return function()[value].uses == 1; }
  i64 knownZeros(ValueId value) const { return static_cast<i64>(cg::knownZeros(function(), value)); }
  i64 signBits(ValueId value) const { return cg::signBits(function(), value); }
  /// Whether it adds to a phi and feeds that phi. Using the phi in its place would keep both alive.
  bool stepsLoop(ValueId value) const;
  /// Whether instructions of this function work it out at its own width, on every path. The alternatives are a
  /// truncation, which may leave the register as it was, and a value from outside.
  bool isComputed(ValueId value) const;
  bool isOutsideLoop(ValueId value) const {
    return root().block->loop && !root().block->loop->contains(definition(value).block->loop);
  }
  /// `pattern` is a shell pattern.
  bool isNamed(const Reference& symbol, const char* pattern) const;
  Reference referenceTo(ValueId constant) const;
  bool isLocal(const Reference& symbol) const;
  i64 tlsModel(const Reference& symbol) const;
  /// See Machine::standIns.
  Reference standIn(const Reference& symbol) const;

  /// Whether a pattern may look inside the value's definition. Selection then computes it again for this use.
  bool folds(ValueId value) const { return stage_ != Stage::Select || isWorthFolding(value, false); }
  bool foldsIntoOperand(ValueId value) const { return isWorthFolding(value, true); }
  /// Whether a rule may take the place of the load that defines the value; `absorb` then commits to that.
  /// From here on the rule's `alignment` and `space` are those of the load.
  bool canAbsorb(ValueId value) {
    place_.access = &definition(value);
    return value.index < absorbable_ && hasOneUse(value) && stage_ == Stage::Combine;
  }
  void absorb(ValueId value) { place_.position = &definition(value); }

  // Lanes

  bool isPerLane(ValueId value) const { return function()[function().resolve(value)].isPerLane(); }
  /// Whether the root's result is or is not held per lane. Both are so before that has been decided.
  bool mayBePerLane() const { return stage_ != Stage::Select || isPerLane(root().result()); }
  bool mayBeScalar() const { return stage_ != Stage::Select || !isPerLane(root().result()); }
  /// The number at a place in a list such as "1,256"; `otherwise` if the function's attribute has none there.
  i64 attributeNumber(const char* name, i64 place, i64 otherwise) const;
  bool hasAttribute(const char* name, std::string_view start = {}) const {
    const Attributes::Entry* entry = subtarget().attributes.find(name);
    return entry && entry->value.starts_with(start);
  }
  /// `kNoReg` if the input does not arrive.
  Operand inputRegister(std::string_view name) const;
  /// One register of a tuple, and the tuple of a class that starts at a register.
  Operand partOf(Operand tuple, i64 index) const {
    const RegisterInfo& whole = target().registers[tuple.reg];
    return Operand::physical(target().registerAt(target().classes[whole.home].part, whole.firstUnit + index));
  }
  Operand tupleFrom(Operand first, i64 id) const {
    return Operand::physical(target().registerAt(id, target().registers[first.reg].firstUnit));
  }
  /// An address as a value plus a number.
  i64 constantPart(ValueId address) const;
  ValueId variablePart(ValueId address) const;
  /// An address as a scalar plus the extension of a narrower value. It may lack the second, or both.
  TwoValues splitAddress(ValueId address) const;
  ValueId offsetOrZero(ValueId address) const {
    const ValueId offset = splitAddress(address)[1];
    return offset ? offset : number(Type::integer(typeOf(address).bits() / 2), 0);
  }
  bool isScope(i64 scope, std::string_view name) const;
  bool hasFlag(ValueId value, InstrFlag flag) const {
    return !function()[value].isConstant() && definition(value).has(flag);
  }
  /// What a rule of a set that gives a number says of the instruction.
  i64 ask(RuleSet rules, Instr& instr, i64 otherwise) { return apply(rules, instr) ? answer_ : otherwise; }
  bool answer(i64 number) {
    answer_ = number;
    return true;
  }

  // Matching after allocation

  /// An instruction with no operation stands in past the end of the block.
  const Instr& following(u32 distance) const;
  i64 immediate(Operand operand) const { return function().immediate(operand); }
  Reference reference(Operand operand) const {
    if (operand.kind == Operand::Kind::Successor) return {.base = Reference::Base::Successor, .index = operand.payload};
    return operand.isReference() ? function().references[operand.reference()] : Reference{.addend = immediate(operand)};
  }
  Operand predicate(const Instr& instr) const {
    return Operand::small(instr.isPredicated() ? instr.predicate : target().alwaysPredicate);
  }
  bool isIn(Operand operand, ClassId id) const { return target().registers[operand.reg].isIn(id); }
  i64 encoding(Operand operand) const { return target().registers[operand.reg].encoding; }
  Operand registerNumbered(i64 id, i64 number) const {
    return Operand::physical(target().registerWithEncoding(id, number));
  }
  bool isReturnAddressSaved() const;
  /// At most how many bytes lie between the end of the matched instructions and a label after them. Negative if the
  /// label is before them, or the code is not laid out yet.
  virtual i64 gapTo(const Reference& /*label*/) const { return -1; }

  // Building

  ValueId number(Type type, i64 bits) const { return function().number(type, bits); }
  ValueId address(const Reference& reference) const;
  Reference library(u32 index) const { return Reference::to(subtarget().machine.library[index]); }
  /// Gives the memory operations that are built next this access, in place of the root's.
  void useAccess(Access access, u8 flags);
  void leaveAddressSpace() {
    useAccess({place_.access->access.alignmentLog2},
              root().flags | (target().traits(root().op) & kEffect ? kVolatile : 0));
  }
  void assumeAlignment(i64 bytes) {
    useAccess({static_cast<u8>(floorLog2(bytes)), place_.access->access.addressSpace}, place_.access->flags);
  }
  void enterAddressSpace(i64 space) {
    useAccess({place_.access->access.alignmentLog2, static_cast<u8>(space)}, place_.access->flags);
  }
  /// For a rule whose instructions call a function, which the frame must be ready for.
  void noteCall() const { function().frame.makesCalls = true; }
  /// The address of a new stack slot.
  ValueId temporary(i64 bytes) const;
  Operand operand(i64 number) const { return function().immediateOperand(number); }
  Operand operand(const Reference& reference) const {
    if (reference.base == Reference::Base::Successor) return Operand::successor(reference.index);
    return reference.base == Reference::Base::None ? operand(reference.addend) : function().referenceOperand(reference);
  }
  /// The base of a base-plus-offset operand, which can be a stack slot until the frame is laid out.
  Operand base(ValueId value) const {
    return kindOf(value) == Value::Kind::Slot ? operand(referenceTo(value)) : Operand::of(value);
  }

  /// The first form of an operand that is just a number, and holds this one.
  Fields<1> numberForm(const OperandType& type, i64 number) const;

  /// A generic operation. An extension or truncation resizes, whichever way that is, and may be no operation at all.
  ValueId build(Op op, Type type, std::span<const Operand> uses);
  ValueId build(Op op, Type type, Operands uses) { return build(op, type, std::span(uses.begin(), uses.size())); }
  TwoValues buildTwo(Op op, Type type, Operands uses, Type second = {});
  /// A generic operation with no result.
  void perform(Op op, Operands uses) { finishGeneric(*function().create(op, {}, uses)); }
  /// `result` is no type for a call that gives nothing.
  ValueId call(Type result, u32 convention, ValueId callee, std::initializer_list<ValueId> arguments);

  /// A machine instruction before allocation. It gets new values for its results.
  Instr& select(Op op, Operands uses, i64 predicate = Instr::kAlways);
  /// Limits the registers that a value can be in.
  void constrain(ValueId value, ClassId id) const;

  /// Any instruction after allocation. `operands` starts with its results.
  void emit(Op op, u32 defCount, Operands operands, i64 predicate = Instr::kAlways);
  Reference newLabel() const { return Reference::to(function().newLabel()); }
  void place(const Reference& label) { emit(Op::Label, 0, {operand(label)}); }
  Reference literal(const Reference& value, i64 bytes) const;

  // Ending a rule

  bool replace(ValueId value);
  bool replace(const TwoValues& values);
  /// Erases the root, and as many instructions after it as make `count`.
  bool remove(u32 count = 1);
  [[noreturn]] void refuse(std::string_view reason) const;
  [[noreturn]] void unmatched(std::string_view matcher, ValueId value) const;

 protected:
  struct Place {
    Instr* root = nullptr;
    Instr* position = nullptr;      ///< New instructions go before it.
    Instr* access = nullptr;        ///< New memory operations take its alignment and address space.
    Instr* firstMachine = nullptr;  ///< The first machine instruction that this rule has selected.
    u32 firstMachineValue = 0;
  };

  /// Lets a pass rewrite what a rule has just built, before the rule goes on with the result.
  virtual void built(Instr& /*instr*/) {}
  void discard(Instr& instr) const;

  Place place_;
  u8 builtFlags_ = 0;  ///< For the next generic operation that is built.

 private:
  static constexpr u32 kDeepestNesting = 400;

  bool isInReach(const Instr& source) const;
  bool isWorthFolding(ValueId value, bool shared) const;
  void finishGeneric(Instr& instr);
  void announce(Instr& instr);
  void checkImmediate(const Instr& instr, const OperandType& type, Operand use) const;

  Stage stage_;
  Function* function_ = nullptr;
  const Target* target_ = nullptr;
  Type pointer_;
  u32 absorbable_ = 0;  ///< A rule may hold values built since the pass began, and their counts would not show it.
  u32 nesting_ = 0;
  i64 answer_ = 0;
  const Instr* outermost_ = nullptr;  ///< The root whose rule is at the bottom of the nesting.
};

inline Instr& Rewriter::insert(Instr* instr) {
  instr->location = place_.position->location;
  place_.position->block->insert(place_.position, instr);
  if (stage_ == Stage::Allocated) return *instr;
  for (const Operand& use : instr->uses()) {
    if (use.isValue()) ++function()[use.value()].uses;
  }
  return *instr;
}

inline void Rewriter::discard(Instr& instr) const {
  erase(instr);
  if (stage_ == Stage::Allocated) return;
  for (const Operand& use : instr.uses()) {
    if (use.isValue()) --function()[function().resolve(use.value())].uses;
  }
}

}  // namespace cg
