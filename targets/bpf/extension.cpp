// BPF's debug information: the functions and variables in .BTF, and the records about instructions in .BTF.ext.
#include "emit/extension.h"

#include <charconv>
#include <map>

#include "source_files.h"
#include "support/error.h"
#include "types.h"

namespace cg::bpf {
namespace {

/// The kernel function that a trap calls. No source declares it.
constexpr std::string_view kTrap = "__bpf_trap";

/// What the name of a relocation's global says: `llvm.TYPE:KIND:VALUE$ACCESS`, or `llvm.btf_type_id.N$KIND`.
struct CoreRelocation {
  static constexpr u32 kKinds = 13;

  u32 kind = 0;
  std::string_view access = "0";
  std::optional<i64> value;  ///< None if it is the number of the root type.

  explicit CoreRelocation(std::string_view name) {
    const auto parse = [&](std::string_view digits) {
      const bool isNegative = digits.starts_with('-');
      u64 number = 0;
      const auto [end, error] = std::from_chars(digits.begin() + isNegative, digits.end(), number);
      if (error != std::errc() || end != digits.end()) fail("the name of the CO-RE relocation '{}' is malformed", name);
      return isNegative ? -number : number;
    };
    const auto takeLast = [](std::string_view& rest, char separator) {
      const size_t at = rest.rfind(separator);
      return std::exchange(rest, rest.substr(0, at)).substr(at + 1);
    };
    std::string_view rest = name;
    std::string_view kindText = takeLast(rest, '$');
    if (!name.starts_with("llvm.btf_type_id.")) {
      access = kindText;
      value = parse(takeLast(rest, ':'));
      kindText = takeLast(rest, ':');
    }
    if (parse(kindText) >= kKinds) fail("the CO-RE relocation '{}' is of an unknown kind", name);
    kind = parse(kindText);
  }
};

/// One of the three parts of .BTF.ext: records of one size, each about an instruction, by the name of its section.
class RecordTable {
 public:
  void add(u32 section, CodePlace place, std::initializer_list<u32> fields) {
    recordBytes_ = 4 * (1 + fields.size());
    Words& records = bySection_[section];
    records.add(place);
    records.add(fields);
  }
  bool empty() const { return bySection_.empty(); }

  Words join() const {
    Words all;
    if (!empty()) all.add({recordBytes_});
    for (const auto& [section, records] : bySection_) {
      all.add({section, records.bytes() / recordBytes_});
      all.add(records);
    }
    return all;
  }

 private:
  u32 recordBytes_ = 0;
  std::map<u32, Words> bySection_;
};

class BtfWriter final : public DebugWriter {
 public:
  BtfWriter(const Module& module, Outline& outline)
      : module_(module),
        outline_(outline),
        metadata_(module.metadata->newDecoder()),
        isDeclared_(module.symbols.size()) {
    addVariables(true);
  }

  void startFunction(SymbolId function, MetadataId id) override {
    const Metadata subprogram = metadata_->decode(id);
    section_ = btf_.string(sectionOf(function));
    isAtStart_ = true;
    function_ = 0;
    if (metadata_->decode(subprogram.unit).number == 0) return;
    function_ = types_.addFunction(subprogram, subprogram.has(Metadata::kLocalToUnit) ? Btf::kStatic : Btf::kGlobal);
    declaration_ = {static_cast<u32>(subprogram.line), 0, id};
  }

  void addMark(const CodeMark& mark, CodePlace place) override {
    if (mark.field) {
      const CoreRelocation relocation(module_.symbols[mark.symbol].name);
      relocations_.add(section_, place, {rootOf(mark.symbol), btf_.string(relocation.access), relocation.kind});
    } else if (mark.symbol) {
      declareFunction(mark.symbol);
    } else if (function_) {
      // The kernel wants a line for the first instruction, whether or not that has one.
      if (std::exchange(isAtStart_, false)) functions_.add(section_, place, {function_});
      addLine(place, mark.location.line ? mark.location : declaration_);
    }
  }

  i64 numberFor(SymbolId symbol) override {
    const std::optional<i64> stated = CoreRelocation(module_.symbols[symbol].name).value;
    return stated ? *stated : rootOf(symbol);
  }

  void finish() override {
    addVariables(false);
    for (const auto& [name, entries] : dataSections_) {
      btf_.add({Btf::kSection, name, 0, entries.references.size()});
      btf_.words().add(entries);
    }
    types_.finish();
    if (btf_.nextNumber() == 1) return;
    btf_.addTo(outline_);
    if (functions_.empty() && relocations_.empty()) return;
    addSection(outline_, ".BTF.ext", std::array{functions_.join(), lines_.join(), relocations_.join()});
  }

 private:
  std::string_view sectionOf(SymbolId id) const {
    const SectionId section = outline_.object.symbols[id].section;
    return section ? outline_.object.sections[section].name : module_.symbols[id].section;
  }

  TypeNumber rootOf(SymbolId relocation) {
    const TypeNumber root = types_.translate(module_.symbols[relocation].accessedType);
    if (!root) fail("the CO-RE relocation '{}' has no type that BTF can describe", module_.symbols[relocation].name);
    return root;
  }

  void addLine(CodePlace place, const SourceLocation& location) {
    constexpr u32 kColumnBits = 10;
    const auto [path, text] = sources_.find(location);
    const u32 column = std::min<u32>(location.column, lowMask(kColumnBits));
    lines_.add(section_, place, {btf_.string(path), btf_.string(text), location.line << kColumnBits | column});
  }

  void addToSection(std::string_view section, TypeNumber type, SymbolId symbol) {
    if (section.empty()) return;
    const u64 size = module_.symbols[symbol].size;
    if (size > lowMask(32)) fail("'{}' is too large for BTF", module_.symbols[symbol].name);
    Words& entries = dataSections_[section];
    entries.add({type});
    entries.add(CodePlace{symbol});
    entries.add({static_cast<u32>(size)});
  }

  /// libbpf resolves a function of the kernel, or of another object, by its type.
  void declareFunction(SymbolId id) {
    const Symbol& symbol = module_.symbols[id];
    if (symbol.kind != Symbol::Kind::Function || symbol.defined || isDeclared_[id.index]) return;
    isDeclared_[id.index] = true;
    if (symbol.debugInfo) {
      addToSection(symbol.section, types_.addFunction(metadata_->decode(symbol.debugInfo), Btf::kExtern), id);
    } else if (symbol.name == kTrap) {
      addToSection(".ksyms", btf_.add({Btf::kFunction, kTrap, btf_.add({Btf::kPrototype}), Btf::kExtern}), id);
    }
  }

  /// Maps come before all else, and other variables after it.
  void addVariables(bool maps) {
    for (SymbolId id(0); id.index < module_.symbols.size(); ++id.index) {
      const Symbol& symbol = module_.symbols[id];
      if (symbol.kind != Symbol::Kind::Variable || symbol.reserved) continue;
      const std::string_view section = sectionOf(id);
      if (section.starts_with(".maps") != maps) continue;
      // libbpf makes a map of this section, and wants a type for it even if no variable there has one.
      if (section == ".rodata" && symbol.linkage == Linkage::Private) dataSections_[section];
      if (!symbol.debugInfo) continue;
      const Metadata variable = metadata_->decode(metadata_->decode(symbol.debugInfo).variable);
      const TypeNumber type = maps ? types_.translateMap(variable.type) : types_.translate(variable.type);
      if (symbol.linkage == Linkage::Private || symbol.linkage == Linkage::LinkOnce ||
          symbol.linkage == Linkage::Common)
        continue;

      const TypeNumber number = btf_.add({Btf::kVariable, symbol.name, type});
      btf_.words().add({symbol.isLocal() ? Btf::kStatic : symbol.defined ? Btf::kGlobal : Btf::kExtern});
      types_.addDeclarationTags(variable.annotations, number);
      addToSection(section, number, id);
      for (const DataReference& reference : symbol.references) declareFunction(reference.symbol);
    }
  }

  const Module& module_;
  Outline& outline_;
  std::unique_ptr<MetadataDecoder> metadata_;
  Btf btf_;
  TypeTranslator types_{*metadata_, btf_};
  SourceFiles sources_{*metadata_};
  std::vector<bool> isDeclared_;
  std::map<std::string_view, Words> dataSections_;
  RecordTable functions_, lines_, relocations_;

  // The current function
  u32 section_ = 0;          ///< The offset of its name.
  TypeNumber function_ = 0;  ///< Zero if it has no debug information.
  SourceLocation declaration_;
  bool isAtStart_ = false;
};

class Extension final : public FormatExtension {
 public:
  std::unique_ptr<DebugWriter> makeDebugWriter(const Module& module, Outline& outline) override {
    return std::make_unique<BtfWriter>(module, outline);
  }
};

}  // namespace

std::unique_ptr<FormatExtension> makeExtension() { return std::make_unique<Extension>(); }

}  // namespace cg::bpf
