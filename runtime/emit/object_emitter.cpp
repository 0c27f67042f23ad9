// Joins encoded functions and the module's data into an object.
#include <deque>
#include <optional>

#include "emit/dwarf/describer.h"
#include "emit/dwarf/writer.h"
#include "emit/emitter.h"
#include "emit/encoder.h"
#include "emit/extension.h"
#include "emit/outline.h"
#include "support/error.h"

namespace cg {
namespace {

struct Body {
  EncodedFunction code;
  std::span<const u8> summary;
  MetadataId subprogram;
  Encoder* encoder = nullptr;
  ExceptionTable exceptions;
  dwarf::Description description;
};

class BodyEncoder final : public FunctionEmitter {
 public:
  BodyEncoder(const Target& target, const FormatExtension& extension, std::span<Body> bodies)
      : encoder_(target), extension_(extension), bodies_(bodies) {}

  void emit(u32 index, const Function& function) override {
    summary_.clear();
    extension_.summarize(function, summary_);
    bodies_[index] = {encoder_.encode(function), summaries_.copy<u8>(summary_), function.subprogram, &encoder_};
    bodies_[index].exceptions = makeExceptionTable(function, summaries_);
    if (function.debugDetail != DebugDetail::Everything) return;
    if (!describer_) describer_.emplace(*function.module);
    bodies_[index].description = describer_->describe(function);
  }

 private:
  Encoder encoder_;
  const FormatExtension& extension_;
  std::span<Body> bodies_;
  std::vector<u8> summary_;
  Arena summaries_;
  std::optional<dwarf::Describer> describer_;
};

class ObjectEmitter final : public ModuleEmitter {
 public:
  explicit ObjectEmitter(const EmitContext& context)
      : context_(context),
        target_(*context.machine.target),
        outline_(context),
        extension_(extensionFor(target_)),
        bodies_(context.module.bodies.size()),
        isUsed_(context.module.symbols.size()) {}

  FunctionEmitter& addFunctionEmitter() override { return encoders_.emplace_back(target_, *extension_, bodies_); }

  std::string finish() override {
    if (context_.module.hasDebugInfo) debug_ = extension_->makeDebugWriter(context_.module, outline_);
    if (getsDwarf(context_.module, target_)) dwarf_.emplace(context_.module, target_, outline_);
    endsIn_.resize(object_.sections.size());
    for (size_t i = 0; i < bodies_.size(); ++i) addFunction(context_.module.bodies[i], bodies_[i]);
    if (debug_) debug_->finish();
    if (dwarf_) dwarf_->finish();
    std::vector<std::span<const u8>> summaries;
    std::ranges::transform(bodies_, std::back_inserter(summaries), &Body::summary);
    outline_.addPointers(context_.module, [&](SymbolId pointer) { return isUsed_[pointer.index]; });
    extension_->describeFunctions(outline_, context_, summaries);
    endsIn_.resize(object_.sections.size());

    // Every symbol is placed before data refers to any, as a difference of two may be a plain number.
    std::vector<u64> offsets;
    offsets.reserve(outline_.data.size());
    for (const Outline::Datum& datum : outline_.data) offsets.push_back(addDatum(datum));
    for (const Outline::Alias& alias : outline_.aliases) placeAlias(alias);
    for (size_t i = 0; i < offsets.size(); ++i) {
      const Outline::Datum& datum = outline_.data[i];
      std::vector<Relocation>& relocations = object_.sections[datum.section].relocations;
      if (relocations.empty()) relocations.reserve(datum.references.size());
      for (const DataReference& reference : datum.references) addReference(datum, offsets[i], reference);
    }

    extension_->finishObject(object_, context_);
    return outline_.format->write();
  }

 private:
  void addFunction(SymbolId id, const Body& body) {
    const EncodedFunction& code = body.code;
    const SectionId sectionId = object_.symbols[id].section;
    const u64 end = object_.sections[sectionId].size;
    const u64 start = object_.sections[sectionId].append(code.bytes, code.bytes.size(), code.alignment);
    if (start != end) markContents(sectionId, end, nullptr);
    object_.symbols[id].value = start;
    object_.symbols[id].size = code.bytes.size();

    if (!code.bytes.empty()) markContents(sectionId, start, code.mode);
    for (const u32 boundary : code.dataBoundaries)
      markContents(sectionId, start + boundary, endsIn_[sectionId] ? nullptr : code.mode);
    for (const EncodedFunction::Label& label : code.exportedLabels) {
      object_.symbols[label.symbol] = labelAt(sectionId, start + label.offset);
    }
    addPatches(code, sectionId, start);
    if (usesFormat(target_, Platform::Format::Coff))
      outline_.starts.push_back(object_.symbols.add(labelAt(sectionId, start)));
    const std::string_view tables = target_.object.labelTables;
    for (auto [relocation, labelOffset] : code.fixups) {
      relocation.offset += start;
      if (relocation.symbol) {
        relocation.symbol = outline_.nameInCode[relocation.symbol];
      } else {
        relocation.symbol = tables.empty() ? object_.symbols.add(labelAt(sectionId, start + labelOffset))
                                           : addLabelTable(start + labelOffset);
      }
      // The loader takes the size of a table from its symbol.
      const SectionId home = object_.symbols[relocation.symbol].section;
      relocation.needsSymbol |= !tables.empty() && home && object_.sections[home].name == tables;
      object_.sections[sectionId].relocations.push_back(relocation);
    }
    const SymbolId tableVariable = context_.module.symbols[id].exceptionTable;
    if (tableVariable) outline_.fill(tableVariable, body.exceptions);
    body.exceptions && !tableVariable ? extension_->addFunctionWithHandlers(object_, id, body.summary, body.exceptions)
                                      : extension_->addFunction(object_, id, body.summary);
    addMarks(id, body);
    if (dwarf_) dwarf_->addFunction(body.description, {object_.sectionSymbol(sectionId), static_cast<i64>(start)});
    object_.symbols[id].value |= code.mode->addressBits;
  }

  void addPatches(const EncodedFunction& code, SectionId section, u64 start) {
    for (auto [patch, labelOffset, anchorOffset] : code.patches) {
      patch.offset += start;
      if (patch.symbol) isUsed_[patch.symbol.index] = true;
      if (!patch.symbol) patch.symbol = object_.symbols.add(labelAt(section, start + labelOffset));
      if (patch.kind->relative) patch.minus = object_.symbols.add(labelAt(section, start + anchorOffset));
      object_.sections[section].patches.push_back(patch);
    }
  }

  SymbolId addLabelTable(u64 labelOffset) {
    const u32 bytes = target_.pointerBits / 8;
    const SectionId section = outline_.labelTables(target_.object.labelTables);
    const u64 offset = object_.sections[section].append(object_.integer(labelOffset, bytes), bytes, bytes);
    return object_.symbols.add(
        {.name = "table", .value = offset, .size = bytes, .section = section, .type = STT_OBJECT});
  }

  void addMarks(SymbolId id, const Body& body) {
    const ObjectSymbol function = object_.symbols[id];
    if (debug_) debug_->startFunction(id, body.subprogram);
    for (const CodeMark& mark : body.code.marks) {
      if (debug_)
        debug_->addMark(mark,
                        {object_.sectionSymbol(function.section), static_cast<i64>(function.value + mark.position)});
      if (mark.field)
        body.encoder->complete(mark.hole, numberFor(mark, debug_.get(), context_.module),
                               &body.code.bytes[mark.position]);
    }
  }

  static ObjectSymbol labelAt(SectionId section, u64 offset) {
    return {.name = "label", .value = offset, .section = section, .temporary = true};
  }

  /// Mapping symbols tell linkers and disassemblers where code gives way to data, which has no mode.
  void markContents(SectionId section, u64 offset, const CodeMode* mode) {
    const std::string_view name = mode ? mode->mapping : target_.object.dataMapping;
    if (std::exchange(endsIn_[section], mode) == mode || name.empty()) return;
    object_.symbols.add({.name = name, .value = offset, .section = section});
  }

  u64 addDatum(const Outline::Datum& datum) {
    const u64 offset = object_.sections[datum.section].append(datum.bytes, datum.size, datum.alignment);
    if (datum.symbol) object_.symbols[datum.symbol].value = offset;
    markContents(datum.section, offset, nullptr);
    return offset;
  }

  void placeAlias(const Outline::Alias& alias) {
    const ObjectSymbol& base = object_.symbols[alias.base];
    ObjectSymbol& symbol = object_.symbols[alias.symbol];
    symbol.value = base.value + alias.offset;
    if (symbol.size == 0) symbol.size = base.size;
  }

  void addReference(const Outline::Datum& datum, u64 start, const DataReference& reference) {
    Section& section = object_.sections[datum.section];
    const u64 place = start + reference.offset;
    i64 addend = reference.addend;
    if (reference.minus) {
      const ObjectSymbol& plus = object_.symbols[reference.symbol];
      const ObjectSymbol& minus = object_.symbols[reference.minus];
      if (object_.isFixedDistance(plus, minus) && staysTogether(reference)) {
        const u64 distance = plus.value - minus.value + addend;
        return section.pieces.push_back({place, object_.integer(distance, reference.bytes)});
      }
      if (target_.platform) return addPatch(section, place, reference);
      if (minus.section != datum.section) {
        fail("the initialiser of '{}' subtracts '{}' from '{}', which no relocation can express",
             object_.symbols[datum.symbol].name, minus.name, plus.name);
      }
      addend += static_cast<i64>(place - minus.value);
    }
    if (target_.platform) return addPatch(section, place, reference);
    const u32 type = dataRelocationType(target_, reference.bytes, 0, static_cast<bool>(reference.minus));
    section.relocations.push_back({place, addend, reference.symbol, type, reference.bytes});
  }

  /// A Mach-O linker moves each definition by itself, so there only the labels of one function do.
  bool staysTogether(const DataReference& difference) const {
    if (!usesFormat(target_, Platform::Format::MachO)) return true;
    const Symbol& plus = context_.module.symbols[difference.symbol];
    const Symbol& minus = context_.module.symbols[difference.minus];
    return plus.kind == Symbol::Kind::Label && minus.kind == Symbol::Kind::Label && plus.base == minus.base;
  }

  void addPatch(Section& section, u64 place, const DataReference& reference) const {
    const bool fromImage = reference.minus && reference.minus == object_.imageBase;
    const PlatformRelocation& kind = platformRelocation(
        target_, {.bytes = reference.bytes, .relative = reference.minus && !fromImage, .fromImage = fromImage},
        object_.symbols[reference.symbol].name);
    section.patches.push_back({place, reference.addend, reference.symbol, reference.minus, &kind, reference.bytes});
  }

  EmitContext context_;
  const Target& target_;
  Outline outline_;
  Object& object_ = outline_.object;
  std::unique_ptr<FormatExtension> extension_;
  std::unique_ptr<DebugWriter> debug_;
  std::optional<dwarf::Writer> dwarf_;
  std::vector<Body> bodies_;
  std::vector<bool> isUsed_;  ///< Whether a patch in code names each of the module's symbols.
  std::deque<BodyEncoder> encoders_;
  Table<SectionId, const CodeMode*> endsIn_;
};

}  // namespace

std::unique_ptr<ModuleEmitter> makeObjectEmitter(const EmitContext& context) {
  return std::make_unique<ObjectEmitter>(context);
}

}  // namespace cg
