// Writes a module as assembly text, in the dialect that GNU as and llvm-mc share.
#include <deque>
#include <optional>

#include "emit/code_printer.h"
#include "emit/dwarf/describer.h"
#include "emit/dwarf/writer.h"
#include "emit/emitter.h"
#include "emit/extension.h"
#include "emit/outline.h"

namespace cg {
namespace {

u32 alignmentOf(const Function& function) {
  u32 alignment = std::max(function.subtarget->mode->alignment, function.module->symbols[function.symbol].alignment);
  for (const Block* block : function.blocks) {
    for (const Instr& instr : *block) {
      if (instr.op == Op::Align) alignment = std::max<u32>(alignment, instr.attribute(0));
    }
  }
  return alignment;
}

struct Body {
  std::string_view text;
  std::span<const CodeMark> marks;
  MetadataId subprogram;
  std::span<const u8> summary;
  u32 start = 0;  ///< In the text, after the function's name.
  const CodeMode* mode = nullptr;
  bool hasText = false;  ///< Which may end in another mode.
  ExceptionTable exceptions;
  dwarf::Description description;
};

/// Prints a function from its alignment to its size.
class BodyPrinter final : public FunctionEmitter {
 public:
  BodyPrinter(const Target& target, const Outline& outline, const SymbolNames& names, const FormatExtension& extension,
              std::span<Body> bodies)
      : object_(outline.object),
        format_(*outline.format),
        names_(names),
        extension_(extension),
        bodies_(bodies),
        code_(target, names, outline.nameInCode, text_) {}

  void emit(u32 index, const Function& function) override {
    const std::string_view name = names_[function.symbol];
    text_.clear();
    text_ << "\t.p2align\t" << floorLog2(alignmentOf(function)) << ", 0\n" << name << ":\n";
    const u32 start = text_.view().size();
    extension_.printFunctionStart(text_, function);
    code_.print(function, index);
    format_.printSize(text_, name, std::nullopt);
    const ExceptionTable exceptions = makeExceptionTable(function, finished_);
    if (exceptions && !function.module->symbols[function.symbol].exceptionTable) printHandlers(exceptions);
    extension_.printFunctionEnd(text_, function);
    code_.printLabelTables(object_.sections[object_.symbols[function.symbol].section].name);
    summary_.clear();
    extension_.summarize(function, summary_);
    bodies_[index] = {finished_.copy(text_.view()),
                      finished_.copy(code_.marks()),
                      function.subprogram,
                      finished_.copy<u8>(summary_),
                      start,
                      function.subtarget->mode,
                      function.hasText,
                      exceptions};
    if (function.debugDetail != DebugDetail::Everything) return;
    if (!describer_) describer_.emplace(*function.module);
    bodies_[index].description = describer_->describe(function);
  }

  bool hasUsed(SymbolId symbol) const { return code_.hasUsed(symbol); }

 private:
  void printHandlers(const ExceptionTable& table) {
    code_.markUsed(table.personality);
    for (const DataReference& type : table.types) code_.markUsed(type.symbol);
    extension_.printHandlers(text_, table, names_);
  }

  const Object& object_;
  const Format& format_;
  const SymbolNames& names_;
  const FormatExtension& extension_;
  std::span<Body> bodies_;
  Text text_;
  CodePrinter code_;
  std::vector<u8> summary_;
  Arena finished_;
  std::optional<dwarf::Describer> describer_;
};

class AssemblyEmitter final : public ModuleEmitter {
 public:
  explicit AssemblyEmitter(const EmitContext& context)
      : context_(context),
        target_(*context.machine.target),
        outline_(context),
        extension_(extensionFor(target_)),
        bodies_(context.module.bodies.size()) {}

  FunctionEmitter& addFunctionEmitter() override {
    return printers_.emplace_back(target_, outline_, names_, *extension_, bodies_);
  }

  std::string finish() override {
    reserveText();
    printFileStart();
    text_ << context_.module.assembly << (context_.module.assembly.empty() ? "" : "\n");
    if (!context_.module.assembly.empty()) mode_ = nullptr;
    if (context_.module.hasDebugInfo) debug_ = extension_->makeDebugWriter(context_.module, outline_);
    if (getsDwarf(context_.module, target_)) dwarf_.emplace(context_.module, target_, outline_);
    for (size_t i = 0; i < bodies_.size(); ++i) printFunction(context_.module.bodies[i], bodies_[i]);
    if (debug_) debug_->finish();
    if (dwarf_) dwarf_->finish();
    std::vector<std::span<const u8>> summaries;
    std::ranges::transform(bodies_, std::back_inserter(summaries), &Body::summary);
    outline_.addPointers(context_.module, [&](SymbolId pointer) { return isUsedByCode(pointer); });
    extension_->describeFunctions(outline_, context_, summaries);
    names_.catchUp(object_);
    usedByData_.resize(object_.symbols.size());
    for (const Outline::Datum& datum : outline_.data) printDatum(datum);
    text_ << '\n';
    for (const Outline::Alias& alias : outline_.aliases) printAlias(alias);
    for (u32 i = 0; i < context_.module.symbols.size(); ++i) printIfCommonOrImported(SymbolId(i));
    for (const SectionId note : outline_.stackNotes) switchTo(note);
    format_.printFileEnd(text_);
    return std::move(text_).take();
  }

 private:
  /// A close guess spares copying the text as it grows.
  void reserveText() {
    constexpr size_t kBytesPerSymbol = 128;
    size_t bytes = kBytesPerSymbol * (bodies_.size() + outline_.data.size());
    for (const Body& body : bodies_) bytes += body.text.size();
    for (const Outline::Datum& datum : outline_.data) bytes += 4 * datum.bytes.size();
    text_.reserve(bytes);
  }

  void printFileStart() {
    format_.printFileStart(text_);
    text_ << target_.object.preamble;
    if (!text_.view().empty() && !text_.view().ends_with('\n')) text_ << '\n';
    switchTo(target_.modeOf(context_.module.assembly.empty() ? context_.featureSets.front()
                                                             : context_.machine.tripleFeatures));
    extension_->printFileStart(text_, context_);
    if (object_.sourceName.empty()) return;
    text_ << "\t.file\t";
    printString(text_, object_.sourceName);
    text_ << '\n';
  }

  void switchTo(const CodeMode& mode) {
    if (std::exchange(mode_, &mode) != &mode && !mode.directive.empty()) text_ << '\t' << mode.directive << '\n';
  }

  void switchTo(SectionId id) {
    if (std::exchange(current_, id) != id) format_.printSection(text_, id, names_);
  }

  void startDefinition(SectionId section) {
    text_ << '\n';
    switchTo(section);
  }

  /// Puts a label at each place that has marks, and fills the holes.
  void printFunction(SymbolId id, const Body& body) {
    startDefinition(object_.symbols[id].section);
    switchTo(*body.mode);
    if (body.hasText) mode_ = nullptr;
    if (const SymbolId table = context_.module.symbols[id].exceptionTable) outline_.fill(table, body.exceptions);
    printBinding(id, body.mode);
    if (debug_) debug_->startFunction(id, body.subprogram);
    u32 copied = 0;
    const auto copyUpTo = [&](u32 end) { text_ << body.text.substr(0, end).substr(std::exchange(copied, end)); };
    SymbolId label;
    const auto putLabel = [&](u32 position) {
      copyUpTo(position);
      label = names_.addLabel(outline_.object);
      text_ << names_[label] << ":\n";
    };
    if (usesFormat(target_, Platform::Format::Coff)) {
      putLabel(body.start);
      outline_.object.symbols[outline_.starts.emplace_back(label)].section = current_;
    }
    if (dwarf_) {
      putLabel(body.start);
      dwarf_->addFunction(body.description, {label});
    }
    for (const CodeMark& mark : body.marks) {
      if (debug_ && mark.position > copied) putLabel(mark.position);
      if (debug_) debug_->addMark(mark, {label});
      if (!mark.field) continue;
      copyUpTo(mark.hole);
      numbers_.printImmediate(*mark.field, numberFor(mark, debug_.get(), context_.module));
    }
    copyUpTo(body.text.size());
  }

  void printBinding(SymbolId id, const CodeMode* mode = nullptr) {
    format_.printBinding(text_, object_.symbols[id], names_[id], mode);
  }

  void printDatum(const Outline::Datum& datum) {
    startDefinition(datum.section);
    if (datum.symbol) printBinding(datum.symbol);
    if (datum.alignment > 1) text_ << "\t.p2align\t" << floorLog2(datum.alignment) << ", 0\n";
    if (datum.symbol) text_ << names_[datum.symbol] << ":\n";
    u64 offset = 0;
    for (const DataReference& reference : datum.references) {
      printBytes(datum, offset, reference.offset);
      usedByData_[reference.symbol.index] = true;
      format_.printReference(text_, datum.section, reference, names_);
      offset = reference.offset + reference.bytes;
    }
    printBytes(datum, offset, datum.size);
    if (datum.symbol) printSize(datum.symbol);
  }

  void printSize(SymbolId id) { format_.printSize(text_, names_[id], object_.symbols[id].size); }

  void printBytes(const Outline::Datum& datum, u64 from, u64 to) {
    constexpr u64 kBytesPerLine = 64;
    u64 end = std::max(from, std::min<u64>(to, datum.bytes.size()));
    while (end > from && datum.bytes[end - 1] == 0) --end;
    for (u64 start = from; start < end; start += kBytesPerLine) {
      text_ << "\t.ascii\t";
      printString(text_, {reinterpret_cast<const char*>(&datum.bytes[start]), std::min(kBytesPerLine, end - start)});
      text_ << '\n';
    }
    if (end < to) text_ << "\t.zero\t" << to - end << '\n';
  }

  void printAlias(const Outline::Alias& alias) {
    printBinding(alias.symbol);
    text_ << "\t.set\t" << names_[alias.symbol] << ", " << names_[alias.base];
    printAddend(text_, alias.offset);
    text_ << '\n';
    if (object_.symbols[alias.symbol].size != 0) printSize(alias.symbol);
  }

  void printIfCommonOrImported(SymbolId id) {
    const ObjectSymbol& symbol = object_.symbols[id];
    if (symbol.common) {
      printBinding(id);
      format_.printCommon(text_, symbol, names_[id]);
    } else if (!symbol.isDefined() && !context_.module.symbols[id].defined &&
               (usedByData_[id.index] || isUsedByCode(id))) {
      printBinding(id);
    }
  }

  bool isUsedByCode(SymbolId id) const {
    return std::ranges::any_of(printers_, [&](const BodyPrinter& printer) { return printer.hasUsed(id); });
  }

  EmitContext context_;
  const Target& target_;
  Outline outline_;
  const Object& object_ = outline_.object;
  const Format& format_ = *outline_.format;
  SymbolNames names_{object_};
  std::unique_ptr<FormatExtension> extension_;
  std::unique_ptr<DebugWriter> debug_;
  std::optional<dwarf::Writer> dwarf_;
  std::vector<Body> bodies_;
  std::deque<BodyPrinter> printers_;
  std::vector<bool> usedByData_;
  SectionId current_;
  const CodeMode* mode_ = nullptr;  ///< Null if it is not known.
  Text text_;
  CodePrinter numbers_{target_, names_, outline_.nameInCode, text_};
};

}  // namespace

std::unique_ptr<ModuleEmitter> makeAssemblyEmitter(const EmitContext& context) {
  return std::make_unique<AssemblyEmitter>(context);
}

}  // namespace cg
