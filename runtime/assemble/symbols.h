// Names and expressions. An expression is folded as it is read; what is left waits until its labels have places.
#pragma once

#include <unordered_map>

#include "assemble/scanner.h"
#include "emit/object.h"
#include "target/target.h"

namespace cg::assembling {

struct Node;

/// A plain number unless it has a node.
struct Expression {
  i64 number = 0;
  const Node* node = nullptr;
};

/// What an expression comes to: `modifier(plus) - minus + addend`.
struct Sum {
  SymbolId plus, minus;
  i64 addend = 0;
  u8 modifier = 0;

  bool isNumber() const { return !plus && !minus; }
};

class Symbols {
 public:
  /// The constants of `outer` can be used too.
  Symbols(const Target& target, Object& object, Arena& arena, const Symbols* outer)
      : target_(target), object_(object), arena_(arena), outer_(outer) {}

  /// What "." stands for is the end of this section.
  SectionId section;

  /// Declares it if it is new.
  SymbolId named(std::string_view name);
  /// As it is written.
  std::string nameOf(SymbolId id) const;
  bool isDefined(std::string_view name) const;
  SymbolId here();
  SymbolId temporary();
  /// The name of a section stands for its start, unless a symbol has that name.
  void placeSectionNames();
  /// Puts a symbol at the current place.
  void place(SymbolId id);
  SymbolId defineLabel(std::string_view name);
  SymbolId defineVariable(std::string_view name, Expression value);
  /// Gives a variable the place or the number that it comes to, once every label has its place.
  void settle(SymbolId variable);

  /// Takes nothing if no expression starts here. Unless `anyName`, the name of a register is not one.
  std::optional<Expression> parse(Scanner& scanner, bool anyName = true);
  Expression expect(Scanner& scanner);
  Expression refer(SymbolId id);
  /// The modifier of an expression that is written with one at its front.
  static u8 modifierOf(Expression expression);
  /// By the places that labels have so far. The distance to a function from a label in `place` is left to the linker,
  /// as it is in compiled code.
  Sum evaluate(Expression expression, SectionId place = {}) const;
  /// Nothing where that fails, as it may succeed once more labels have places.
  std::optional<Sum> evaluateSoFar(Expression expression) const;
  /// Fails unless it comes to a plain number.
  i64 number(Expression expression) const;

 private:
  class Parser;
  /// A label such as "1:" can be defined many times.
  struct NumberedLabel {
    SymbolId previous, next;
  };

  const Expression* valueOf(SymbolId id) const;
  const Expression* constant(std::string_view name) const;
  SymbolId numbered(std::string_view digits, bool forwards);
  Sum evaluate(Expression expression, SectionId place, u32& steps) const;
  Sum combine(Sum left, Sum right, SectionId place) const;

  const Target& target_;
  Object& object_;
  Arena& arena_;
  const Symbols* outer_;
  std::unordered_map<std::string_view, SymbolId> names_;
  std::unordered_map<std::string, NumberedLabel> numbered_;
  std::unordered_map<u32, Expression> variables_;
};

/// In either case. `kNoReg` if the word names none.
Reg registerNamed(const Target& target, std::string_view word);

}  // namespace cg::assembling
