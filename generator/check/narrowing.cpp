#include "check/narrowing.h"

#include <algorithm>

#include "check/expressions.h"

namespace cg::gen {
namespace {

constexpr std::string_view kOthers = "_";

bool isRegister(const OperandType& type) { return type.kind == OperandType::Kind::Register; }

bool isSubclass(const OperandType& inner, const OperandType& outer) {
  return isRegister(inner) && isRegister(outer) && std::ranges::all_of(inner.registerClass->registers, [&](u32 reg) {
           return std::ranges::contains(outer.registerClass->registers, reg);
         });
}

}  // namespace

Narrowing::Narrowing(Checker& checker, const Expr& head, const std::vector<Parameter>& given) : checker_(checker) {
  for (const Expr& pattern : head.children) {
    const bool namesOperand = pattern.text == kOthers || std::ranges::contains(given, pattern.text, &Parameter::name);
    if (!namesOperand || (pattern.kind != Expr::Kind::Annotated && pattern.kind != Expr::Kind::Bound))
      mistake(pattern.where, "expected an operand's name, and then ': TYPE' or '@ PATTERN'");
  }
  for (const Parameter& parameter : given) {
    const auto pattern = std::ranges::find(head.children, parameter.name, &Expr::text);
    if (pattern == head.children.end()) {
      parameters.push_back(parameter);
      continue;
    }
    const Expr& inner = pattern->kind == Expr::Kind::Bound ? pattern->children[0] : *pattern;
    if (parameter.type->kind == OperandType::Kind::Compound) {
      open(parameter, inner);
    } else {
      narrow(parameters.emplace_back(parameter), inner);
    }
  }
  const auto others = std::ranges::find(head.children, kOthers, &Expr::text);
  if (others == head.children.end()) return;
  const OperandType* type = typeIn(*others);
  if (!type || !isRegister(*type)) mistake(others->where, "the other operands take a class");
  for (Parameter& parameter : parameters) {
    if (!parameter.isNarrowed && isSubclass(*type, *parameter.type)) narrow(parameter, *others);
  }
}

const OperandType* Narrowing::typeIn(const Expr& pattern) const {
  if (pattern.kind != Expr::Kind::Annotated) return nullptr;
  return checker_.get<const OperandType*>({.where = pattern.where, .text = pattern.suffix}, "a class or an immediate");
}

void Narrowing::open(const Parameter& whole, const Expr& pattern) {
  // A field with no type is a register.
  const std::optional<FormMatch> match =
      matchForm(*whole.type, pattern, [&](const Expr& leaf, const OperandType& field) {
        const OperandType* type = typeIn(leaf);
        return (type || leaf.kind == Expr::Kind::Name) && isRegister(field) == (!type || isRegister(*type));
      });
  if (!match || std::ranges::contains(match->fields, nullptr))
    mistake(pattern.where, "no form of '{}' means this", whole.type->name);
  const Form& form = whole.type->forms[match->form];
  opened_.push_back({whole, &form, static_cast<int>(parameters.size())});
  for (size_t i = 0; i < form.fields.size(); ++i) {
    const Expr& leaf = *match->fields[i];
    Parameter& field = parameters.emplace_back(form.fields[i]);
    field.name = &leaf == &pattern ? whole.name : leaf.text;
    field.use += whole.use;
    if (i == 0) field.form = match->form;
    if (leaf.kind == Expr::Kind::Annotated || checker_.find<NamedRegister>(leaf.text, leaf.where)) narrow(field, leaf);
  }
}

void Narrowing::narrow(Parameter& parameter, const Expr& pattern) {
  parameter.isNarrowed = true;
  const OperandType* type = typeIn(pattern);
  if (!type) {
    parameter.fixed = checker_.oneRegister(pattern);
    if (!isRegister(*parameter.type)) mistake(pattern.where, "'{}' is not a register", parameter.name);
  } else if (isRegister(*parameter.type) ? isSubclass(*type, *parameter.type)
                                         : type->kind == OperandType::Kind::Immediate) {
    parameter.type = type;
  } else {
    mistake(pattern.where, "'{}' is no part of '{}'", type->name, parameter.type->name);
  }
}

std::vector<SyntaxPiece> Narrowing::syntax(const Expr& string, const SyntaxNames& names) const {
  std::vector<Parameter> known;
  for (const Opened& operand : opened_) known.push_back(operand.whole);
  known.insert(known.end(), parameters.begin(), parameters.end());
  const int wholes = std::ssize(opened_);

  std::vector<SyntaxPiece> pieces;
  const auto append = [&](SyntaxPiece piece, int shift) {
    if (piece.parameter >= 0) piece.parameter += shift;
    if (!pieces.empty() && pieces.back().parameter == SyntaxPiece::kNothing &&
        piece.parameter != SyntaxPiece::kOptional) {
      piece.text.insert(0, pieces.back().text);
      pieces.pop_back();
    }
    pieces.push_back(std::move(piece));
  };
  for (const SyntaxPiece& piece : checkSyntax(string, known, &names)) {
    if (piece.parameter < 0 || piece.parameter >= wholes) {
      append(piece, -wholes);
      continue;
    }
    append({piece.text}, 0);
    for (const SyntaxPiece& part : opened_[piece.parameter].form->syntax)
      append(part, opened_[piece.parameter].firstField);
  }
  return pieces;
}

}  // namespace cg::gen
