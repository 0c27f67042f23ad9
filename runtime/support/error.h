// How the runtime gives up. The driver catches the error, adds the file and function, and reports it.
#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace cg {

/// Input that is malformed, or that asks for something we do not compile.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

[[noreturn, gnu::cold]] void throwError(fmt::string_view format, fmt::format_args arguments);

template <class... Arguments>
[[noreturn, gnu::cold]] void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throwError(format, fmt::make_format_args(arguments...));
}

}  // namespace cg
