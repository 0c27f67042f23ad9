#include "target/thread_locals.h"

#include "support/error.h"

namespace cg {
namespace {

bool isThreadLocal(const Symbol& symbol) { return symbol.tls != TlsModel::None && !symbol.reserved; }

/// The bytes that a thread's copy starts with, as a variable of their own.
Symbol initialValue(const Symbol& variable, std::string_view name) {
  Symbol value = variable;
  value.name = name;
  value.linkage = Linkage::Internal;
  value.visibility = Visibility::Default;
  value.dllStorage = DllStorage::Default;
  value.dsoLocal = true;
  value.retained = false;
  value.debugInfo = {};
  return value;
}

/// Makes the symbol a writable record of so many words.
void makeRecord(Symbol& symbol, u32 words, Module& module, std::span<const DataReference> references) {
  symbol.alignment = module.pointer.bytes();
  symbol.size = u64{words} * module.pointer.bytes();
  symbol.bytes = {};
  symbol.references = module.arena.copy(references);
  symbol.constant = symbol.unnamedAddress = false;
  symbol.characterBytes = 0;
  symbol.section = {};
  symbol.debugInfo = {};
  if (symbol.linkage == Linkage::Common) symbol.linkage = Linkage::Weak;
}

void requireWholeVariable(const Symbol& alias) {
  if (alias.offset != 0) fail("the thread-local alias '{}' has an offset, which is not supported here", alias.name);
}

/// The size, the alignment, a word for the library, and the address of the initial value unless that is all zeros.
void fillControl(Symbol& control, const Symbol& variable, Module& module) {
  const u8 word = module.pointer.bytes();
  std::vector<DataReference> references;
  if (!variable.isAllZeros()) {
    Symbol value = initialValue(variable, module.arena.copy(fmt::format("__emutls_t.{}", variable.name)));
    value.tls = TlsModel::None;
    value.constant = true;
    value.section = {};
    references.push_back({u64{3} * word, word, module.symbols.add(value)});
  }
  makeRecord(control, 4, module, references);
  const std::span<u8> bytes = module.arena.array<u8>(size_t{2} * word);
  for (u32 i = 0; i < word; ++i) {
    const u32 place = module.bigEndian ? word - 1 - i : i;
    bytes[place] = variable.size >> (8 * i);
    bytes[word + place] = u64{variable.alignment} >> (8 * i);
  }
  control.bytes = bytes;
}

SymbolId findOrDeclare(Module& module, std::string_view name) {
  const auto found = std::ranges::find(module.symbols, name, &Symbol::name);
  return found == module.symbols.end() ? module.symbols.add({.name = name}) : SymbolId(found - module.symbols.begin());
}

}  // namespace

void emulateThreadLocals(Module& module, Machine& machine) {
  const u32 count = module.symbols.size();
  machine.standIns.resize(count);
  for (SymbolId id(0); id.index < count; ++id.index) {
    if (!isThreadLocal(module.symbols[id])) continue;
    const Symbol variable = module.symbols[id];
    Symbol control = variable;
    control.name = module.arena.copy(fmt::format("__emutls_v.{}", variable.name));
    control.tls = TlsModel::None;
    if (variable.defined && variable.kind == Symbol::Kind::Variable) fillControl(control, variable, module);
    machine.standIns[id] = module.symbols.add(control);
    module.symbols[id].defined = false;
  }
  for (Symbol& control : std::span(module.symbols.begin() + count, module.symbols.end())) {
    if (control.kind != Symbol::Kind::Alias) continue;
    requireWholeVariable(control);
    if (!machine.standIns[control.base]) fail("'{}' stands for a variable that is not thread-local", control.name);
    control.base = machine.standIns[control.base];
    control.size = module.symbols[control.base].size;
  }
}

void describeThreadLocals(Module& module) {
  const u8 word = module.pointer.bytes();
  SymbolId bootstrap;
  for (u32 i = 0, count = module.symbols.size(); i < count; ++i) {
    if (!isThreadLocal(module.symbols[SymbolId(i)]) || !module.symbols[SymbolId(i)].defined) continue;
    const Symbol variable = module.symbols[SymbolId(i)];
    if (variable.kind == Symbol::Kind::Alias) {
      requireWholeVariable(variable);
      continue;
    }
    if (!variable.section.empty()) fail("the thread-local '{}' cannot have a section in Mach-O", variable.name);
    if (!bootstrap) bootstrap = findOrDeclare(module, "_tlv_bootstrap");
    const SymbolId value =
        module.symbols.add(initialValue(variable, module.arena.copy(fmt::format("{}$tlv$init", variable.name))));
    const DataReference references[] = {{0, word, bootstrap}, {u64{2} * word, word, value}};
    Symbol& descriptor = module.symbols[SymbolId(i)];
    makeRecord(descriptor, 3, module, references);
    descriptor.section = "__DATA,__thread_vars,thread_local_variables";
  }
}

void shareThreadBlock(const Module& module, Machine& machine) {
  // The linker may drop a comdat, or take another definition of a weak variable.
  const auto isOwn = [](const Symbol& symbol) {
    return isThreadLocal(symbol) && symbol.defined && symbol.dsoLocal && !symbol.comdat &&
           (symbol.isLocal() || symbol.linkage == Linkage::External);
  };
  SymbolId first;
  for (SymbolId id(0); id.index < module.symbols.size(); ++id.index) {
    const Symbol& symbol = module.symbols[id];
    if (!isThreadLocal(symbol)) continue;
    if (!first && isOwn(symbol)) first = id;
    machine.standIns.resize(module.symbols.size());
    machine.standIns[id] = isOwn(symbol) ? first : id;
  }
}

}  // namespace cg
