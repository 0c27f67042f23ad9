// Finds the instruction whose syntax a statement follows.
#pragma once

#include "assemble/symbols.h"
#include "target/prefix.h"

namespace cg::assembling {

struct Match {
  Instr* instr = nullptr;
  // The operand whose value is not known yet, if there is one
  const OperandType* type = nullptr;
  u32 use = 0;
  Expression value;
  bool isLiteral = false;          ///< The operand is the address of a word that holds the value.
  std::string_view assumedSuffix;  ///< Of the encoding, if another assembler might find that a shorter one will do.
};

/// Fills in the operand that had to wait.
inline void setOperand(const Match& match, Operand operand) {
  operand.form = match.instr->use(match.use).form;
  match.instr->use(match.use) = operand;
}

class Matcher {
 public:
  /// The nearest that any instruction came to a statement.
  struct Miss {
    size_t offset = 0;
    std::string problem;
  };

  /// Instructions are made for `function`, in no block.
  Matcher(Function& function, Symbols& symbols);

  /// Unless `anyOperandMayWait`, only an operand that is meant for an address takes a value that is not known yet.
  std::optional<Match> match(std::string_view statement, FeatureSet features, bool anyOperandMayWait);
  const Miss& miss() const { return miss_; }

  PrefixTracker prefix;  ///< The caller shows it each instruction.

 private:
  /// The syntax that is left, in one instruction or form, and then in what holds that.
  struct Rest {
    std::span<const SyntaxPiece> syntax;
    std::span<const Parameter> parameters;
    size_t next = 0;
    u32 firstUse = 0;
    const Rest* outer = nullptr;
  };

  /// What speaks against an instruction whose syntax has matched; empty if nothing does.
  std::string_view finishMatch(const InstrInfo& info);
  bool matchRest(Rest rest, Scanner scanner);
  bool matchForms(const Parameter& parameter, const Rest& rest, Scanner scanner);
  bool matchRegister(const Parameter& parameter, const Rest& rest, Scanner scanner);
  bool matchList(const Parameter& parameter, const Rest& rest, Scanner scanner);
  bool matchImmediate(const Parameter& parameter, const Rest& rest, Scanner scanner);
  bool matchNumber(const Parameter& parameter, i64 value, const Rest& rest, Scanner scanner);
  Operand& operandOf(const Parameter& parameter, const Rest& rest);
  bool missAt(Scanner scanner, std::string_view problem = {});

  Function& function_;
  const Target& target_;
  Symbols& symbols_;
  bool anyOperandMayWait_ = false;
  FeatureSet features_ = 0;
  const InstrInfo* info_ = nullptr;
  std::vector<Operand> operands_;
  u8 predicate_ = Instr::kAlways;
  bool namesEncoding_ = false;  ///< The statement has the suffix of one.
  Match match_;
  Miss miss_;
  /// Many instructions look for a register at the same place.
  std::string_view lastWord_;
  Reg lastRegister_ = kNoReg;
};

/// Calls `take(value, scanner)` for each predicate that can be read at once, until it returns true.
template <class Take>
bool forPredicates(const Target& target, Scanner scanner, Take&& take) {
  const auto attempt = [&](std::string_view spelling, size_t value) {
    Scanner after = scanner;
    return after.matchHere(spelling) && take(static_cast<u8>(value), after);
  };
  for (size_t value = 0; value < target.predicate->spellings.size(); ++value) {
    if (attempt(target.predicate->spellings[value], value)) return true;
  }
  return std::ranges::any_of(target.assembler.predicateSynonyms,
                             [&](const PredicateSynonym& synonym) { return attempt(synonym.spelling, synonym.value); });
}

/// Takes a register, or a range such as "r4-r7", and gives the mask of encodings. Zero if there is none in the class.
u64 takeRegisterRange(const Target& target, Scanner& scanner, ClassId id);

/// The number that an operand holds for a value as it is written, if it can hold it.
std::optional<i64> fitted(const OperandType& type, i64 value);

/// What the statement means if it is written in the given other way.
std::optional<std::string> respell(const Target& target, const Respelling& respelling, std::string_view statement);

}  // namespace cg::assembling
