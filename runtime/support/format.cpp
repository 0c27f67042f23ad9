// The compiled part of fmt. Debian has it only as a shared library, and loading that, with the shared C++ library that
// it needs, takes longer than compiling a small module. In header-only mode every file would compile it again.
#include <fmt/format-inl.h>

// What fmt's headers leave to its library, for callers that format in place.
namespace fmt::detail {

template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
template auto locale_ref::get<std::locale>() const -> std::locale;
template void buffer<char>::append(const char*, const char*);
template void vformat_to(buffer<char>&, string_view, basic_format_args<format_context>, locale_ref);

}  // namespace fmt::detail
