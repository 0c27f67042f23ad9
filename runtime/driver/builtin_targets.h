// The targets that were built with the runtime. The library `cg_targets` defines the list.
#pragma once

#include <span>

#include "target/target.h"

namespace cg {

std::span<const Target* const> builtinTargets();

}  // namespace cg
