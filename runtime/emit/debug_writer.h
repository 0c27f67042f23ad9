// How an emitter tells a writer of debug information about the code, the same for an object and for assembly text.
#pragma once

#include <vector>

#include "emit/outline.h"

namespace cg {

/// An instruction that starts its function, comes from another place in the source than the last, or refers to a symbol
/// that the module does not define. One instruction may have several marks.
struct CodeMark {
  u32 position = 0;         ///< In the function's bytes or text.
  SourceLocation location;  ///< Empty unless it changes here.
  SymbolId symbol;
  /// Set if the reference has a modifier of the extension's: the field then holds the writer's number for the symbol.
  const OperandType* field = nullptr;
  u32 hole = 0;  ///< The emitter's note of where that number goes.
};

/// A symbol of the outline's object, and a distance from it.
struct CodePlace {
  SymbolId base;
  i64 offset = 0;
};

/// It runs on one thread once every function is compiled, in the order of the module.
class DebugWriter {
 public:
  virtual ~DebugWriter() = default;

  virtual void startFunction(SymbolId function, MetadataId subprogram) = 0;
  /// The first is at the function's start.
  virtual void addMark(const CodeMark& mark, CodePlace place) = 0;
  /// For a symbol that a mark with a field has named.
  virtual i64 numberFor(SymbolId symbol) = 0;
  /// Adds its sections and their data to the outline.
  virtual void finish() = 0;
};

/// Collects the marks of one function.
class CodeMarker {
 public:
  void start(const Function& function);
  /// Takes each instruction and datum in turn. Returns the mark that has a field, if it gets one.
  CodeMark* note(const Instr& instr, u32 position) { return isWanted_ ? addMarks(instr, position) : nullptr; }
  std::span<const CodeMark> marks() const { return marks_; }

 private:
  CodeMark* addMarks(const Instr& instr, u32 position);

  bool isWanted_ = false;
  const Function* function_ = nullptr;
  SourceLocation location_;
  std::vector<CodeMark> marks_;
};

/// `None` if the target's objects have no debug information. One with no writer of its own gets DWARF if it can.
DebugDetail debugDetailFor(const Target& target);
inline bool getsDwarf(const Module& module, const Target& target) {
  return module.hasDebugInfo && debugDetailFor(target) == DebugDetail::Everything;
}

/// Fails if the number does not fit the mark's field. `writer` is null if the module has no debug information.
i64 numberFor(const CodeMark& mark, DebugWriter* writer, const Module& module);

}  // namespace cg
