#include "emit/extension.h"

namespace cg::bpf {

std::unique_ptr<FormatExtension> makeExtension() { return std::make_unique<FormatExtension>(); }

}  // namespace cg::bpf
