// The entry that tells the runtime about a kernel's arguments.
#pragma once

#include <nlohmann/json.hpp>

#include "target/subtarget.h"

namespace cg::amdgpu {

/// All that does not depend on the functions that it calls.
nlohmann::json describeKernel(const Function& kernel);

/// `kNoReg` if the function does not get it.
Reg inputRegister(const Function& function, std::string_view name);

}  // namespace cg::amdgpu
