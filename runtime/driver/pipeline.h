// Takes one function from generic operations to finished machine code.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ir/function.h"

namespace cg {

/// Called after each pass that runs, with its name.
using PassObserver = std::function<void(std::string_view pass, const Function&)>;

/// Needs a function as the reader leaves it, with its subtarget set. Leaves its blocks in their final order,
/// holding only machine instructions, `label`, `align` and `data`; references are to symbols and labels only.
/// With Options::verify it also checks the function after each pass.
void runPipeline(Function& function, const PassObserver& afterPass);

std::vector<std::string_view> passNames(bool onlyOptional = false);

}  // namespace cg
