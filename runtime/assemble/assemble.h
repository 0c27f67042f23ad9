// The assembler. It reads statements by the `syntax` of the target's instructions, and encodes them by their `bits`.
//
// Most inline assembly needs nothing outside its own statement, and becomes instructions of its function. A module
// with any other assembly is printed as text, and that text is assembled.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "support/error.h"
#include "target/subtarget.h"

namespace cg {

namespace assembling {
class Assembler;
struct FileAssembler;
}  // namespace assembling

struct TextPosition {
  u32 line = 1, column = 1;
};

class AssemblyError : public Error {
 public:
  AssemblyError(std::string_view problem, TextPosition where, std::string_view statement)
      : Error(fmt::format("{}, in `{}`", problem, excerpt(statement))), position(where) {}

  TextPosition position;

 private:
  static std::string excerpt(std::string_view statement);
};

/// The symbols of a module, and the macros and constants of its own assembly. Workers share it.
class AssemblyScope {
 public:
  AssemblyScope(const Module& module, Machine& machine, FeatureSet features);
  ~AssemblyScope();

  /// Null if the module has no assembly.
  const assembling::Assembler* outer() const;
  /// By the name that it has in assembly.
  SymbolId findSymbol(std::string_view name) const;

 private:
  const Module& module_;
  const Target& target_;
  std::unique_ptr<assembling::FileAssembler> assembly_;
  mutable std::once_flag indexed_;
  mutable std::unordered_map<std::string, SymbolId> symbols_;
};

/// Needs blocks laid out. Replaces each statement of inline assembly by its instructions, or else by `Op::Text`.
void assembleStatements(Function& function);

/// The contents of an object file.
std::string assembleFile(std::string_view text, Machine& machine, FeatureSet features);

}  // namespace cg
