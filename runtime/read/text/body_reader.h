// Parses the instructions of a function in text, and hands each to the builder.
#pragma once

#include "read/lower/module_builder.h"
#include "read/text/outline.h"

namespace cg::reading {

std::unique_ptr<BodyReader> newTextBodyReader(const Outline& outline, const ModuleBuilder& module);

}  // namespace cg::reading
