// The folders, in the order that the data flows:
//   bitcode/, text/   decode their format, and know nothing of our IR
//   source/           what both decode into: LLVM's types, constants, attributes and metadata
//   lower/            checks it, and builds the Module and each Function
#include "read/reader.h"

#include "read/bitcode/module_reader.h"
#include "read/text/module_reader.h"

namespace cg {

std::unique_ptr<ModuleReader> readModule(std::string_view input, Module& module, const TargetChooser& chooseTarget) {
  if (input.size() >= ~u32{0}) fail("an input of 4 GiB or more is not supported");
  std::unique_ptr<ModuleReader> reader;
  if (reading::isBitcode(input)) {
    reader = std::make_unique<reading::BitcodeModule>(input, module, chooseTarget);
  } else {
    reader = std::make_unique<reading::TextModule>(input, module, chooseTarget);
  }
  module.metadata = reader.get();
  return reader;
}

}  // namespace cg
