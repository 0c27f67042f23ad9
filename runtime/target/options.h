// What the user can ask of a compilation.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/integers.h"

namespace cg {

enum class FileType : u8 { Assembly, Object, Null };
enum class ExceptionModel : u8 { OfTriple, Tables, Jumps };

/// The default is static, except in Mach-O.
enum class RelocationModel : u8 { Static, PositionIndependent, Default };

struct Options {
  u32 optimizationLevel = 2;
  std::string triple;    ///< Overrides the module's.
  std::string cpu;       ///< For functions that name none.
  std::string features;  ///< Appended to each function's own: "+a,-b".
  FileType fileType = FileType::Assembly;
  RelocationModel relocationModel = RelocationModel::Default;
  std::optional<bool> emulatedThreadLocals;  ///< Unset to leave it to the triple.
  ExceptionModel exceptionModel = ExceptionModel::OfTriple;
  bool functionSections = false;
  bool dataSections = false;

  u32 stackLimit = 0;                            ///< Replaces the limit on frames of a target that has one.
  u32 scalarRegisters = 0, vectorRegisters = 0;  ///< If set, these lower the budgets of a target with lanes.

  u32 threads = 0;  ///< Zero for one per available core.
  std::vector<std::string> disabledPasses;
  bool verify = false;
  bool timePasses = false;
  std::string printAfter;  ///< The name of a pass, or "all".
};

}  // namespace cg
