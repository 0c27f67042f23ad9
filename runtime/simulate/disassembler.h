// Prints machine code, in the syntax that the assembler reads.
#pragma once

#include <optional>

#include "simulate/elf_file.h"
#include "target/subtarget.h"

namespace cg {

/// The target and the processor that a file's code is for. The options override what the file says.
class Processing {
 public:
  Processing(const ElfFile& file, Options options, std::span<const Target* const> targets);

  const Target& target() const { return *machine_->target; }
  const Subtarget& subtarget() const { return *subtarget_; }

 private:
  Options options_;
  std::optional<Machine> machine_;
  std::optional<Subtarget> subtarget_;
};

/// An instruction that `function` has had decoded.
std::string printDecoded(Function& function, const Instr& instr);

std::string disassembleFile(const ElfFile& file, const Options& options, std::span<const Target* const> targets);

}  // namespace cg
