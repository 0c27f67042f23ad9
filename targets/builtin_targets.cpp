#include "driver/builtin_targets.h"

namespace cg {

namespace arm {
extern const Target kTarget;
}

std::span<const Target* const> builtinTargets() {
  static constexpr const Target* kTargets[] = {&arm::kTarget};
  return kTargets;
}

}  // namespace cg
