#include "read/lower/module_builder.h"

#include "read/lower/initializer.h"
#include "target/platform.h"

namespace cg::reading {
namespace {

std::string_view layoutText(Module& module, const Target& target) {
  if (module.dataLayout.empty()) module.dataLayout = target.dataLayout;
  return module.dataLayout;
}

auto keyOf(const ExportedBlock& block) { return std::pair(block.function.index, block.number); }

/// The size of the characters if the variable is a string whose only zero is its end; otherwise zero.
u8 characterBytes(const Symbol& symbol, TypeRef type) {
  if (!type->is(TypeKind::Array) || !type->element->is(TypeKind::Integer) || !symbol.references.empty()) return 0;
  const u32 bits = type->element->lowered.bits();
  const u8 width = bits / 8;
  if ((bits != 8 && bits != 16 && bits != 32) || alignUp(symbol.bytes.size(), width) + width != symbol.size) return 0;
  for (size_t at = 0; at < symbol.bytes.size(); at += width) {
    const auto character = symbol.bytes.subspan(at, std::min<size_t>(width, symbol.bytes.size() - at));
    if (std::ranges::all_of(character, [](u8 byte) { return byte == 0; })) return 0;
  }
  return width;
}

}  // namespace

ModuleBuilder::ModuleBuilder(Module& filled, const TargetChooser& chooseTarget)
    : module(filled), target(chooseTarget(filled.triple)), layout(layoutText(filled, target)), types(layout) {
  module.bigEndian = layout.bigEndian;
  module.pointer = types.pointer()->lowered;
  if (layout.stackSpace > 0xFF) refuse("a stack in an address space above 255");
  module.stackSpace = layout.stackSpace;
  module.stackPointer = types.pointer(layout.stackSpace)->lowered;
  module.syncScopes = {"singlethread", ""};
}

ComdatId ModuleBuilder::comdat(std::string_view name, std::string_view selection) {
  constexpr std::string_view kSelections[] = {"any", "exactmatch", "largest", "samesize"};
  const bool deduplicate = selection != "nodeduplicate";
  const size_t kind = deduplicate ? std::ranges::find(kSelections, selection) - kSelections : 0;
  if (kind >= (usesFormat(target, Platform::Format::Coff) ? std::size(kSelections) : 1))
    refuse(fmt::format("a comdat of kind {}", selection));
  const ComdatId id(comdatNames_.insert(name, module.comdats.size()));
  if (id.index == module.comdats.size()) module.comdats.add({name, deduplicate, static_cast<Comdat::Selection>(kind)});
  return id;
}

AttributesId ModuleBuilder::attributes(std::span<const Attributes::Entry> stated) {
  std::vector<Attributes::Entry> entries(stated.begin(), stated.end());
  std::ranges::sort(entries, {}, &Attributes::Entry::key);
  scratch_.clear();
  for (const auto& [key, value] : entries) scratch_.append(key).append(1, '\0').append(value).append(1, '\0');
  if (const u32 known = attributeSets_.find(scratch_); known != NameTable::kAbsent) return AttributesId(known);
  attributeSets_.insert(module.arena.copy(scratch_), module.attributes.size());
  return module.attributes.add({module.arena.copy(std::span<const Attributes::Entry>(entries))});
}

SymbolId ModuleBuilder::declare(Symbol symbol, Global global) {
  global.symbol = SymbolId(module.symbols.size());
  require(symbol.defined || symbol.linkage == Linkage::External || symbol.linkage == Linkage::ExternWeak,
          "a declaration must have external linkage");
  require(!symbol.defined || symbol.linkage != Linkage::ExternWeak, "a definition cannot be extern_weak");
  symbol.defined &= !global.availableExternally;
  symbol.dsoLocal |=
      symbol.isLocal() || (symbol.visibility != Visibility::Default && symbol.linkage != Linkage::ExternWeak);
  symbol.reserved = global.appending || symbol.section == "llvm.metadata";

  if (symbol.kind == Symbol::Kind::Function) {
    if (!global.valueType->is(TypeKind::Function)) rejectType(global.valueType, "a function type");
    if (isIntrinsic(symbol.name)) {
      require(!symbol.defined, "an intrinsic cannot have a body");
      auto* rule = module.arena.make<IntrinsicRule>();
      *rule = classifyIntrinsic(symbol.name, global.valueType, target);
      global.intrinsic = rule;
      symbol.reserved = true;
    }
    if (symbol.defined) module.bodies.push_back(global.symbol);
  }
  globals_.add(global);
  return module.symbols.add(symbol);
}

void ModuleBuilder::addSyncScope(std::string_view name) {
  std::vector<std::string_view>& scopes = module.syncScopes;
  if (std::ranges::find(scopes, name) != scopes.end()) return;
  scopes.insert(std::lower_bound(scopes.begin() + kSystem + 1, scopes.end(), name), module.arena.copy(name));
}

u32 ModuleBuilder::syncScope(std::string_view name) const {
  const auto found = std::ranges::find(module.syncScopes, name);
  require(found != module.syncScopes.end(), "a synchronisation scope is unknown");
  return found - module.syncScopes.begin();
}

void ModuleBuilder::addNamedMetadata(std::string_view name, std::span<const MetadataId> nodes,
                                     MetadataDecoder& decoder) {
  if (nodes.empty()) return;
  namedMetadata_.push_back({module.arena.copy(name), module.arena.copy(nodes)});
  if (name == "llvm.dbg.cu") {
    module.hasDebugInfo = true;
    module.describesSource =
        std::ranges::any_of(nodes, [&](MetadataId unit) { return decoder.decode(unit).number != 0; });
  }
  if (name == "llvm.linker.options" && target.platform) {
    for (const MetadataId node : nodes) addLinkerOption(node, decoder);
  } else if (name == "llvm.linker.options" || name == "llvm.dependent-libraries") {
    refuse(fmt::format("!{}", name));
  }
  if (name != "llvm.module.flags") return;
  for (const MetadataId node : nodes) addModuleFlag(node, decoder);
}

std::span<const MetadataId> ModuleBuilder::namedMetadata(std::string_view name) const {
  const auto found = std::ranges::find(namedMetadata_, name, &NamedMetadata::name);
  return found == namedMetadata_.end() ? std::span<const MetadataId>() : found->nodes;
}

void ModuleBuilder::addLinkerOption(MetadataId id, MetadataDecoder& decoder) {
  std::vector<std::string_view>& words = module.linkerOptions.emplace_back();
  for (const MetadataId word : decoder.operands(id)) {
    require(decoder.decode(word).kind == Metadata::Kind::String, "a linker option must be a list of strings");
    words.push_back(module.arena.copy(decoder.text(word)));
  }
}

void ModuleBuilder::addModuleFlag(MetadataId id, MetadataDecoder& decoder) {
  const std::span<const MetadataId> operands = decoder.operands(id);
  require(operands.size() == 3 && decoder.decode(operands[1]).kind == Metadata::Kind::String,
          "a module flag needs a behaviour, a name and a value");
  const std::string_view name = module.arena.copy(decoder.text(operands[1]));
  const Metadata field = decoder.decode(operands[2]);
  if (field.kind == Metadata::Kind::Number || field.kind == Metadata::Kind::String) {
    module.flags.push_back({name, field.number, module.arena.copy(field.text)});
  }
}

void ModuleBuilder::closeSymbols() {
  nameSymbols();
  std::ranges::sort(exportedBlocks_, {}, keyOf);
  exportedBlocks_.erase(std::ranges::unique(exportedBlocks_, {}, keyOf).begin(), exportedBlocks_.end());
  u32 counter = 0;
  for (ExportedBlock& block : exportedBlocks_) {
    const Symbol function = module.symbols[block.function];
    require(function.kind == Symbol::Kind::Function, "a block address must name a function");
    block.symbol = SymbolId(module.symbols.size());
    module.symbols.add({.name = uniqueName("block_address.", counter, block.symbol),
                        .kind = Symbol::Kind::Label,
                        .linkage = Linkage::Private,
                        .defined = function.defined,
                        .dsoLocal = true,
                        .reserved = !function.defined,
                        .addressSpace = function.addressSpace,
                        .base = block.function});
  }
}

void ModuleBuilder::nameSymbols() {
  std::vector<SymbolId> irregular;
  for (SymbolId id(0); id.index < globals_.size(); ++id.index) {
    const std::string_view name = module.symbols[id].name;
    if (name.find('\0') != std::string_view::npos) fail("the name of a global holds a zero byte");
    if (!name.empty() && symbolNames_.insert(name, id.index) != id.index) fail("@{} is defined twice", name);
    if (name.empty() || name.front() == Symbol::kVerbatim) irregular.push_back(id);
  }
  const std::string_view prefix = target.platform ? target.platform->symbolPrefix() : "";
  const size_t skipped = 1 + prefix.size();
  u32 counter = 0;
  for (const SymbolId id : irregular) {
    std::string_view& name = module.symbols[id].name;
    if (name.size() <= 1) {
      name = uniqueName("__unnamed_", counter, id);
    } else if (name.size() == skipped || !name.substr(1).starts_with(prefix)) {
      continue;  // No plain name gives the same symbol.
    } else if (const SymbolId plain(symbolNames_.insert(name.substr(skipped), id.index)); plain != id) {
      mergeSymbols(plain, id);
    } else {
      name.remove_prefix(skipped);
    }
  }
}

/// `@f` and `@"\01f"` are one symbol to the linker. The definition, if any, takes the name, and the other is retired.
void ModuleBuilder::mergeSymbols(SymbolId plain, SymbolId verbatim) {
  Symbol& first = module.symbols[plain];
  Symbol& second = module.symbols[verbatim];
  if (first.defined && second.defined) fail("@{} is defined twice", first.name);
  if (second.defined) std::swap(first.name, second.name);
  const auto [kept, retired] = second.defined ? std::pair(verbatim, plain) : std::pair(plain, verbatim);
  if (!module.symbols[kept].defined && second.linkage == Linkage::External) first.linkage = Linkage::External;
  globals_[retired].symbol = kept;
  module.symbols[retired].reserved = true;
}

std::string_view ModuleBuilder::uniqueName(std::string_view stem, u32& counter, SymbolId owner) {
  while (true) {
    const std::string_view name = module.arena.copy(fmt::format("{}{}", stem, ++counter));
    if (symbolNames_.insert(name, owner.index) == owner.index) return name;
  }
}

std::span<const ExportedBlock> ModuleBuilder::exportedBlocks(SymbolId function) const {
  const auto functionOf = [](const ExportedBlock& block) { return block.function.index; };
  return std::ranges::equal_range(exportedBlocks_, function.index, {}, functionOf);
}

SymbolId ModuleBuilder::symbolOf(const Constant& constant) const {
  SymbolId id = globals_[constant.symbol].symbol;
  if (!constant.type->is(TypeKind::Pointer) || constant.type->addressSpace != module.symbols[id].addressSpace) {
    rejectType(constant.type, fmt::format("a pointer to the address space of @{}", module.symbols[id].name));
  }
  if (constant.kind == Constant::Kind::BlockAddress) {
    const std::span<const ExportedBlock> blocks = exportedBlocks(constant.symbol);
    const auto found = std::ranges::lower_bound(blocks, constant.number, {}, &ExportedBlock::number);
    require(found != blocks.end() && found->number == constant.number, "a block address names no block");
    id = found->symbol;
  }
  if (module.symbols[id].reserved) fail("@{} has no address", module.symbols[id].name);
  return id;
}

void ModuleBuilder::complete(SymbolId id) {
  Symbol& symbol = module.symbols[id];
  const Global& global = globals_[id];
  try {
    if (global.appending) {
      require(global.value && global.valueType->is(TypeKind::Array), "appending linkage needs an array");
      requireType(global.value->type, global.valueType);
      completeSpecialVariable(symbol.name, *global.value);
    } else if (symbol.kind == Symbol::Kind::Variable) {
      completeVariable(symbol, global);
    } else if (symbol.kind != Symbol::Kind::Function) {
      completeAlias(symbol, global);
    } else if (global.value && global.value->kind == Constant::Kind::Symbol) {
      symbol.personality = symbolOf(*global.value);
    }
  } catch (const Error& error) {
    fail("in @{}: {}", symbol.name, error.what());
  }
}

void ModuleBuilder::completeVariable(Symbol& symbol, const Global& global) {
  TypeRef type = global.valueType;
  if (type->refusal.empty()) symbol.size = type->size;
  if (symbol.alignment == 0) {
    // As in LLVM, anything over 16 bytes gets room for the widest loads.
    symbol.alignment = std::max(type->alignment.preferred, symbol.defined && symbol.size > 16 ? 16U : 1U);
  }
  if (!symbol.defined || symbol.reserved) return;
  type->requireSized();
  requireType(global.value->type, type);
  layOutInitializer(*this, *global.value, symbol);
  symbol.characterBytes = characterBytes(symbol, type);
}

void ModuleBuilder::completeAlias(Symbol& symbol, const Global& global) {
  if (global.valueType->refusal.empty()) symbol.size = global.valueType->size;
  const Global* link = &global;
  for (u32 steps = 0;; ++steps) {
    require(steps < kMaxNesting, "a chain of aliases is circular, or too long");
    const LinkTimeValue address = evaluate(*this, *link->value);
    require(address.symbol && !address.minus, "an alias must stand for a symbol plus an offset");
    symbol.base = address.symbol;
    symbol.offset = static_cast<i64>(static_cast<u64>(symbol.offset) + address.addend);
    if (module.symbols[symbol.base].kind != Symbol::Kind::Alias) break;
    link = &globals_[symbol.base];
  }
  require(!symbol.defined || module.symbols[symbol.base].defined, "an alias must stand for a definition");
}

void ModuleBuilder::completeSpecialVariable(std::string_view name, const Constant& list) {
  if (name == "llvm.compiler.used" || name == "llvm.global.annotations") return;
  if (list.kind == Constant::Kind::Zero || list.kind == Constant::Kind::Undefined) return;
  if (name == "llvm.global_ctors") return readStructors(list, module.constructors);
  if (name == "llvm.global_dtors") return readStructors(list, module.destructors);
  if (name != "llvm.used") refuse("appending linkage");
  for (u64 i = 0; i < list.type->count; ++i) {
    if (const SymbolId used = evaluate(*this, list.member(i)).symbol) module.symbols[used].retained = true;
  }
}

void ModuleBuilder::readStructors(const Constant& list, std::vector<Structor>& structors) const {
  require(list.type->element->is(TypeKind::Struct) && list.type->element->count == 3,
          "each entry needs a priority, a function and a key");
  for (u64 i = 0; i < list.type->count; ++i) {
    const Constant entry = list.member(i);
    const LinkTimeValue function = evaluate(*this, entry.member(1));
    require(!function.minus && function.addend == 0, "an entry must name a function");
    if (!function.symbol) break;
    const auto priority = static_cast<u32>(evaluate(*this, entry.member(0)).addend);
    structors.push_back({priority, function.symbol, evaluate(*this, entry.member(2)).symbol});
  }
}

}  // namespace cg::reading
