#include "driver/builtin_targets.h"

namespace cg {

namespace amdgpu {
extern const Target kTarget;
}

namespace arm {
extern const Target kTarget;
}

namespace bpf {
extern const Target kTarget;
}

std::span<const Target* const> builtinTargets() {
  static constexpr const Target* kTargets[] = {&arm::kTarget, &bpf::kTarget, &amdgpu::kTarget};
  return kTargets;
}

}  // namespace cg
