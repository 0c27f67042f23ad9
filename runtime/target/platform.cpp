#include "target/platform.h"

#include "support/error.h"
#include "target/subtarget.h"
#include "target/thread_locals.h"

namespace cg {
namespace {

/// Flags that ask for tables or checks that we do not generate.
constexpr std::string_view kRefusedFlags[] = {"cfguard", "ehcontguard", "Objective-C Image Info Version"};

void refuseWhatIsMissing(const Module& module, const Platform& platform) {
  const std::string_view format = platform.formatName();
  if (!module.assembly.empty()) fail("module-level assembly is not supported in {}", format);
  for (const std::string_view name : kRefusedFlags) {
    if (module.flag(name)) fail("the module flag '{}' is not supported in {}", name, format);
  }
  for (const Symbol& symbol : module.symbols) {
    if (symbol.kind == Symbol::Kind::IndirectFunction)
      fail("the ifunc '{}' is not supported in {}", symbol.name, format);
    if (symbol.comdat && symbol.defined && platform.format == Platform::Format::MachO)
      fail("'{}' is in a comdat, which Mach-O does not have", symbol.name);
  }
}

/// Whether code can have the symbol's address without loading it.
bool isInReach(const Symbol& symbol, const Machine& machine) {
  if (usesFormat(*machine.target, Platform::Format::Coff))
    return symbol.defined || (symbol.dllStorage != DllStorage::Import && symbol.linkage != Linkage::ExternWeak);
  if (!machine.positionIndependent) return true;
  // Mach-O can give the distance only between two places of the same object.
  return symbol.defined && symbol.linkage != Linkage::Common &&
         (symbol.dsoLocal || symbol.linkage == Linkage::External);
}

Symbol pointerTo(SymbolId id, Module& module, const Platform& platform) {
  const Symbol& symbol = module.symbols[id];
  const auto named = [&](std::string_view prefix, std::string_view suffix) {
    return module.arena.copy(fmt::format("{}{}{}", prefix, symbol.name, suffix));
  };
  Symbol pointer = {.kind = Symbol::Kind::Pointer, .dsoLocal = true, .base = id};
  if (platform.format == Platform::Format::MachO) {
    pointer.name = named("", "$non_lazy_ptr");
  } else if (symbol.dllStorage == DllStorage::Import) {
    pointer.name = named("__imp_", "");
    pointer.kind = Symbol::Kind::Variable;  // The import library defines it.
  } else {
    pointer.name = named(".refptr.", "");
  }
  return pointer;
}

}  // namespace

std::shared_ptr<const Target> specialise(const Target& target, const Platform& platform) {
  struct Copy {
    Target target;
    std::vector<CodeMode> modes;
  };
  const auto copy = std::make_shared<Copy>(target, std::vector(target.modes.begin(), target.modes.end()));
  for (CodeMode& mode : copy->modes) {
    mode.mapping = {};
    if (platform.framePointer) mode.framePointer = platform.framePointer;
  }
  Target& own = copy->target;
  own.platform = &platform;
  own.modes = copy->modes;
  own.object.dataMapping = {};
  own.makeExtension = platform.makeExtension;
  if (!platform.dataLayout.empty()) own.dataLayout = platform.dataLayout;
  if (platform.stackAlignment) own.frame.alignment = platform.stackAlignment;
  if (platform.framePointer) own.frame.framePointer = platform.framePointer;
  return {copy, &own};
}

void adaptToPlatform(Module& module, Machine& machine) {
  const Platform& platform = *machine.target->platform;
  refuseWhatIsMissing(module, platform);
  if (platform.format == Platform::Format::MachO) describeThreadLocals(module);
  const u32 count = module.symbols.size();
  machine.standIns.resize(count);
  for (SymbolId id(0); id.index < count; ++id.index) {
    Symbol& symbol = module.symbols[id];
    if (symbol.reserved || machine.standIns[id]) continue;
    symbol.dsoLocal = isInReach(symbol, machine);
    if (!symbol.dsoLocal) machine.standIns[id] = module.symbols.add(pointerTo(id, module, platform));
  }
}

LinkName linkName(const Target& target, const Symbol& symbol) {
  const bool isPrivate = symbol.linkage == Linkage::Private;
  if (!usesFormat(target, Platform::Format::MachO)) return {"", symbol.name, isPrivate};
  // The linker moves and drops the pieces between symbols, so even a private definition needs one of its own.
  const bool temporary = symbol.kind == Symbol::Kind::Label || symbol.kind == Symbol::Kind::Pointer;
  if (symbol.name.starts_with(Symbol::kVerbatim)) return {"", symbol.name.substr(1), temporary};
  return {isPrivate && !temporary ? "l_" : target.platform->symbolPrefix(), symbol.name, temporary};
}

std::string assemblyName(const Target& target, const Symbol& symbol) {
  const LinkName name = linkName(target, symbol);
  return std::string(name.temporary ? temporaryPrefixOf(target) : "").append(name.prefix).append(name.stem);
}

}  // namespace cg
