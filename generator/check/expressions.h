// Checks expressions, statements and patterns within one rule, helper or instruction.
#pragma once

#include <functional>

#include "check/checker.h"

namespace cg::gen {

/// Where an expression is evaluated, which decides what it may use.
enum class Stage : u8 {
  Pure,       ///< Integers only.
  Features,   ///< Integers and features.
  Values,     ///< Before allocation: instructions take values and give values.
  Allocated,  ///< After allocation: instructions take registers, for their results too.
  Meaning,    ///< In `does`: as `Values`, with assignments to results, registers and state.
};

/// A form of a compound operand, and the expression that stands for each of its fields (null for a zero offset).
struct FormMatch {
  size_t form;
  std::vector<const Expr*> fields;
};

class Scope {
 public:
  Scope(Checker& checker, Stage stage) : checker_(checker), stage_(stage) {}

  Effects effects;
  /// Whether machine instructions may be used; legalising and combining yield generic operations only.
  bool allowsInstructions = true;

  void bind(const std::string& name, Sort sort, Location where);
  const Sort* variable(const std::string& name) const;

  Term check(const Expr& expr);
  Term integer(const Expr& expr) { return expect(expr, Sort::Int); }
  /// An expression that must give a value of `type` (any, if that is unset), or a constant that can be one.
  Term value(const Expr& expr, Type type = {});

  /// A pattern for a value, which binds its variables.
  Pattern valuePattern(const Expr& expr);
  /// A pattern for an instruction after allocation.
  Pattern allocatedPattern(const Expr& expr);

 private:
  // expressions.cpp
  Term expect(const Expr& expr, Sort::Kind kind);
  Term name(const Expr& expr);
  Term typeName(const std::string& text, Location where);
  Term binary(const Expr& expr);
  Term conditional(const Expr& expr);
  Term sequence(const Expr& expr);
  Term let(const Expr& expr);
  Term assignment(const Expr& expr);
  void needFunction(const Expr& expr);
  void needValues(const Expr& expr);

  // calls.cpp
  Term call(const Expr& expr);
  Term argument(const Expr& expr, Sort::Kind kind);
  Term callBuiltin(const Expr& expr, const Builtin& builtin);
  Term callHelper(const Expr& expr, const Helper& helper);
  Term callLibrary(const Expr& expr);
  Term callOperation(const Expr& expr, const Operation& operation);
  Term callAllocatedOperation(const Expr& expr, const Operation& operation);
  Term callInstruction(const Expr& expr, const Instruction& instruction);
  Term operandArgument(const Expr& expr, const OperandType& type);
  Term formArgument(const Expr& expr, const OperandType& type);
  Term librarySymbol(const Expr& expr);

  // patterns.cpp
  Pattern bound(Pattern pattern, const std::string& variable, Sort sort);
  void constrainType(Pattern& pattern, const std::string& text);
  std::optional<i64> literal(const Expr& expr);
  Pattern annotatedPattern(const Expr& expr);
  Pattern operationPattern(const Expr& expr);
  Pattern leafPattern(const Expr& expr, Sort sort);
  Pattern operandPattern(const Expr& expr, const OperandType& type);

  Checker& checker_;
  Stage stage_;
  std::map<std::string, Sort> variables_;
};

std::string describe(const Sort& sort);
/// The sort of a parameter of this type, in a rule for the given stage.
Sort sortOf(const OperandType& type, Stage stage);
/// The sort that a letter of an operation's signature has after allocation.
Sort::Kind allocatedSort(char letter);
void expectArguments(const Expr& call, size_t count);

/// Finds the form whose meaning has the shape of `expr`. `accepts` says whether a leaf can fill a field.
std::optional<FormMatch> matchForm(const OperandType& type, const Expr& expr,
                                   const std::function<bool(const Expr&, const OperandType&)>& accepts);

}  // namespace cg::gen
