// Signatures, calls and inline assembly.
#include "read/lower/function_builder.h"

namespace cg::reading {
namespace {

constexpr AttributeList kNoAttributes;

void checkHonoured(const AttributeSet& attributes) {
  if (attributes.refused) refuse(fmt::format("the attribute {}", attributes.refused));
}

u32 resultCount(TypeRef function) {
  return function->element->is(TypeKind::Void) ? 0 : function->element->checkedPartCount();
}

u32 partCount(std::span<const SourceValue> values) {
  u64 count = 0;
  for (const SourceValue& value : values) count += value.type->checkedPartCount();
  if (count > kMaxParts) fail("a list of over {} arguments is not supported", kMaxParts);
  return count;
}

void applyAttributes(std::span<Argument> parts, const AttributeSet& attributes) {
  checkHonoured(attributes);
  for (Argument& part : parts) {
    if (attributes.has(AttributeSet::kZeroExtend)) part.extension = Argument::Extension::Zero;
    if (attributes.has(AttributeSet::kSignExtend)) part.extension = Argument::Extension::Sign;
    part.structReturn = attributes.has(AttributeSet::kStructReturn);
    part.inRegister = attributes.has(AttributeSet::kInRegister);
    part.nest = attributes.has(AttributeSet::kNest);
  }
  if (parts.empty()) return;
  Argument& first = parts.front();
  if (attributes.has(AttributeSet::kByValue)) {
    TypeRef copied = attributes.pointee;
    copied->requireSized();
    require(parts.size() == 1 && first.type.isInteger(), "byval needs a pointer");
    if (copied->size >= u64{1} << 31) refuse("a byval argument of 2 GiB or more");
    first.byValue = true;
    first.byValueBytes = copied->size;
    first.alignment = attributes.alignment ? attributes.alignment : copied->alignment.required;
  }
  if (attributes.stackAlignment) first.alignment = attributes.stackAlignment;
}

/// Describes one parameter or result, and returns the place after its parts. Either set of attributes may be null.
Argument* describeParts(Argument* out, TypeRef type, const AttributeSet* stated, const AttributeSet* declared) {
  const std::span<Argument> parts(out, type->partCount);
  forEachPart(type, [&](TypeRef part, u64 offset) {
    *out++ = {.type = part->lowered,
              .alignment = part->alignment.required,
              .offset = static_cast<u32>(offset),
              .addressSpace = static_cast<u8>(part->addressSpace),
              .isPointer = part->is(TypeKind::Pointer)};
  });
  if (parts.size() > 1 &&
      std::ranges::all_of(parts, [&](const Argument& part) { return part.type == parts[0].type; })) {
    parts.front().run = parts.size();
  }
  if (stated || declared) {
    AttributeSet attributes = stated ? *stated : *declared;
    if (declared) attributes.merge(*declared);
    applyAttributes(parts, attributes);
  }
  return out;
}

/// Adds what a kernel's launcher needs to know about one parameter.
void describeInMemory(std::span<Argument> parts, u32 index, TypeRef type, const AttributeSet& attributes) {
  const bool byReference = attributes.has(AttributeSet::kByReference);
  TypeRef stored = byReference ? attributes.pointee : type;
  stored->requireSized();
  if (stored->size >= u64{1} << 31) refuse("a parameter of 2 GiB or more");
  for (Argument& part : parts) {
    part.parameter = index;
    part.parameterBytes = stored->size;
    part.parameterAlignment = byReference && attributes.alignment ? attributes.alignment : stored->alignment.required;
    part.pointeeAlignment = attributes.alignment;
    part.byReference = byReference;
    part.noAlias = attributes.has(AttributeSet::kNoAlias);
  }
}

void checkArguments(const CallSite& site) {
  if (!site.type->is(TypeKind::Function)) rejectType(site.type, "a function type");
  if (!site.callee.type->is(TypeKind::Pointer)) rejectType(site.callee.type, "a pointer to call");
  const std::span<const TypeRef> parameters = site.type->members;
  require(site.type->variadic ? site.arguments.size() >= parameters.size() : site.arguments.size() == parameters.size(),
          "a call has the wrong number of arguments");
  for (size_t i = 0; i < parameters.size(); ++i) requireType(site.arguments[i].type, parameters[i]);
  checkHonoured(site.attributes->function);
}

void refuseBundle(const CallSite& site) {
  if (!site.bundle.empty()) refuse(fmt::format("the operand bundle \"{}\"", site.bundle));
}

}  // namespace

Signature FunctionBuilder::describe(TypeRef type, std::span<const SourceValue> arguments, const AttributeList& stated,
                                    const AttributeList& declared) {
  const std::span<Argument> passed = function_->arena.uninitialized<Argument>(partCount(arguments));
  Argument* out = passed.data();
  for (u32 i = 0; i < arguments.size(); ++i) {
    const AttributeSet* own = stated.parameter(i);
    Argument* past = describeParts(out, arguments[i].type, own, declared.parameter(i));
    const bool isParameter = !arguments[i];
    if (isParameter) describeInMemory({out, past}, i, arguments[i].type, own ? *own : kNoAttributes.result);
    for (; out != past; ++out) out->isUndefined = arguments[i].isConstant(Constant::Kind::Undefined);
  }
  const std::span<Argument> results = function_->arena.array<Argument>(resultCount(type));
  if (!results.empty()) describeParts(results.data(), type->element, &stated.result, &declared.result);

  const u16 flags = stated.function.flags | declared.function.flags;
  return {.arguments = passed,
          .results = results,
          .variadic = type->variadic,
          .returnsTwice = (flags & AttributeSet::kReturnsTwice) != 0,
          .noReturn = (flags & AttributeSet::kNoReturn) != 0,
          .cold = (flags & AttributeSet::kCold) != 0};
}

void FunctionBuilder::defineParameters() {
  const Global& global = owner_.global(function_->symbol);
  for (TypeRef parameter : global.valueType->members) locals_.push_back({.type = parameter});
  function_->signature = describe(global.valueType, locals_, global.attributes, kNoAttributes);
  function_->signature.convention = owner_.module.symbols[function_->symbol].convention;

  entry_ = function_->create(Op::Entry, function_->signature.arguments.size(), 0);
  u32 first = 0;
  for (SourceValue& parameter : locals_) {
    parameter = defineResults(*entry_, parameter.type, first);
    first += parameter.type->partCount;
  }
}

/// Null if the callee is not a function of the type that the call states.
const Global* FunctionBuilder::directCallee(const CallSite& site) const {
  if (!site.callee.isConstant(Constant::Kind::Symbol)) return nullptr;
  const Global& callee = owner_.global(site.callee.constant->symbol);
  if (callee.valueType == site.type) return &callee;
  require(!callee.intrinsic, "a call does not have the type of its intrinsic");
  return nullptr;
}

Instr& FunctionBuilder::createCall(Op op, const CallSite& site, u32 leadingUses, u32 trailingResults) {
  Instr& instr =
      *function_->create(op, resultCount(site.type) + trailingResults, leadingUses + partCount(site.arguments));
  Operand* out = instr.uses().data() + leadingUses;
  for (const SourceValue& argument : site.arguments) out = writeParts(out, argument);
  return instr;
}

SourceValue FunctionBuilder::call(const CallSite& site) {
  checkArguments(site);
  const Global* callee = directCallee(site);
  if (callee && callee->intrinsic) {
    if (callee->intrinsic->name != "assume") refuseBundle(site);
    const SourceValue result = callIntrinsic(*callee->intrinsic, site);
    if (wantsHints()) {
      assumeBits(ownResult(result), site.attributes->result.rangeBits);
      assumeBits(ownResult(result), callee->attributes.result.rangeBits);
    }
    return result;
  }
  refuseBundle(site);
  if (site.callee.isConstant(Constant::Kind::InlineAsm)) return inlineAsm(Op::InlineAsm, site, {});
  return callFunction(site, callee, 0);
}

SourceValue FunctionBuilder::invoke(const CallSite& site, u32 normal, u32 unwind) {
  checkArguments(site);
  refuseBundle(site);
  const Global* callee = directCallee(site);
  if ((callee && callee->intrinsic) || site.callee.isConstant(Constant::Kind::InlineAsm))
    refuse("an invoke of an intrinsic or of inline assembly");
  require(normal != unwind, "an invoke returns to its landing pad");
  const SourceValue result = callFunction(site, callee, 2);
  Instr& call = *block_->last;
  for (u32 i = call.defCount - 2; i < call.defCount; ++i)
    function_->define(call, i, function_->newValue(owner_.module.pointer));
  addTarget(normal);
  addTarget(unwind);
  ++invokeCount_;
  endBlock();
  return result;
}

SourceValue FunctionBuilder::callFunction(const CallSite& site, const Global* callee, u32 trailingResults) {
  Signature signature =
      describe(site.type, site.arguments, *site.attributes, callee ? callee->attributes : kNoAttributes);
  signature.convention = site.convention;
  signature.tail = site.tail;
  Instr& instr = createCall(Op::Call, site, 2, trailingResults);
  instr.use(0) = operand(site.callee);
  instr.use(1) = attribute(function_->signatures.size());
  function_->signatures.push_back(signature);
  return defineResults(place(instr), site.type->element);
}

SourceValue FunctionBuilder::callBranch(const CallSite& site, std::span<const u32> targets) {
  checkArguments(site);
  refuseBundle(site);
  if (site.callee.isConstant(Constant::Kind::Unsupported)) refuse(site.callee.constant->text());
  if (!site.callee.isConstant(Constant::Kind::InlineAsm)) refuse("a callbr of anything but inline assembly");
  const std::span<u32> successors = function_->arena.copy(targets);
  for (u32& target : successors) target = addTarget(target);
  const SourceValue result = inlineAsm(Op::AsmGoto, site, successors.subspan(1));
  endBlock();
  return result;
}

SourceValue FunctionBuilder::inlineAsm(Op op, const CallSite& site, std::span<const u32> labels) {
  const std::string_view text = site.callee.constant->text();
  const size_t split = site.callee.constant->number;
  Instr& instr = createCall(op, site, 1);
  instr.use(0) = attribute(function_->statements.size());
  function_->statements.push_back({text.substr(0, split), text.substr(split), labels});
  return defineResults(place(instr), site.type->element);
}

}  // namespace cg::reading
