// No reader checks metadata, so whoever follows its links must.
#pragma once

#include "ir/metadata.h"
#include "support/error.h"

namespace cg::dwarf {

[[noreturn]] inline void reject(std::string_view problem) { fail("the debug information is malformed: {}", problem); }

/// Rejects a chain of nodes that comes back on itself, by Brent's method.
class ChainGuard {
 public:
  void step(MetadataId node) {
    if (node && node == marked_) reject("its nodes form a circle");
    if (std::has_single_bit(++steps_)) marked_ = node;
  }

 private:
  MetadataId marked_;
  u64 steps_ = 0;
};

}  // namespace cg::dwarf
