#include "read/bitcode/module_reader.h"

#include "read/bitcode/body_reader.h"

namespace cg::reading {
namespace {

constexpr std::string_view kMagic = "BC\xC0\xDE";
constexpr std::string_view kWrapperMagic = "\xDE\xC0\x17\x0B";
/// The one in which names are in the string table, and operands are relative.
constexpr u64 kModuleVersion = 2;

/// Some platforms put a header before the bitcode: magic, version, offset, size.
std::string_view unwrap(std::string_view input) {
  if (!input.starts_with(kWrapperMagic)) return input;
  BitCursor header(input);
  header.position = 64;
  const u64 offset = header.fixed(32);
  const u64 size = header.fixed(32);
  return offset <= input.size() ? input.substr(offset, size) : std::string_view();
}

void takeLinkage(Record& record, Symbol& symbol, Global& global) {
  switch (const u64 code = record.take()) {
    case 0: break;
    case 2: global.appending = true; break;
    case 3: symbol.linkage = Linkage::Internal; break;
    case 7: symbol.linkage = Linkage::ExternWeak; break;
    case 8: symbol.linkage = Linkage::Common; break;
    case 9: symbol.linkage = Linkage::Private; break;
    case 12: global.availableExternally = true; break;
    case 16:
    case 17: symbol.linkage = Linkage::Weak; break;
    case 18:
    case 19: symbol.linkage = Linkage::LinkOnce; break;
    default: refuse(fmt::format("linkage number {}", code));
  }
}

/// For the enumerations that we number as bitcode does.
template <class Enumeration>
Enumeration takeUpTo(Record& record, Enumeration last) {
  const u64 code = record.takeOptional();
  require(code <= static_cast<u64>(last), "a global has an unknown visibility or thread-local model");
  return static_cast<Enumeration>(code);
}

/// The code for `local_unnamed_addr`, 2, promises nothing about other modules.
bool takeUnnamedAddress(Record& record) { return record.takeOptional() == 1; }

void refuseIfStated(Record& record, std::string_view construct) {
  if (record.takeOptional()) refuse(construct);
}

void refusePartition(Record& record) {
  record.takeOptional();
  refuseIfStated(record, "a partition");
}

bool mentionsWeights(std::string_view bytes) {
  return !bytes.empty() && memmem(bytes.data(), bytes.size(), kBranchWeights.data(), kBranchWeights.size());
}

}  // namespace

bool isBitcode(std::string_view input) { return input.starts_with(kMagic) || input.starts_with(kWrapperMagic); }

BitcodeModule::BitcodeModule(std::string_view input, Module& module, const TargetChooser& chooseTarget)
    : module_(module),
      tables_(unwrap(input)),
      reader_(tables_.input, tables_.blockInfo, failurePosition_),
      nestedReader_(tables_.input, tables_.blockInfo, failurePosition_),
      blockInfoReader_(tables_.input, tables_.blockInfo, failurePosition_),
      metadataReader_(tables_.input, tables_.blockInfo, failurePosition_) {
  const auto located = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      failAtBit(failurePosition_, error);
    }
  };
  BlockSpan moduleBlock;
  located([&] { readTarget(moduleBlock = findModule()); });
  builder_.emplace(module, chooseTarget);
  located([&] { readContents(moduleBlock); });
}

std::unique_ptr<BodyReader> BitcodeModule::newBodyReader() const { return newBitcodeBodyReader(*this); }

u64 BitcodeModule::bodyBytes() const {
  return tables_.bodies.empty() ? 0 : (tables_.bodies.back().end - tables_.bodies.front().start) / 8;
}

std::unique_ptr<MetadataDecoder> BitcodeModule::newDecoder() const {
  struct Position {
    u64 failurePosition = 0;
  };
  struct Decoder final : Position, BitcodeMetadata {
    explicit Decoder(const BitcodeModule& module)
        : BitcodeMetadata(module.tables_, module.metadataIndex_, module.metadataReader_, failurePosition) {}
    void fill(MetadataId id, Metadata& node) override try {
      BitcodeMetadata::fill(id, node);
    } catch (const Error& error) {
      failAtBit(failurePosition, error);
    }
  };
  return std::make_unique<Decoder>(*this);
}

bool BitcodeModule::mayHaveWeights(const BlockSpan& localMetadata) const {
  return hasWeights_ ||
         mentionsWeights(tables_.input.substr(localMetadata.start / 8, (localMetadata.end - localMetadata.start) / 8));
}

/// The top level is like a block with no end marker. The names of the globals follow the module.
BlockSpan BitcodeModule::findModule() {
  constexpr u64 kSmallestBlock = 96;
  require(tables_.input.starts_with(kMagic), "the wrapper does not hold bitcode");
  const BlockSpan file = {BlockInfo::kKinds, 2, kMagic.size() * 8, tables_.input.size() * 8};
  BlockSpan moduleBlock;
  reader_.open(file);
  while (reader_.position() + kSmallestBlock <= file.end && reader_.next() == BlockReader::Entry::Block) {
    if (kindOf(reader_.block) == BlockKind::Module) {
      if (moduleBlock) refuse("a file of several modules");
      moduleBlock = reader_.block;
    } else if (kindOf(reader_.block) == BlockKind::StringTable) {
      nestedReader_.open(reader_.block);
      if (nestedReader_.nextRecord()) strings_ = nestedReader_.record.blob;
    }
  }
  require(static_cast<bool>(moduleBlock), "the bitcode holds no module");
  return moduleBlock;
}

/// Types need the data layout, but come before it.
void BitcodeModule::readTarget(const BlockSpan& moduleBlock) {
  reader_.open(moduleBlock);
  while (reader_.nextRecord()) {
    switch (static_cast<ModuleCode>(reader_.record.code)) {
      case ModuleCode::Triple: module_.triple = reader_.record.takeText(module_.arena); break;
      case ModuleCode::DataLayout: module_.dataLayout = reader_.record.takeText(module_.arena); break;
      case ModuleCode::Variable:
      case ModuleCode::Function: return;
      default: break;
    }
  }
}

void BitcodeModule::readContents(const BlockSpan& moduleBlock) {
  reader_.open(moduleBlock);
  for (BlockReader::Entry entry; (entry = reader_.next()) != BlockReader::Entry::End;) {
    entry == BlockReader::Entry::Block ? readBlock(reader_.block) : readRecord(reader_.record);
  }
  finish();
}

void BitcodeModule::readBlock(const BlockSpan& block) {
  const auto readNames = [&](std::vector<std::string_view>& names) {
    while (nestedReader_.nextRecord()) names.push_back(nestedReader_.record.takeText(arena_));
  };
  nestedReader_.open(block);
  switch (kindOf(block)) {
    case BlockKind::Types: return tables_.readTypes(nestedReader_, builder_->types);
    case BlockKind::AttributeGroups: return tables_.readAttributeGroups(nestedReader_, module_.arena);
    case BlockKind::AttributeLists: return tables_.readAttributeLists(nestedReader_, arena_);
    case BlockKind::MetadataKinds: return tables_.readMetadataKinds(nestedReader_, arena_);
    case BlockKind::BundleTags: return readNames(tables_.bundleTags);
    case BlockKind::SyncScopes: return readNames(syncScopes_);
    case BlockKind::Constants: return readConstants();
    case BlockKind::Function: return readBody(block);
    case BlockKind::BlockInfo:
      require(blockInfoReader_.position() == 0, "a module has two blocks of abbreviations");
      return blockInfoReader_.readBlockInfo(block, tables_.blockInfo);
    case BlockKind::Metadata:
      require(metadataReader_.position() == 0, "a module has two blocks of metadata");
      metadataReader_.open(block);
      return metadataIndex_.build(metadataReader_, tables_);
    default: return;
  }
}

void BitcodeModule::readConstants() {
  for (const Constant* constant : constants_.read(nestedReader_, builder_->types, arena_, tables_.values.size())) {
    tables_.values.push_back(constant);
  }
}

/// The symbols must be complete before any body is read, so this looks among the function's constants, which come
/// before its instructions, for the addresses of other functions' blocks.
void BitcodeModule::readBody(const BlockSpan& block) {
  const SymbolId function = itemAt(definitions_, definitionsSeen_++, "a body belongs to no function");
  if (!module_.symbols[function].defined) return;
  tables_.bodies.push_back(block);

  nestedReader_.nextRecord();
  if (nestedReader_.next() != BlockReader::Entry::Block || kindOf(nestedReader_.block) != BlockKind::Constants) return;
  nestedReader_.open(nestedReader_.block);
  while (nestedReader_.nextRecord()) {
    if (static_cast<ConstantCode>(nestedReader_.record.code) != ConstantCode::BlockAddress) continue;
    const auto [owner, number] = constants_.takeBlockAddress(nestedReader_.record);
    if (owner != function) builder_->exportBlock(owner, number);
  }
}

void BitcodeModule::readRecord(Record& record) {
  static constexpr std::string_view kSelections[] = {"0", "any", "exactmatch", "largest", "nodeduplicate", "samesize"};
  switch (static_cast<ModuleCode>(record.code)) {
    case ModuleCode::Version:
      if (const u64 version = record.take(); version != kModuleVersion)
        refuse(fmt::format("bitcode version {}", version));
      break;
    case ModuleCode::Assembly: module_.assembly = record.takeText(module_.arena); break;
    case ModuleCode::SourceName: module_.sourceName = record.takeText(module_.arena); break;
    case ModuleCode::SectionName: sections_.push_back(record.takeText(module_.arena)); break;
    case ModuleCode::Comdat:
      comdats_.push_back({takeName(record), itemAt(kSelections, record.take(), "a comdat is of an unknown kind")});
      break;
    case ModuleCode::Variable: return readVariable(record);
    case ModuleCode::Function: return readFunction(record);
    case ModuleCode::Alias: return readAlias(record, Symbol::Kind::Alias);
    case ModuleCode::IndirectFunction: return readAlias(record, Symbol::Kind::IndirectFunction);
    default: break;
  }
}

std::string_view BitcodeModule::takeName(Record& record) const {
  const u64 offset = record.take();
  const u64 size = record.take();
  require(offset <= strings_.size() && size <= strings_.size() - offset, "a name lies outside the string table");
  return strings_.substr(offset, size);
}

std::string_view BitcodeModule::takeSection(Record& record) const {
  const u64 number = record.take();
  return number ? itemAt(sections_, number - 1, "a section number is out of range") : std::string_view();
}

ComdatId BitcodeModule::takeComdat(Record& record) {
  const u64 number = record.takeOptional();
  if (number == 0) return {};
  const StatedComdat& comdat = itemAt(comdats_, number - 1, "a comdat number is out of range");
  return builder_->comdat(comdat.name, comdat.selection);
}

AttributesId BitcodeModule::attributesOf(u64 number) {
  const BitcodeTables::Attributes& stated = tables_.attributeList(number);
  if (!stated.id) tables_.attributes[number].id = builder_->attributes(stated.entries);
  return stated.id;
}

void BitcodeModule::readVariable(Record& record) {
  constexpr u64 kConstant = 1, kStatesValueType = 2, kMemoryTagged = 4;
  Symbol symbol = {.name = takeName(record), .kind = Symbol::Kind::Variable};
  Global global = {.valueType = tables_.type(record.take())};
  const u64 flags = record.take();
  require(flags & kStatesValueType, "a variable does not state the type of its value");
  symbol.constant = flags & kConstant;
  const u64 initializer = record.take();
  symbol.defined = initializer != 0;
  takeLinkage(record, symbol, global);
  symbol.alignment = decodeAlignment(record.take());
  symbol.section = takeSection(record);
  symbol.visibility = takeUpTo(record, Visibility::Protected);
  symbol.tls = takeUpTo(record, TlsModel::LocalExec);
  symbol.unnamedAddress = takeUnnamedAddress(record);
  record.takeOptional();  // externally_initialized only holds the optimiser back.
  symbol.dllStorage = takeUpTo(record, DllStorage::Export);
  symbol.comdat = takeComdat(record);
  if (const u64 attributes = record.takeOptional()) symbol.attributes = attributesOf(attributes);
  symbol.dsoLocal = record.takeOptional();
  refusePartition(record);
  if (record.takeOptional() & kMemoryTagged) refuse("sanitize_memtag");
  refuseIfStated(record, "code_model");
  declare(symbol, global, flags >> 2, initializer);
}

void BitcodeModule::readFunction(Record& record) {
  Symbol symbol = {.name = takeName(record), .kind = Symbol::Kind::Function};
  Global global = {.valueType = tables_.type(record.take())};
  symbol.convention = record.takeIndex();
  symbol.defined = record.take() == 0;
  takeLinkage(record, symbol, global);
  const u64 attributes = record.take();
  symbol.attributes = attributesOf(isIntrinsic(symbol.name) ? 0 : attributes);
  global.attributes = tables_.attributeList(attributes).list;
  symbol.alignment = decodeAlignment(record.take());
  symbol.section = takeSection(record);
  symbol.visibility = takeUpTo(record, Visibility::Protected);
  refuseIfStated(record, "a function with gc");
  symbol.unnamedAddress = takeUnnamedAddress(record);
  refuseIfStated(record, "a function with prologue data");
  symbol.dllStorage = takeUpTo(record, DllStorage::Export);
  symbol.comdat = takeComdat(record);
  refuseIfStated(record, "a function with prefix data");
  const u64 personality = record.takeOptional();
  symbol.dsoLocal = record.takeOptional();
  const u64 addressSpace = record.empty() ? builder_->layout.programSpace : record.take();
  refusePartition(record);
  if (symbol.defined) definitions_.emplace_back(module_.symbols.size());
  declare(symbol, global, addressSpace, personality);
}

void BitcodeModule::readAlias(Record& record, Symbol::Kind kind) {
  Symbol symbol = {.name = takeName(record), .kind = kind, .defined = true};
  Global global = {.valueType = tables_.type(record.take())};
  const u64 addressSpace = record.take();
  const u64 aliasee = record.takeIndex();
  takeLinkage(record, symbol, global);
  symbol.visibility = takeUpTo(record, Visibility::Protected);
  if (kind == Symbol::Kind::Alias) {
    symbol.dllStorage = takeUpTo(record, DllStorage::Export);
    symbol.tls = takeUpTo(record, TlsModel::LocalExec);
    symbol.unnamedAddress = takeUnnamedAddress(record);
  }
  symbol.dsoLocal = record.takeOptional();
  refusePartition(record);
  declare(symbol, global, addressSpace, aliasee + 1);
}

void BitcodeModule::declare(Symbol& symbol, Global& global, u64 addressSpace, u64 value) {
  Constant& address = newConstant(arena_, builder_->types.pointer(addressSpace), Constant::Kind::Symbol);
  symbol.addressSpace = address.type->addressSpace;
  global.position = failurePosition_ / 8;
  address.symbol = builder_->declare(symbol, global);
  tables_.values.push_back(&address);
  valueNumbers_.push_back(value);
}

void BitcodeModule::finish() {
  require(definitionsSeen_ == definitions_.size(), "a function's body is missing");
  for (const std::string_view name : syncScopes_) builder_->addSyncScope(name);
  for (const std::string_view name : syncScopes_) tables_.syncScopes.push_back(builder_->syncScope(name));
  BitcodeMetadata metadata = newMetadataDecoder(failurePosition_);
  for (const auto& [name, operands] : metadataIndex_.named) builder_->addNamedMetadata(name, operands, metadata);
  for (const auto& [global, kind, node] : metadataIndex_.attachments) {
    require(global < builder_->globalCount(), "metadata is attached to no global");
    attach(module_.symbols[SymbolId(global)], kind, metadata.idOf(node.index, {}));
  }
  hasWeights_ = mentionsWeights(metadataIndex_.characters);

  const auto forEachGlobal = [&](const auto& visit) {
    for (SymbolId id(0); id.index < builder_->globalCount(); ++id.index) {
      failurePosition_ = u64{builder_->global(id).position} * 8;
      visit(id);
    }
  };
  forEachGlobal([&](SymbolId id) {
    const u64 number = valueNumbers_[id.index];
    if (number) builder_->global(id).value = itemAt(tables_.values, number - 1, "a global's value is not a constant");
  });
  for (const Constant* constant : tables_.values) {
    if (constant->kind == Constant::Kind::BlockAddress) builder_->exportBlock(constant->symbol, constant->number);
  }
  builder_->closeSymbols();
  forEachGlobal([&](SymbolId id) { builder_->complete(id); });
}

}  // namespace cg::reading
