// Puts what the assembler makes of each inline statement into its function. This comes after every pass that could
// rearrange it.
#include "assemble/assembler.h"
#include "assemble/operands.h"
#include "emit/encoder.h"

namespace cg {
namespace assembling {
namespace {

class InlineAssembler {
 public:
  explicit InlineAssembler(Function& function)
      : function_(function),
        scope_(*function.subtarget->machine.assemblyScope),
        assembler_(function, function.subtarget->features, scope_.outer()),
        keepsText_(function.subtarget->machine.options->fileType == FileType::Assembly) {}

  void run() {
    for (Block* block : function_.blocks) {
      for (Instr& instr : *block) {
        if (instr.op == Op::InlineAsm) replace(instr);
      }
    }
    if (keepsText_) nameLabels();
  }

 private:
  void replace(Instr& statement) {
    statement_ = &statement;
    InlineAsm& details = function_.statements[statement.attribute(0)];
    std::string_view text;
    try {
      text = function_.arena.copy(withOperands(function_, statement, serial_++));
    } catch (const Error& error) {
      fail("inline assembly: {}", AssemblyError(error.what(), {}, details.text).what());
    }
    for (const Operand& use : statement.uses()) {
      const Reference reference = use.isReference() ? function_.references[use.reference()] : Reference();
      if (reference.base == Reference::Base::Label)
        labels_.emplace(nameOfLabel(function_, LabelId(reference.index)), LabelId(reference.index));
    }

    try {
      assembler_.startFragment();
      section_ = symbols_.section;
      const u32 firstSymbol = object_.symbols.size();
      assembler_.read(text);
      if (symbols_.section != section_ && !(object_.sections[symbols_.section].flags & SHF_EXECINSTR))
        fail("inline assembly ends in the section '{}'", object_.sections[symbols_.section].name);
      const Platform* platform = function_.subtarget->target.platform;
      const bool isContained = (platform || !keepsText_) && isSelfContained();
      if (platform && !isContained)
        fail("inline assembly that reaches beyond its own statement is not supported in {}", platform->formatName());
      if (keepsText_ || !isContained) {
        addText(text, firstSymbol);
      } else {
        addInstructions();
      }
    } catch (const AssemblyError& error) {
      fail("line {} of inline assembly: {}", error.position.line, error.what());
    }
    // Control may reach the end, whatever the last instruction is.
    insert(function_.create(Op::Label, {}, {function_.referenceOperand(Reference::to(function_.newLabel()))}));
    statement.previous->flags = 0;
    erase(statement);
  }

  void insert(Instr* instr) {
    instr->flags = kGlued | kVolatile;
    instr->location = statement_->location;
    statement_->block->insert(statement_, instr);
  }

  // Statements that become instructions

  /// Gives each operand and datum its value, unless one needs more of the file than the statement and the module.
  bool isSelfContained() {
    const auto isOfModule = [&](SymbolId id) { return static_cast<bool>(scope_.findSymbol(symbols_.nameOf(id))); };
    bool isContained = !assembler_.reachesOutside && std::ranges::none_of(assembler_.defined, isOfModule);
    data_.clear();
    for (const Item& item : assembler_.items) {
      if (isContained && item.match.value.node)
        Assembler::blaming(item.statement, [&] { isContained = resolve(item); });
    }
    return isContained;
  }

  bool resolve(const Item& item) {
    const std::optional<Sum> sum = symbols_.evaluateSoFar(item.match.value);
    if (!sum) return false;
    const Match& match = item.match;
    if (const std::optional<i64> local = match.instr ? assembler_.resolveLocally(item, *sum) : std::nullopt) {
      setOperand(match, function_.immediateOperand(*local));
      return true;
    }
    if (sum->isNumber()) {
      data_.push_back(function_.immediateOperand(sum->addend));
      return fitsInBytes(sum->addend, item.bytes);
    }
    if (sum->minus || object_.symbols[sum->plus].isDefined()) return false;
    const std::string name = symbols_.nameOf(sum->plus);
    const auto label = labels_.find(name);
    const SymbolId symbol = scope_.findSymbol(name);
    if (label == labels_.end() && !symbol) return false;
    Reference reference = symbol ? Reference::to(symbol) : Reference::to(label->second);
    reference.modifier = sum->modifier;
    reference.addend = sum->addend;
    if (!match.instr) {
      data_.push_back(function_.referenceOperand(reference));
      return reference.modifier == 0;
    }
    setOperand(match, function_.referenceOperand(reference));
    if (!symbol) return match.type->relative && reference.modifier == 0 && reference.addend == 0;
    return match.type->relocates(reference.modifier) && holdsAddend(*match.type, reference.addend);
  }

  void addInstructions() {
    u64 offset = 0;
    auto datum = data_.begin();
    for (const Item& item : assembler_.items) {
      if (item.bytes == 0) continue;
      addBytes(offset, item.offset);
      insert(item.match.instr ? item.match.instr
                              : function_.create(Op::Data, {}, {Operand::small(item.bytes), *datum++}));
      offset = item.offset + item.bytes;
    }
    addBytes(offset, object_.sections[section_].size);
  }

  void addBytes(u64 offset, u64 end) {
    assembler_.contents.resize(object_.sections.size());
    const std::vector<u8>& known = assembler_.contents[section_];
    while (offset < end) {
      const auto bytes = static_cast<i32>(std::bit_floor(std::min<u64>(end - offset, sizeof(u64))));
      u64 value = 0;
      for (i32 i = 0; i < bytes; ++i, ++offset) {
        if (offset < known.size()) value |= u64{known[offset]} << 8 * (object_.bigEndian ? bytes - 1 - i : i);
      }
      insert(
          function_.create(Op::Data, {}, {Operand::small(bytes), function_.immediateOperand(static_cast<i64>(value))}));
    }
  }

  // Statements that stay text

  Instr* createText(std::string_view text, u64 bytes, std::span<const Operand> named) {
    function_.hasText = true;
    Instr* instr = function_.create(Op::Text, 0, 2 + named.size());
    instr->use(0) = Operand::small(static_cast<i32>(bytes));
    instr->use(1) = Operand::small(static_cast<i32>(function_.statements.size()));
    std::ranges::copy(named, instr->uses().begin() + 2);
    function_.statements.push_back({text});
    return instr;
  }

  /// Debug information counts on the length of the statement, so the text must leave no assembler a choice.
  std::string withSuffixes(std::string_view text) {
    std::map<size_t, std::string_view> suffixes;
    for (const Item& item : assembler_.items) {
      if (item.match.assumedSuffix.empty()) continue;
      Scanner scanner(item.statement.text);
      while (scanner.label()) continue;
      const std::string_view mnemonic = scanner.word();
      if (std::less_equal()(text.data(), mnemonic.data()) && std::less()(mnemonic.data(), text.data() + text.size())) {
        suffixes[mnemonic.data() + mnemonic.size() - text.data()] = item.match.assumedSuffix;
      } else {  // It comes from a macro.
        u32& first = function_.source.firstPaddedStatement;
        first = std::min<u32>(first, function_.statements.size());
      }
    }
    std::string result(text);
    for (const auto& [offset, suffix] : std::views::reverse(suffixes)) result.insert(offset, suffix);
    return result;
  }

  void addText(std::string_view text, u32 firstSymbol) {
    std::vector<Operand> named;
    for (u32 i = firstSymbol; i < object_.symbols.size(); ++i) {
      if (const SymbolId symbol = scope_.findSymbol(symbols_.nameOf(SymbolId(i))))
        named.push_back(function_.referenceOperand(Reference::to(symbol)));
    }
    const Section& section = object_.sections[section_];
    const u32 mostPadding = section.alignment - std::min(section.alignment, function_.subtarget->mode->alignment);
    insert(createText(function_.arena.copy("\t" + withSuffixes(text)), section.size + mostPadding, named));
  }

  void nameLabels() {
    for (Block* block : function_.blocks) {
      for (Instr& instr : *block) {
        if (instr.op != Op::Label) continue;
        const std::string name = nameOfLabel(function_, LabelId(function_.references[instr.use(0).reference()].index));
        if (!labels_.contains(name)) continue;
        block->insert(&instr, createText(function_.arena.copy(name + ":"), 0, {}));
        instr.previous->flags = kGlued;
      }
    }
  }

  Function& function_;
  const AssemblyScope& scope_;
  Assembler assembler_;
  const Object& object_ = assembler_.object;
  const Symbols& symbols_ = assembler_.symbols;
  bool keepsText_;
  u32 serial_ = 0;
  std::unordered_map<std::string, LabelId> labels_;  ///< Those that are operands.

  // Of the current statement
  Instr* statement_ = nullptr;
  SectionId section_;
  std::vector<Operand> data_;  ///< The values of the items that are data.
};

}  // namespace
}  // namespace assembling

void assembleStatements(Function& function) {
  const auto hasText = [](const InlineAsm& statement) { return !statement.text.empty(); };
  if (std::ranges::any_of(function.statements, hasText)) assembling::InlineAssembler(function).run();
}

AssemblyScope::AssemblyScope(const Module& module, Machine& machine, FeatureSet features)
    : module_(module), target_(*machine.target) {
  if (module.assembly.empty()) return;
  assembly_ = std::make_unique<assembling::FileAssembler>(module, machine, features);
  try {
    assembly_->assembler->read(module.assembly);
  } catch (const AssemblyError& error) {
    fail("line {} of the module's assembly: {}", error.position.line, error.what());
  }
}

AssemblyScope::~AssemblyScope() = default;

const assembling::Assembler* AssemblyScope::outer() const { return assembly_ ? &*assembly_->assembler : nullptr; }

SymbolId AssemblyScope::findSymbol(std::string_view name) const {
  std::call_once(indexed_, [&] {
    for (SymbolId id(0); id.index < module_.symbols.size(); ++id.index) {
      const Symbol& symbol = module_.symbols[id];
      SymbolId& entry = symbols_[assemblyName(target_, symbol)];
      if (!entry || module_.symbols[entry].linkage == Linkage::Private) entry = id;
    }
  });
  const auto found = symbols_.find(std::string(name));
  return found == symbols_.end() ? SymbolId() : found->second;
}

}  // namespace cg
