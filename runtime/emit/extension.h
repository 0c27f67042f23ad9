// Hooks for the sections and directives that only one target has. An object and assembly text each use one half.
#pragma once

#include <vector>

#include "emit/debug_writer.h"
#include "emit/emitter.h"
#include "emit/exception_table.h"
#include "emit/object.h"
#include "emit/spelling.h"
#include "emit/text.h"
#include "support/error.h"

namespace cg {

class ElfFile;

/// The operands of a directive in assembly text. Each call takes the next, or fails.
class DirectiveReader {
 public:
  virtual ~DirectiveReader() = default;

  /// Takes the character if it is next.
  virtual bool accept(char character) = 0;
  virtual void expect(char character) = 0;
  virtual i64 number() = 0;
  /// A string in quotes, or else what comes before the next comma.
  virtual std::string_view text() = 0;
  virtual SymbolId symbol() = 0;
  virtual const RegisterInfo& oneRegister() = 0;
  /// A list such as "r4-r7, lr", as the step that pushes it.
  virtual FrameStep savedRegisters() = 0;

  virtual const Target& target() const = 0;
  /// A temporary symbol for the current place.
  virtual SymbolId here() = 0;
  /// The statements that follow go in this section.
  virtual void switchTo(SectionId section) = 0;
  /// Lets the statements that follow use more features.
  virtual void enable(FeatureSet features) = 0;
};

/// The const members run on the workers, concurrently. The others run on one thread, in the order of the module.
class FormatExtension {
 public:
  virtual ~FormatExtension() = default;

  /// For a module with debug information. It serves both an object and assembly text.
  virtual std::unique_ptr<DebugWriter> makeDebugWriter(const Module& /*module*/, Outline& /*outline*/) {
    return nullptr;
  }

  /// Appends whatever `describeFunctions` and `addFunction` will need to know, as the function is gone by then.
  virtual void summarize(const Function& /*function*/, std::vector<u8>& /*summary*/) const {}
  /// Adds data that describes the functions, for both an object and assembly text. There is a summary for each body.
  virtual void describeFunctions(Outline& /*outline*/, const EmitContext& /*context*/,
                                 std::span<const std::span<const u8>> /*summaries*/) {}
  /// The function's symbol has its section, offset and size.
  virtual void addFunction(Object& /*object*/, SymbolId /*function*/, std::span<const u8> /*summary*/) {}
  /// In its place, for a function whose exception table goes with its unwind table.
  virtual void addFunctionWithHandlers(Object& /*object*/, SymbolId /*function*/, std::span<const u8> /*summary*/,
                                       const ExceptionTable& /*table*/) {
    refuseHandlers();
  }
  virtual void finishObject(Object& /*object*/, const EmitContext& /*context*/) {}

  virtual void printFileStart(Text& /*text*/, const EmitContext& /*context*/) {}
  /// Between the function's name and its first instruction.
  virtual void printFunctionStart(Text& /*text*/, const Function& /*function*/) const {}
  virtual void printHandlers(Text& /*text*/, const ExceptionTable& /*table*/, const SymbolNames& /*names*/) const {
    refuseHandlers();
  }
  virtual void printFunctionEnd(Text& /*text*/, const Function& /*function*/) const {}

  // For an object that is made from assembly text, in place of all the above
  /// Returns false if the directive is not the target's.
  virtual bool readDirective(Object& /*object*/, std::string_view /*name*/, DirectiveReader& /*operands*/) {
    return false;
  }
  virtual void finishAssembly(Object& /*object*/) {}

  // For a file that is read back
  /// Sets the processor and the features that the file's flags name, where the options have none.
  virtual void readFlags(u32 /*flags*/, Options& /*options*/) const {}
  virtual std::string launch(const ElfFile& /*code*/, const Subtarget& subtarget, std::string_view /*request*/) const {
    fail("{} has no kernels to launch", subtarget.target.name);
  }

 private:
  [[noreturn]] static void refuseHandlers() { fail("exception tables are not supported in this object format"); }
};

/// The target's extension, or one that does nothing.
inline std::unique_ptr<FormatExtension> extensionFor(const Target& target) {
  return target.makeExtension ? target.makeExtension() : std::make_unique<FormatExtension>();
}

}  // namespace cg
