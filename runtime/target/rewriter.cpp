#include "target/rewriter.h"

#include <fnmatch.h>

#include <charconv>
#include <cstring>

#include "ir/printer.h"
#include "support/error.h"

namespace cg {
namespace {

bool isResize(Op op) { return op == Op::ZExt || op == Op::SExt || op == Op::AnyExt || op == Op::Trunc; }

/// Calls `visit` with the type and the operand of each register and immediate that an instruction reads.
template <class Instruction, class Visit>
void forEachField(const InstrInfo& info, Instruction& instr, Visit&& visit) {
  for (const Parameter& parameter : info.parameters) {
    if (parameter.isResult) continue;
    auto& first = instr.use(parameter.index);
    if (parameter.type->kind != OperandType::Kind::Compound) {
      visit(parameter, first);
      continue;
    }
    for (const Parameter& field : parameter.type->forms[first.form].fields)
      visit(field, instr.use(parameter.index + field.index));
  }
}

}  // namespace

void Rewriter::start(Function& function) {
  function_ = &function;
  target_ = &function.subtarget->target;
  pointer_ = function.module->pointer;
  absorbable_ = function.values.size();
  nesting_ = 0;
}

bool Rewriter::stepsLoop(ValueId value) const {
  if (opOf(value) != Op::Add || opOf(definition(value).input(0)) != Op::Phi) return false;
  constexpr u32 kMostEdges = 8;
  const Instr& phi = definition(definition(value).input(0));
  return std::ranges::any_of(phi.uses().first(std::min(phi.useCount, kMostEdges)), [&](const Operand& use) {
    return use.isValue() && function().resolve(use.value()) == value;
  });
}

/// Lanes that have left a loop still have their own results, but no longer the scalars that made them.
bool Rewriter::isInReach(const Instr& source) const {
  return !source.block->loop || source.block->loop->contains(root().block->loop);
}

i64 Rewriter::constantPart(ValueId address) const {
  if (kindOf(address) == Value::Kind::Number) return bits(address);
  const bool isSum = opOf(address) == Op::Add && kindOf(definition(address).input(1)) == Value::Kind::Number;
  return isSum && isInReach(definition(address)) ? bits(definition(address).input(1)) : 0;
}

ValueId Rewriter::variablePart(ValueId address) const {
  if (constantPart(address) == 0) return address;
  return kindOf(address) == Value::Kind::Number ? number(typeOf(address), 0) : definition(address).input(0);
}

TwoValues Rewriter::splitAddress(ValueId address) const {
  if (opOf(address) == Op::Add && isInReach(definition(address))) {
    for (const u32 side : {0, 1}) {
      const ValueId base = definition(address).input(side);
      const ValueId rest = definition(address).input(1 - side);
      if (isPerLane(base) || opOf(rest) != Op::Pair || !isInReach(definition(rest))) continue;
      const Value& high = function()[definition(rest).input(1)];
      if (high.isNumber() && high.bits == 0) return {base, definition(rest).input(0)};
    }
  }
  return {isPerLane(address) ? ValueId() : address, {}};
}

/// Folding must not do more work or hold more registers than computing the value where it is.
bool Rewriter::isWorthFolding(ValueId value, bool shared) const {
  const Instr& instr = definition(value);
  const Traits traits = target().traits(instr.op);
  if (&instr == &root()) return true;
  if (traits & (kReads | kWrites | kEffect)) return false;
  if (target().hasLanes) {
    if (!isInReach(instr)) return false;
    if (instr.op == Op::Pair || instr.useCount == 0) return true;
  }
  // Flags do not last, so a comparison is made again beside each user.
  if (typeOf(value) == kBool && instr.op != Op::And && instr.op != Op::Or) return true;
  const bool isLocal = instr.block == root().block;
  if (hasOneUse(value) && (isLocal || instr.block->loop == root().block->loop)) return true;
  if (!shared) return false;
  const auto inputs = std::ranges::count_if(instr.uses(), [&](const Operand& use) {
    if (!use.isValue() || kindOf(use.value()) == Value::Kind::Number) return false;
    // An operation of the target on a constant stands for an immediate.
    const bool isImmediate = !function()[use.value()].isConstant() && !isGeneric(opOf(use.value())) &&
                             definition(use.value()).useCount == 1 &&
                             function()[definition(use.value()).input(0)].isConstant();
    return !isImmediate;
  });
  return inputs <= 1 ? !stepsLoop(value) : isLocal;
}

bool Rewriter::isComputed(ValueId value) const {
  std::array<ValueId, 32> seen = {value};
  size_t count = 1;
  for (size_t i = 0; i < count; ++i) {
    const Value& source = function()[seen[i]];
    if (source.isConstant()) continue;
    if (source.op != Op::Phi && source.op != Op::Select && source.op != Op::AssumeZExt && source.op != Op::AssumeSExt) {
      const bool isForeign = source.op == Op::Entry || source.op == Op::InlineAsm || source.op == Op::AsmGoto ||
                             (target().traits(source.op) & kCall);
      // A verifier forgets everything about the register that these write.
      const bool shifts = source.op == Op::Shl || source.op == Op::LShr || source.op == Op::AShr;
      const bool isOpaque = (target().traits(source.op) & kCostly) || source.op == Op::BSwap ||
                            (shifts && kindOf(source.definition->input(1)) != Value::Kind::Number);
      if (isForeign || (isOpaque && target().isVerified) || source.op == Op::Trunc || source.op == Op::As ||
          !isGeneric(source.op))
        return false;
      continue;
    }
    for (const Operand& use : source.definition->uses().subspan(source.op == Op::Select ? 1 : 0)) {
      if (!use.isValue() || std::count(seen.begin(), seen.begin() + count, use.value()) > 0) continue;
      if (count == seen.size()) return false;
      seen[count++] = use.value();
    }
  }
  return true;
}

bool Rewriter::isNamed(const Reference& symbol, const char* pattern) const {
  const std::string_view name = function().module->symbols[SymbolId(symbol.index)].name;
  return name.starts_with(std::string_view(pattern, strcspn(pattern, "*?[\\"))) &&
         fnmatch(pattern, std::string(name).c_str(), 0) == 0;
}

void Rewriter::useAccess(Access access, u8 flags) {
  place_.access = function().create(Op::Load, 0, 0);
  place_.access->access = access;
  place_.access->flags = flags;
}

Reference Rewriter::referenceTo(ValueId constant) const {
  using Base = Reference::Base;
  const Value& value = function()[constant];
  const Base base = value.kind == Value::Kind::Symbol ? Base::Symbol
                    : value.kind == Value::Kind::Slot ? Base::Slot
                                                      : Base::Label;
  return {.base = base, .index = value.base(), .addend = value.offset()};
}

ValueId Rewriter::address(const Reference& reference) const {
  using Base = Reference::Base;
  if (reference.base == Base::None) return number(pointer_, reference.addend);
  const Value::Kind kind = reference.base == Base::Symbol ? Value::Kind::Symbol
                           : reference.base == Base::Slot ? Value::Kind::Slot
                                                          : Value::Kind::Label;
  const Type type = kind == Value::Kind::Slot ? function().module->stackPointer : pointer_;
  return function().address(kind, type, reference.index, static_cast<i32>(reference.addend));
}

/// An undefined weak symbol is zero, which no distance from the code can give.
bool Rewriter::isLocal(const Reference& symbol) const {
  const Symbol& entry = function().module->symbols[SymbolId(symbol.index)];
  return entry.dsoLocal && entry.linkage != Linkage::ExternWeak;
}

i64 Rewriter::tlsModel(const Reference& symbol) const {
  const ModuleFlag* pie = function().module->flag("PIE Level");
  const bool inLibrary = positionIndependent() && (!pie || pie->number == 0);
  const Symbol& entry = function().module->symbols[SymbolId(symbol.index)];
  const TlsModel allowed = inLibrary ? (entry.dsoLocal ? TlsModel::LocalDynamic : TlsModel::GeneralDynamic)
                                     : (entry.dsoLocal ? TlsModel::LocalExec : TlsModel::InitialExec);
  return static_cast<i64>(std::max(allowed, entry.tls));
}

Reference Rewriter::standIn(const Reference& symbol) const {
  const Table<SymbolId, SymbolId>& standIns = subtarget().machine.standIns;
  const SymbolId id(symbol.index);
  if (id.index >= standIns.size() || !standIns[id] || symbol.addend != 0)
    fail("the rules of {} ask for a stand-in for '{}', which has none", target().name,
         function().module->symbols[id].name);
  return Reference::to(standIns[id]);
}

i64 Rewriter::attributeNumber(const char* name, i64 place, i64 otherwise) const {
  for (const auto piece : std::views::split(subtarget().attributes.value(name), ',')) {
    if (place-- == 0) std::from_chars(piece.begin(), piece.end(), otherwise);
  }
  return otherwise;
}

Operand Rewriter::inputRegister(std::string_view name) const {
  const std::span<const Input> inputs = target().lanes.inputs;
  const auto found = std::ranges::find(inputs, name, &Input::name);
  if (found == inputs.end()) fail("the rules of {} name '{}', which is not an input", target().name, name);
  return Operand::physical(function().lanes.inputs[found - inputs.begin()]);
}

bool Rewriter::isScope(i64 scope, std::string_view name) const {
  const std::vector<std::string_view>& names = function().module->syncScopes;
  return scope > kSystem && scope < std::ssize(names) && names[scope] == name;
}

Fields<1> Rewriter::numberForm(const OperandType& type, i64 number) const {
  for (u8 index = 0; const Form& form : type.forms) {
    const OperandType& field = *form.fields[0].type;
    if (form.isPlain && field.kind == OperandType::Kind::Immediate && field.fits(number))
      return inForm<1>(index, {operand(number)});
    ++index;
  }
  fail("the rules of {} give {} to a '{}' operand, where it does not fit", target().name, number, type.name);
}

bool Rewriter::isReturnAddressSaved() const {
  const RegisterInfo& link = target().registers[target().frame.returnAddress];
  return std::ranges::any_of(function().prologue, [&](const FrameStep& step) {
    return step.kind == FrameStep::Kind::Save && link.isIn(step.registerClass) && ((step.amount >> link.encoding) & 1);
  });
}

const Instr& Rewriter::following(u32 distance) const {
  static constexpr Instr kNothing;
  const Instr* instr = &root();
  for (; instr && distance > 0; --distance) instr = instr->next;
  return instr ? *instr : kNothing;
}

ValueId Rewriter::temporary(i64 bytes) const {
  const u32 aligned = std::min<u64>(std::bit_ceil<u64>(bytes), target().frame.alignment);
  return function().address(function().slots.add({Slot::Kind::Local, static_cast<u64>(bytes), aligned}),
                            function().module->stackPointer);
}

Reference Rewriter::literal(const Reference& value, i64 bytes) const {
  std::vector<Literal>& literals = function().literals;
  literals.push_back({value, static_cast<u8>(bytes)});
  return {.base = Reference::Base::Literal, .index = static_cast<u32>(literals.size() - 1)};
}

void Rewriter::announce(Instr& instr) {
  if (nesting_ == 0) outermost_ = &root();
  if (++nesting_ > kDeepestNesting)
    fail("the rules of {} rewrite `{}` without end", target().name, print(function(), instr));
  const Place outer = place_;
  built(instr);
  place_ = outer;
  --nesting_;
}

void Rewriter::finishGeneric(Instr& instr) {
  if (const Instr& source = *place_.access; target().traits(instr.op) & (kReads | kWrites)) {
    instr.access = source.access;
    instr.flags |= source.flags & (kVolatile | kInvariant | kUnclobbered);
    // An atomic access that becomes a plain one must still happen exactly once.
    if (target().traits(source.op) & kEffect) instr.flags |= kVolatile;
  }
  // In selection it goes above the rule's machine instructions if it can, so as not to come between them and the flags.
  const auto isEarlier = [&](const Operand& use) {
    return !use.isValue() || use.payload < place_.firstMachineValue || function()[use.value()].isConstant() ||
           isGeneric(opOf(use.value()));
  };
  Instr* position = place_.position;
  if (place_.firstMachine && std::ranges::all_of(instr.uses(), isEarlier)) {
    place_.position = place_.firstMachine;
  } else {
    place_.firstMachine = nullptr;
  }
  insert(&instr);
  place_.position = position;
  announce(instr);
}

ValueId Rewriter::build(Op op, Type type, std::span<const Operand> uses) {
  if (isResize(op) || op == Op::Bitcast || op == Op::FPExt || op == Op::FPTrunc || op == Op::As) {
    const ValueId input = uses[0].value();
    const Type from = typeOf(input);
    if (from == type) return input;
    if (op == Op::As && kindOf(input) == Value::Kind::Number)
      return number(type, static_cast<i64>(zeroExtend(bits(input), from.bits())));
    if (isResize(op)) op = type.bits() < from.bits() ? Op::Trunc : op == Op::Trunc ? Op::AnyExt : op;
  }
  Instr& instr = *function().create(op, 1, uses.size());
  std::ranges::copy(uses, instr.uses().begin());
  const ValueId result = function().newValue(type);
  function().define(instr, 0, result);
  instr.flags = std::exchange(builtFlags_, 0);
  finishGeneric(instr);
  return function().resolve(result);
}

TwoValues Rewriter::buildTwo(Op op, Type type, Operands uses, Type second) {
  Instr& instr = *function().create(op, {{}, {}}, uses);
  const TwoValues results = {function().newValue(type), function().newValue(second ? second : type)};
  for (u32 i = 0; i < 2; ++i) function().define(instr, i, results[i]);
  finishGeneric(instr);
  return {function().resolve(results[0]), function().resolve(results[1])};
}

ValueId Rewriter::call(Type result, u32 convention, ValueId callee, std::initializer_list<ValueId> arguments) {
  const Symbol* symbol = kindOf(callee) == Value::Kind::Symbol
                             ? &function().module->symbols[SymbolId(function()[callee].base())]
                             : nullptr;
  if (!target().hasLibrary && symbol && symbol->linkage != Linkage::ExternWeak) {
    const auto isFloat = [&](const Operand& operand) { return operand.isValue() && typeOf(operand.value()).isFloat(); };
    fail("{}'{}' is not supported: it needs '{}', and {} has no library",
         std::ranges::any_of(root().operands(), isFloat) ? "floating-point " : "this ", target().nameOf(root().op),
         symbol->name, target().name);
  }
  const u32 resultCount = result ? 1 : 0;
  const std::span<Argument> described = function().arena.array<Argument>(arguments.size() + resultCount);
  const auto describe = [&](Type type) {
    return Argument{.type = type, .alignment = std::min(std::bit_ceil(type.bytes()), target().frame.alignment)};
  };
  Instr& instr = *function().create(Op::Call, resultCount, 2 + arguments.size());
  instr.use(0) = Operand::of(callee);
  instr.use(1) = Operand::small(static_cast<i32>(function().signatures.size()));
  for (u32 i = 0; const ValueId argument : arguments) {
    described[i] = describe(typeOf(argument));
    instr.use(2 + i++) = Operand::of(argument);
  }
  ValueId value;
  if (result) {
    described.back() = describe(result);
    value = function().newValue(result);
    function().define(instr, 0, value);
  }
  function().signatures.push_back({described.first(arguments.size()), described.last(resultCount), convention});
  finishGeneric(instr);
  return result ? function().resolve(value) : value;
}

void Rewriter::constrain(ValueId value, ClassId id) const {
  ClassId& current = function()[value].registerClass;
  id = target().classes[id].allocatedAs;
  if (current == id) return;
  const std::span<const RegisterClass> classes = target().classes;
  if (current != kNoClass && ((classes[id].subclasses >> current) & 1)) return;
  const u64 common = classes[id].subclasses & (current == kNoClass ? ~u64{0} : classes[current].subclasses);
  if (common == 0)
    fail("the rules of {} put a value in both {} and {}", target().name, classes[current].name, classes[id].name);
  current = ((common >> id) & 1) ? id : std::countr_zero(common);
}

/// A rule that passes a number too large for its field would otherwise miscompile.
inline void Rewriter::checkImmediate(const Instr& instr, const OperandType& type, Operand use) const {
  if (use.isImmediate() && !type.fits(immediate(use))) [[unlikely]] {
    fail("the rules of {} give {} to {}, where it does not fit", target().name, immediate(use),
         target().nameOf(instr.op));
  }
}

Instr& Rewriter::select(Op op, Operands uses, i64 predicate) {
  const InstrInfo& info = target().info(op);
  Instr& instr = *function().create(op, info.defCount, info.useCount);
  std::ranges::copy(uses, instr.uses().begin());
  if (predicate != target().alwaysPredicate) instr.predicate = static_cast<u8>(predicate);
  if (info.traits & (kReads | kWrites)) {
    instr.access = root().access;
    instr.flags = root().flags & (kVolatile | kInvariant);
  }
  if (!place_.firstMachine) {
    place_.firstMachine = &instr;
    place_.firstMachineValue = function().values.size();
  }

  const Spread resultSpread = target().hasLanes ? Spread::Vector : Spread::Scalar;
  for (const Parameter& parameter : info.parameters) {
    if (!parameter.isResult) continue;
    const ClassId id = parameter.type->registerClass;
    const ValueId result = function().newValue(target().classes[id].types.front());
    function()[result].registerClass = target().classes[id].allocatedAs;
    if (Target::isPerLane(target().classes[id]) || typeOf(result) == kBool) function()[result].spread = resultSpread;
    function().define(instr, parameter.index, result, parameter.fixed);
    Operand& def = instr.def(parameter.index);
    def.early = parameter.early;
    def.tied = parameter.tiedUse >= 0;
    def.form = def.tied ? parameter.tiedUse : 0;
  }
  forEachField(info, instr, [&](const Parameter& parameter, Operand& use) {
    if (!use.isValue()) return checkImmediate(instr, *parameter.type, use);
    use.reg = parameter.fixed;
    // With lanes, a value that is in the wrong bank is copied later.
    if (function()[use.value()].registerClass != parameter.type->registerClass && !target().hasLanes)
      constrain(use.value(), parameter.type->registerClass);
  });
  return insert(&instr);
}

void Rewriter::emit(Op op, u32 defCount, Operands operands, i64 predicate) {
  Instr& instr = *function().create(op, defCount, operands.size() - defCount);
  std::ranges::copy(operands, instr.operands().begin());
  if (predicate != target().alwaysPredicate) instr.predicate = static_cast<u8>(predicate);
  instr.flags = root().flags & kVolatile;
  if (!isGeneric(op))
    forEachField(target().info(op), instr,
                 [&](const Parameter& parameter, Operand use) { checkImmediate(instr, *parameter.type, use); });
  announce(insert(&instr));
}

bool Rewriter::replace(ValueId value) {
  if (place_.position != &root()) discard(*place_.position);  // The load that was absorbed.
  function().replace(root().result(), value);
  return remove();
}

bool Rewriter::replace(const TwoValues& values) {
  function().replace(root().def(1).value(), values[1]);
  return replace(values[0]);
}

bool Rewriter::remove(u32 count) {
  for (; count > 1; --count) discard(*root().next);
  discard(root());
  return true;
}

void Rewriter::refuse(std::string_view reason) const { fail("{}", reason); }

void Rewriter::unmatched(std::string_view matcher, ValueId value) const {
  fail("'{}' of {} has no rule for a value of type {}, in `{}`", matcher, target().name, typeOf(value).name(),
       print(function(), root()));
}

}  // namespace cg
