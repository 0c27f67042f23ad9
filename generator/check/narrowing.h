// An encoding may take less than its instruction does: fewer registers, smaller numbers, one form of an operand.
#pragma once

#include "check/encodings.h"

namespace cg::gen {

/// The operands of an instruction as one `encoding` line sees them. A form that it names gives way to its fields.
class Narrowing {
 public:
  /// `head` is the line's first word, whose arguments are patterns for the operands.
  Narrowing(Checker& checker, const Expr& head, const std::vector<Parameter>& given);

  /// The syntax may name those fields, and also their operands as wholes.
  std::vector<SyntaxPiece> syntax(const Expr& string, const SyntaxNames& names) const;

  std::vector<Parameter> parameters;

 private:
  struct Opened {
    Parameter whole;
    const Form* form;
    int firstField;
  };

  void open(const Parameter& whole, const Expr& pattern);
  void narrow(Parameter& parameter, const Expr& pattern);
  const OperandType* typeIn(const Expr& pattern) const;

  Checker& checker_;
  std::vector<Opened> opened_;
};

}  // namespace cg::gen
