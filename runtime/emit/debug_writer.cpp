#include "emit/debug_writer.h"

#include "support/error.h"

namespace cg {

void CodeMarker::start(const Function& function) {
  isWanted_ = function.subtarget->target.writesDebugInfo;
  function_ = &function;
  location_ = {};
  marks_.clear();
}

CodeMark* CodeMarker::addMarks(const Instr& instr, u32 position) {
  const Target& target = function_->subtarget->target;
  const SourceLocation location = instr.location ? function_->locations[instr.location - 1] : location_;
  if (std::exchange(location_, location) != location || marks_.empty()) marks_.push_back({position, location});

  for (u32 use = 0; use < instr.useCount; ++use) {
    if (!instr.use(use).isReference()) continue;
    const Reference& reference = function_->references[instr.use(use).reference()];
    if (reference.base != Reference::Base::Symbol) continue;
    const SymbolId symbol(reference.index);
    if (target.isOfExtension(reference)) {
      if (reference.addend != 0) fail("'{}' cannot have an offset", function_->module->symbols[symbol].name);
      return &marks_.emplace_back(CodeMark{position, {}, symbol, target.typeOfUse(instr, use)});
    }
    if (!function_->module->symbols[symbol].defined) marks_.push_back({position, {}, symbol});
  }
  return nullptr;
}

DebugDetail debugDetailFor(const Target& target) {
  if (target.writesDebugInfo) return DebugDetail::Locations;
  const auto hasNumber = [&](Reg reg) { return reg && target.registers[reg].dwarf >= 0; };
  const bool suitsDwarf = hasNumber(target.frame.stackPointer) && hasNumber(target.frame.returnAddress);
  return suitsDwarf && !target.hasLanes && !target.platform ? DebugDetail::Everything : DebugDetail::None;
}

i64 numberFor(const CodeMark& mark, DebugWriter* writer, const Module& module) {
  const std::string_view name = module.symbols[mark.symbol].name;
  if (!writer) fail("'{}' needs debug information; compile with -g", name);
  const i64 number = writer->numberFor(mark.symbol);
  if (!mark.field->fits(number)) fail("{}, the value of '{}', does not fit its instruction", number, name);
  return number;
}

}  // namespace cg
