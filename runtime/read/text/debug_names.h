// The numbers that the names in debug information stand for.
#pragma once

#include "support/integers.h"

namespace cg::reading {

/// `word` is a lexer's. Zero for the names that nothing tells apart.
i64 valueOfDebugName(u64 word);

}  // namespace cg::reading
