// Reads LLVM IR, as bitcode or as text: the module's globals at once, and each function body when a worker asks.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "target/target.h"

namespace cg {

/// Decodes function bodies. Each thread has its own.
class BodyReader {
 public:
  virtual ~BodyReader() = default;

  /// Fills a function that was reset to `Module::bodies[index]`, with types, definitions and dominance checked
  /// and its control flow analysed.
  virtual void read(u32 index, Function& function) = 0;
};

class ModuleReader : public MetadataSource {
 public:
  virtual std::unique_ptr<BodyReader> newBodyReader() const = 0;
  /// How much of the input the bodies take.
  virtual u64 bodyBytes() const = 0;
};

/// Gives the target for the module's triple, which may be empty. It is called once, before any global is laid out.
using TargetChooser = std::function<const Target&(std::string_view triple)>;

/// `input` and `module` must outlive the reader. Symbols may be appended to the module before bodies are read.
std::unique_ptr<ModuleReader> readModule(std::string_view input, Module& module, const TargetChooser& chooseTarget);

}  // namespace cg
