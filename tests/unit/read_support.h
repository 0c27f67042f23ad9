// Reads IR for a target that has nothing but a layout, a register and an intrinsic, and prints all that was read.
#pragma once

#include <string>
#include <string_view>

namespace cg::testing {

/// A line for each global, then the functions, each verified. An error ends the text with "error: " and its message.
std::string describeIr(std::string_view input);
/// Bitcode from llvm-as.
std::string assembleIr(std::string_view text);
/// Describes the text, and expects its bitcode to give the same.
std::string describeBothForms(std::string_view text);

/// Expects each line of `expected` to be in `text`, in order. Leading spaces do not count.
void expectLines(const std::string& text, std::string_view expected);

}  // namespace cg::testing
