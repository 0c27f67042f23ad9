// Checked expressions and patterns: every name is resolved, and every node has a sort.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/type.h"
#include "syntax/diagnostics.h"

namespace cg::gen {

struct Builtin;
struct Helper;
struct Instruction;
struct Matcher;
struct OperandType;
struct Operation;
struct RegisterClass;

/// What kind of thing an expression stands for.
struct Sort {
  enum Kind : u8 {
    Nothing,
    Int,  ///< Known while compiling. Conditions are integers too.
    TypeName,
    Value,  ///< Known only when the compiled code runs.
    TwoValues,
    Register,
    Address,  ///< A symbol, label, slot or literal, with an offset.
    Successor,
    Text,
    Compound,
  };

  Kind kind = Nothing;
  Type type;                             ///< Of a value, or the type named, where the description fixes it.
  const OperandType* operand = nullptr;  ///< Of a compound.
};

struct Term {
  enum class Kind : u8 {
    Number,
    Variable,
    TypeName,
    Register,  ///< `number` is its index.
    Feature,   ///< `number` is its index.
    State,
    Symbol,  ///< A library symbol; `number` is unused.
    Text,
    Unary,
    Binary,
    Conditional,
    Slice,
    Tuple,
    Constant,  ///< type, integer
    Fits,      ///< Whether an integer is a valid `operand`.
    Modified,  ///< `number` is the modifier's index.
    Form,      ///< Form `number` of `operand`, from its fields.
    Builtin,
    Helper,
    Matcher,
    Operation,
    Instruction,
    LibraryCall,  ///< `number` is LLVM's calling convention. Children: the symbol, then the arguments.
    Refusal,
    Let,  ///< The value, then a variable for each name.
    Assignment,
    Label,
    Sequence,
  };

  Kind kind = Kind::Number;
  Sort sort;
  Location where;
  std::string text;
  i64 number = 0;
  std::vector<Term> children;
  std::vector<Term> qualifier;  ///< At most one: the type after a dot, or the predicate after `when`.

  const gen::Builtin* builtin = nullptr;
  const gen::Helper* helper = nullptr;
  const gen::Matcher* matcher = nullptr;
  const gen::Operation* operation = nullptr;
  const gen::Instruction* instruction = nullptr;
  const OperandType* operand = nullptr;
};

struct Pattern {
  enum class Kind : u8 {
    Any,
    Literal,  ///< Equals `number`.
    Number,   ///< Any constant number, or one that fits `operand`.
    Symbol,   ///< A constant address, of each of the three kinds.
    Slot,
    Label,
    Register,  ///< Register `number`, or any of `registerClass`.
    Compound,  ///< A value that some form of `operand` can absorb.
    Form,      ///< Form `number` of `operand`, with patterns for its fields.
    Operation,
    Instruction,
  };

  Kind kind = Kind::Any;
  Location where;
  Sort sort;             ///< Of the variable.
  std::string variable;  ///< Empty if none. A variable that occurs twice must be the same both times.
  i64 number = 0;
  Type type;                 ///< Of the value, or the main type of the operation, if the pattern fixes it.
  std::string typeVariable;  ///< Or the name that the pattern gives that type.
  std::vector<Pattern> children;
  std::vector<Pattern> predicate;  ///< At most one. Without it, an instruction must be unconditional.

  const gen::Operation* operation = nullptr;
  const gen::Instruction* instruction = nullptr;
  const OperandType* operand = nullptr;
  const RegisterClass* registerClass = nullptr;
};

struct Rule {
  Location where;
  std::vector<Pattern> patterns;  ///< One, except in a peephole.
  std::optional<Term> guard;
  Term result;
};

/// The value of a term that uses only numbers, pure functions and the given variables.
i64 evaluate(const Term& term, const std::vector<std::pair<std::string, i64>>& variables = {});

}  // namespace cg::gen
