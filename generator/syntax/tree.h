// A description as written, before any name has a meaning.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "syntax/diagnostics.h"

namespace cg::gen {

/// An expression, a pattern or a statement.
struct Expr {
  enum class Kind : u8 {
    Name,
    Number,
    String,
    Call,         ///< text.suffix(children)
    Unary,        ///< text is the operator
    Binary,       ///< text is the operator
    Conditional,  ///< condition, then, else
    Slice,        ///< subject, high bit, low bit
    Tuple,
    Annotated,  ///< text: suffix
    Bound,      ///< text @ child
    When,       ///< instruction, predicate
    Let,        ///< value, then the names
    Assignment,
    Label,
    Sequence,
  };

  Kind kind = Kind::Name;
  Location where;
  std::string text;
  std::string suffix;
  std::vector<Expr> children;
  bool afterComma = false;  ///< For an item of a setting.

  bool isName(std::string_view name) const { return kind == Kind::Name && text == name; }
};

struct ParameterSyntax {
  Expr name;
  std::vector<Expr> words;  ///< Modifiers such as `out`, then the type.
};

struct Declaration {
  enum class Kind : u8 { Family, Helper, Rule, Matcher, Operand, Form, Instruction, Setting };

  Kind kind = Kind::Setting;
  Location where;
  std::string keyword;  ///< Of a setting; the set of a rule; `instr` or `pseudo`; `default` or `def`.
  Expr name;
  std::vector<ParameterSyntax> parameters;
  std::vector<Expr> items;  ///< The words of a setting, the patterns of a rule, or the rows of a family.
  std::optional<Expr> guard;
  std::optional<Expr> body;  ///< The statements of a helper, a rule or an instruction.
  std::vector<Declaration> members;
};

/// Reads a file and those that it includes. A file is read once, however often it is named.
std::vector<Declaration> parseFile(const std::string& path, bool isPrelude, Diagnostics& diagnostics);

/// Replaces each family, at any depth, by a copy of its body for each row.
std::vector<Declaration> expandFamilies(std::vector<Declaration> declarations, Diagnostics& diagnostics);

/// Replaces each `format` line of an instruction by the lines of the format that it names.
std::vector<Declaration> expandFormats(std::vector<Declaration> declarations, Diagnostics& diagnostics);

}  // namespace cg::gen
