// Hooks for the sections and directives that only one target has. An object and assembly text each use one half.
#pragma once

#include <vector>

#include "emit/emitter.h"
#include "emit/object.h"
#include "emit/text.h"

namespace cg {

/// The const members run on the workers, concurrently. The others run on one thread, in the order of the module.
class FormatExtension {
 public:
  virtual ~FormatExtension() = default;

  /// Appends whatever `addFunction` will need to know, as the function is gone by then.
  virtual void summarize(const Function& /*function*/, std::vector<u8>& /*summary*/) const {}
  /// The function's symbol has its section, offset and size.
  virtual void addFunction(Object& /*object*/, SymbolId /*function*/, std::span<const u8> /*summary*/) {}
  virtual void finishObject(Object& /*object*/, const EmitContext& /*context*/) {}

  virtual void printFileStart(Text& /*text*/, const EmitContext& /*context*/) {}
  /// Between the function's name and its first instruction.
  virtual void printFunctionStart(Text& /*text*/, const Function& /*function*/) const {}
  virtual void printFunctionEnd(Text& /*text*/, const Function& /*function*/) const {}
};

/// The target's extension, or one that does nothing.
inline std::unique_ptr<FormatExtension> extensionFor(const Target& target) {
  return target.makeExtension ? target.makeExtension() : std::make_unique<FormatExtension>();
}

}  // namespace cg
