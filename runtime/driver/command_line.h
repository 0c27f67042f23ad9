// cgrun's flags, which are spelt as llc's are.
#pragma once

#include <span>
#include <string>

#include "target/options.h"
#include "target/target.h"

namespace cg {

struct CommandLine {
  enum class Action : u8 { Compile, Disassemble, Launch };

  Action action = Action::Compile;
  Options options;
  std::string launch;  ///< The file that says what to run.
  std::string input = "-";
  std::string output;
  bool isAssembly = false;  ///< The input is assembly text, by its name.
  bool debug = false;
  std::string reply;  ///< For --help or --version: what to print in place of compiling.
};

/// The arguments do not include the program's name. Fails on one that it does not know.
CommandLine parseCommandLine(std::span<const char* const> arguments, std::span<const Target* const> targets);

}  // namespace cg
