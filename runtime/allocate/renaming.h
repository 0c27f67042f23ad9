// Where some registers make instructions shorter, gives those to the parts that are named most often.
//
// The allocator takes registers as it comes to need them, and cannot know which will be busy. But those that no
// instruction asks for by name or destroys are all alike, so afterwards they can trade places throughout the function.
#pragma once

#include "allocate/registers.h"

namespace cg {

class Renaming {
 public:
  /// Before allocation, while only the operands that must be in a register have one.
  explicit Renaming(Function& function);
  void apply();

 private:
  Function& function_;
  const Target& target_;
  UnitSet pinned_;
};

}  // namespace cg
