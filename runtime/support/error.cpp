#include "support/error.h"

namespace cg {

void throwError(fmt::string_view format, fmt::format_args arguments) { throw Error(fmt::vformat(format, arguments)); }

}  // namespace cg
