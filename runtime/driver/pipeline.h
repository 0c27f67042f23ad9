// Takes one function from generic operations to finished machine code.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "ir/function.h"

namespace cg {

/// Each worker has its own, as the passes keep their buffers in it.
class Pipeline {
 public:
  /// Called after each pass that runs, with its name.
  using Observer = std::function<void(std::string_view pass, const Function&)>;

  Pipeline();
  ~Pipeline();

  /// Needs a function as the reader leaves it, with its subtarget set. Leaves its blocks in their final order,
  /// holding only machine instructions, `label`, `align` and `data`; references are to symbols and labels only.
  /// With Options::verify it also checks the function after each pass.
  void run(Function& function, const Observer& afterPass);

  static std::span<const std::string_view> passNames();

 private:
  struct Passes;
  std::unique_ptr<Passes> passes_;
};

}  // namespace cg
