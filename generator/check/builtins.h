// The functions and facts that the language provides.
#pragma once

#include <span>
#include <string_view>

#include "support/integers.h"

namespace cg::gen {

struct Builtin {
  std::string_view name;
  /// "result:parameters", a letter each: i integer, t type, v value, a address, r register, s successor, q string, n
  /// nothing. One with no parameters is written without parentheses.
  std::string_view signature;
  std::string_view code;                            ///< C++, with {} for each argument.
  i64 (*evaluate)(const i64* arguments) = nullptr;  ///< Set if it is pure.
};

/// Those that only a description with lanes has.
std::span<const Builtin> laneBuiltins();
const Builtin* findBuiltin(std::span<const Builtin> among, std::string_view name);
std::span<const Builtin> builtins();

}  // namespace cg::gen
