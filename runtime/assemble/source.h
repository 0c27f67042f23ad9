// Turns text into the statements to assemble: drops comments, expands macros and repetitions, and follows conditions.
#pragma once

#include "assemble/assemble.h"
#include "assemble/symbols.h"

namespace cg::assembling {

struct Statement {
  std::string_view text;
  TextPosition position;
};

class Source {
 public:
  /// The macros of `outer` can be used too.
  Source(const Target& target, Symbols& symbols, Arena& arena, const Source* outer)
      : comment_(target.object.comment), symbols_(symbols), arena_(arena), outer_(outer) {}

  void open(std::string_view text);
  /// Moves to the next statement, which lasts as long as the text and the arena. Returns false at the end.
  bool advance();
  const Statement& current() const { return current_; }
  bool isExpanding() const { return !expansions_.empty(); }
  /// Whether a condition that failed leaves out the current statement.
  bool isSkipping() const { return !conditions_.empty() && !conditions_.back().isActive; }
  /// Acts on the statement and returns true, if it is for the source and not for the assembler.
  bool control(Scanner& scanner);

  bool missedSymbol = false;  ///< A condition found a symbol undefined, which other text of the file may define.

 private:
  struct Parameter {
    std::string_view name, value;
    bool isRequired = false, takesRest = false;
  };
  struct Macro {
    std::vector<Parameter> parameters;
    std::span<const Statement> body;
  };
  /// A macro or a repetition, under way.
  struct Expansion {
    std::span<const Statement> body;
    std::vector<Parameter> arguments;
    std::vector<std::string_view> values;  ///< For the one argument of `.irp`, by round.
    u64 rounds = 1, round = 0;
    size_t next = 0;
    size_t conditions = 0;  ///< How many were open at its start.
    std::optional<u64> macroNumber;
  };
  struct Condition {
    bool isActive, wasTaken;
    Statement start;
  };

  bool nextStatement();
  bool splitText();
  void skipText(size_t count);
  std::string_view substitute(std::string_view text, const Expansion& expansion);
  void charge(u64 bytes);

  bool controlCondition(std::string_view keyword, Scanner& scanner);
  bool test(std::string_view kind, Scanner& scanner);
  i64 number(Scanner& scanner);
  std::span<const Statement> readBody(bool ofMacro);
  void start(Expansion expansion);
  void repeat(Scanner& scanner);
  void repeatOver(Scanner& scanner, bool characters);
  void defineMacro(Scanner& scanner);
  const Macro* findMacro(const std::string& name) const;
  void callMacro(const Macro& macro, Scanner& scanner);
  void exitMacro();

  std::string_view comment_;
  Symbols& symbols_;
  Arena& arena_;
  const Source* outer_;

  std::string_view text_;  ///< What is still to be split.
  TextPosition position_;
  Statement current_;
  std::vector<Expansion> expansions_;
  std::vector<Condition> conditions_;
  std::unordered_map<std::string, Macro> macros_;
  u64 macroCalls_ = 0;
  u64 expandedBytes_ = 0;
};

}  // namespace cg::assembling
