// Checks how instructions and operands are written and encoded.
#pragma once

#include "check/checker.h"
#include "check/clauses.h"

namespace cg::gen {

/// What the holes of an instruction's syntax stand for, besides its parameters.
struct SyntaxNames {
  std::string mnemonic, opcode, suffix;
  bool predicable = false;
};

/// `{name}` is a parameter, and `\{` a brace.
std::vector<SyntaxPiece> checkSyntax(const Expr& string, const std::vector<Parameter>& parameters,
                                     const SyntaxNames* names = nullptr);

/// In `bits`, each name stands for its encoding. Commas separate words, which are stored one after another.
/// A slice of `own` stands for some of the bits of `shared`.
std::vector<Word> checkBits(Checker& checker, const Clause& clause, const std::vector<Parameter>& parameters,
                            bool predicable, const Word& shared = {});
/// Likewise, for words that must each have the size of an integer.
std::vector<Word> checkWords(Checker& checker, const Clause& clause, const std::vector<Parameter>& parameters,
                             bool predicable, const Word& shared = {});

/// Gives the instruction its syntax and bits or, if it has `encoding` lines, returns an entry for each of those.
std::vector<Instruction> checkEncodings(Checker& checker, const Clauses& clauses, Instruction& instruction);

}  // namespace cg::gen
