// Landing pads. An invoke gives the exception and its selector as results, and a landing pad is a phi of each.
#include "read/lower/function_builder.h"

namespace cg::reading {
namespace {

void requireExceptionType(TypeRef type, Type pointer) {
  if (!type->is(TypeKind::Struct) || type->count != 2 || type->members[0]->lowered != pointer ||
      type->members[1]->lowered != pointer)
    refuse(fmt::format("an exception of type {}", type->name()));
}

}  // namespace

SymbolId FunctionBuilder::personality() const {
  const SymbolId routine = owner_.module.symbols[function_->symbol].personality;
  require(static_cast<bool>(routine), "a function that handles exceptions needs a personality");
  return routine;
}

u32 FunctionBuilder::typeNumber(const Constant& type) {
  if (type.kind == Constant::Kind::Cast) return typeNumber(*type.operands().front());
  if (type.kind != Constant::Kind::Symbol && type.kind != Constant::Kind::Zero)
    refuse("an exception's type that is neither a symbol nor null");
  const SymbolId symbol = type.kind == Constant::Kind::Symbol ? owner_.symbolOf(type) : SymbolId();
  std::vector<SymbolId>& types = function_->exceptions.types;
  const auto [entry, isNew] = typeNumbers_.emplace(symbol.index, types.size() + 1);
  if (isNew) types.push_back(symbol);
  return entry->second;
}

SourceValue FunctionBuilder::landingPad(TypeRef type, bool isCleanup, std::span<const SourceValue> clauses) {
  if (!owner_.target.hasLibrary) refuse("landingpad");
  personality();
  require((!block_->last || block_->last->op == Op::Phi) && (pads_.empty() || pads_.back().block != block_),
          "a landing pad must be at the start of a block");
  requireExceptionType(type, owner_.module.pointer);
  Exceptions& exceptions = function_->exceptions;
  const std::span<i32> numbers = function_->arena.array<i32>(clauses.size());
  for (auto [clause, number] : std::views::zip(clauses, numbers)) {
    require(clause.kind == SourceValue::Kind::Constant, "a clause of a landing pad must be a constant");
    if (!clause.type->is(TypeKind::Array)) {
      number = static_cast<i32>(typeNumber(*clause.constant));
      continue;
    }
    number = -1 - static_cast<i32>(exceptions.filters.size());
    for (u32 i = 0; i < clause.type->checkedPartCount(); ++i)
      exceptions.filters.push_back(typeNumber(clause.constant->member(i)));
    exceptions.filters.push_back(0);
  }
  exceptions.pads.push_back({numbers, isCleanup});

  const std::span<ValueId> parts = newParts(type);
  for (ValueId& part : parts) part = function_->newValue(owner_.module.pointer);
  pads_.push_back({block_, parts});
  return fromParts(type, parts);
}

void FunctionBuilder::resume(const SourceValue& exception) {
  if (!owner_.target.hasLibrary) refuse("resume");
  requireExceptionType(exception.type, owner_.module.pointer);
  emit(Op::Resume, {}, partsOf(exception).front(), function_->address(personality(), owner_.module.pointer));
  unreachable();
}

SourceValue FunctionBuilder::exceptionIntrinsic(const IntrinsicRule& rule, const CallSite& site) {
  TypeRef result = site.type->element;
  if (rule.lowering == IntrinsicRule::Lowering::TypeNumber) {
    require(site.arguments[0].kind == SourceValue::Kind::Constant, "llvm.eh.typeid.for needs a constant");
    return SourceValue::of(result, number(result->lowered, typeNumber(*site.arguments[0].constant)));
  }
  const SymbolId table = owner_.module.symbols[function_->symbol].exceptionTable;
  require(static_cast<bool>(table), "llvm.eh.sjlj.lsda needs a personality, and -exception-model=sjlj");
  return SourceValue::of(result, function_->address(table, result->lowered));
}

void FunctionBuilder::connectLandingPads() {
  u32 connected = 0;
  for (u32 padNumber = 1; const auto& [block, parts] : pads_) {
    for (Edge* edge : block->predecessors) {
      require(edge->from->last->op == Op::Call && edge == edge->from->successors[1],
              "only an invoke can lead to a landing pad, and only by unwinding");
      edge->landingPad = padNumber;
      ++connected;
    }
    ++padNumber;
    for (u32 i = 0; i < parts.size(); ++i) {
      Instr& phi = *function_->create(Op::Phi, 1, block->predecessors.size());
      function_->define(phi, 0, parts[i]);
      for (const Edge* edge : block->predecessors) phi.use(edge->index) = edge->from->last->defs().last(2)[i];
      block->insert(block->first, &phi);
    }
  }
  require(connected == invokeCount_, "an invoke unwinds to a block that has no landing pad");
}

}  // namespace cg::reading
