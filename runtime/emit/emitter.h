// Turns finished functions and the module's data into an object file or assembly text.
#pragma once

#include <memory>
#include <span>
#include <string>

#include "target/subtarget.h"

namespace cg {

/// What is being compiled. All of it outlives the emitter.
struct EmitContext {
  const Module& module;
  const Machine& machine;
  /// The features of the module's functions, or the default ones if it has no function. Never empty.
  std::span<const FeatureSet> featureSets;
};

/// Each thread has its own.
class FunctionEmitter {
 public:
  virtual ~FunctionEmitter() = default;

  /// Takes `Module::bodies[index]` as the pipeline leaves it, and keeps no pointer into it.
  virtual void emit(u32 index, const Function& function) = 0;
};

class ModuleEmitter {
 public:
  virtual ~ModuleEmitter() = default;

  /// The result lives as long as this does. Not for concurrent use.
  virtual FunctionEmitter& addFunctionEmitter() = 0;
  /// The contents of the file, once every body is emitted. They do not depend on who emitted which, or when.
  virtual std::string finish() = 0;
};

std::unique_ptr<ModuleEmitter> makeObjectEmitter(const EmitContext& context);
std::unique_ptr<ModuleEmitter> makeAssemblyEmitter(const EmitContext& context);

}  // namespace cg
