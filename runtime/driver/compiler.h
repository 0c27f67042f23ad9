// The runtime as a library: LLVM IR in, an object or assembly text out. It keeps no state between calls.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "target/options.h"
#include "target/target.h"

namespace cg {

/// Where the compiler says what it is doing. Either may be empty.
struct Listeners {
  /// Gets each function that Options::printAfter asks for, as soon as the pass is done, in the order of the module.
  std::function<void(std::string_view)> listing;
  /// Gets a line for each step. It is called from any thread.
  std::function<void(std::string_view)> debug;
};

struct PassTime {
  std::string_view pass;
  std::chrono::nanoseconds time{};  ///< Summed over threads.
};

struct Compilation {
  std::string output;  ///< Empty if there is an error.
  std::vector<std::string> warnings;
  std::optional<std::string> error;  ///< The first in the order of the module, whatever the number of threads.
  std::string errorPlace;            ///< ":line:column", to follow the name of an assembly file.
  std::vector<PassTime> times;       ///< In the order of the passes, with Options::timePasses.
};

/// `input` is bitcode or text.
Compilation compile(std::string_view input, const Options& options, std::span<const Target* const> targets,
                    const Listeners& listeners = {});

/// Makes an object of assembly text, for Options::triple.
Compilation assemble(std::string_view text, const Options& options, std::span<const Target* const> targets);

/// The code of an ELF file, as assembly with addresses and bytes.
Compilation disassemble(std::string_view file, const Options& options, std::span<const Target* const> targets);

/// Simulates a kernel of a linked code object. The request and the output are JSON; see docs/simulator.md.
Compilation launch(std::string_view file, std::string_view request, std::span<const Target* const> targets);

}  // namespace cg
