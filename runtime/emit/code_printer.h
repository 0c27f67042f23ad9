// Prints finished code as assembly, from the syntax that the target's description gives.
#pragma once

#include "emit/debug_writer.h"
#include "emit/spelling.h"
#include "target/target.h"

namespace cg {

class CodePrinter {
 public:
  /// `nameInCode` is the outline's.
  CodePrinter(const Target& target, const SymbolNames& names, const Table<SymbolId, SymbolId>& nameInCode, Text& text)
      : target_(target), names_(names), nameInCode_(nameInCode), text_(text), used_(nameInCode.size()) {}

  /// Prints the instructions, labels and data. `number` keeps the labels apart from those of other functions.
  void print(const Function& function, u32 number);
  /// The tables that the last function takes the addresses of its blocks from; see ObjectInfo::labelTables.
  void printLabelTables(std::string_view codeSection);
  /// Whether any function so far refers to this symbol of the module.
  bool hasUsed(SymbolId symbol) const { return used_[symbol.index]; }
  void markUsed(SymbolId symbol) { used_[symbol.index] = true; }
  /// Those of the last function. The text lacks the number of each that has a field.
  std::span<const CodeMark> marks() const { return marker_.marks(); }
  void printImmediate(const OperandType& type, i64 value);

 private:
  void printDirective(const Instr& instr);
  void printDataDirective(const Instr& data);
  void printInstruction(const Instr& instr);
  void printSyntax(const Instr& instr, std::span<const SyntaxPiece> syntax, std::span<const Parameter> parameters,
                   u32 firstUse);
  void printOperand(const OperandType& type, Operand operand);
  void printReference(const Reference& reference, bool isAbsolute);
  std::string tableName(size_t index) const;
  void printLabel(LabelId label);

  const Target& target_;
  const SymbolNames& names_;
  const Table<SymbolId, SymbolId>& nameInCode_;
  Text& text_;
  std::vector<bool> used_;
  const Function* function_ = nullptr;
  Text labelPrefix_;
  std::vector<LabelId> tables_;
  CodeMarker marker_;
  CodeMark* unfinished_ = nullptr;  ///< Of the current instruction.
};

}  // namespace cg
