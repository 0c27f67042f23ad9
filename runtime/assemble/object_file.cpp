// Makes an object file of what the assembler has read.
#include "assemble/assembler.h"
#include "emit/elf_writer.h"
#include "emit/encoder.h"

namespace cg {
namespace assembling {
namespace {

class ObjectBuilder {
 public:
  explicit ObjectBuilder(FileAssembler& file)
      : function_(file.function), target_(file.subtarget.target), assembler_(*file.assembler) {}

  std::string run() {
    assembler_.finish();
    assembler_.contents.resize(object_.sections.size());
    codeEnds_.resize(object_.sections.size());
    forEach(Item::Kind::Size,
            [&](const Item& item) { object_.symbols[item.symbol].size = symbols_.number(item.match.value); });
    forEach(Item::Kind::Variable, [&](const Item& item) { symbols_.settle(item.symbol); });
    for (ObjectSymbol& symbol : object_.symbols) {
      if (symbol.section && (object_.sections[symbol.section].flags & SHF_TLS)) symbol.type = STT_TLS;
      if (!symbol.isDefined() && !symbol.temporary && symbol.binding == STB_LOCAL) symbol.binding = STB_GLOBAL;
    }
    forEach(Item::Kind::Instruction, [&](const Item& item) { addInstruction(item); });
    forEach(Item::Kind::Data, [&](const Item& item) { addData(item); });
    for (u32 i = 0; i < object_.sections.size(); ++i) finishSection(SectionId(i));
    if (assembler_.extension) assembler_.extension->finishAssembly(object_);
    for (ObjectSymbol& symbol : object_.symbols) {
      if (symbol.section && (symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC))
        symbol.value |= assembler_.modeAt(symbol.section, symbol.value).addressBits;
    }
    return writeElf(object_, target_);
  }

 private:
  template <class Work>
  void forEach(Item::Kind kind, Work&& work) {
    for (const Item& item : assembler_.items) {
      if (item.kind == kind) Assembler::blaming(item.statement, [&] { work(item); });
    }
  }

  u8* placeOf(const Item& item) {
    std::vector<u8>& bytes = assembler_.contents[item.section];
    if (bytes.size() < item.offset + item.bytes) bytes.resize(item.offset + item.bytes);
    return &bytes[item.offset];
  }

  void mark(std::string_view name, SectionId section, u64 offset) {
    if (!name.empty()) object_.symbols.add({.name = name, .value = offset, .section = section});
  }

  /// Whatever lies between two instructions is data.
  void markCode(const Item& item) {
    const u64 end = std::exchange(codeEnds_[item.section], item.offset + item.bytes);
    if (end != item.offset) mark(target_.object.dataMapping, item.section, end);
    const CodeMode& mode = assembler_.modeAt(item.section, item.offset);
    if (end != item.offset || end == 0 || &assembler_.modeAt(item.section, end - 1) != &mode)
      mark(mode.mapping, item.section, item.offset);
  }

  void finishSection(SectionId id) {
    Section& section = object_.sections[id];
    // It goes first, as it has zeros where the target's directives have added pieces of their own.
    if (!assembler_.contents[id].empty()) section.pieces.insert(section.pieces.begin(), {0, assembler_.contents[id]});
    if (codeEnds_[id] != 0 && codeEnds_[id] != section.size) mark(target_.object.dataMapping, id, codeEnds_[id]);
    if (!assembler_.contents[id].empty()) std::ranges::stable_sort(section.relocations, {}, &Relocation::offset);
  }

  Relocation& relocate(const Item& item, const Sum& sum, Relocation relocation, bool maySubtract) {
    for (const SymbolId id : {sum.plus, sum.minus}) {
      if (id && object_.symbols[id].temporary && !object_.symbols[id].isDefined())
        fail("the label '{}' is not defined", symbols_.nameOf(id));
    }
    if (!sum.plus || (sum.minus && (!maySubtract || object_.symbols[sum.minus].section != item.section)))
      fail("no relocation can subtract '{}' here", symbols_.nameOf(sum.minus));
    if (sum.minus) relocation.addend += static_cast<i64>(item.offset - object_.symbols[sum.minus].value);
    if (target_.object.modifiers[sum.modifier].threadLocal) object_.symbols[sum.plus].type = STT_TLS;
    relocation.offset = item.offset;
    relocation.symbol = sum.plus;
    relocation.addend += sum.addend;
    relocation.needsSymbol = sum.modifier != 0;
    return object_.sections[item.section].relocations.emplace_back(relocation);
  }

  i64 relocateInstruction(const Item& item, const Sum& sum) {
    const OperandType& type = *item.match.type;
    const RelocationChoice* choice = relocationFor(type, sum.modifier, static_cast<bool>(sum.minus));
    Relocation& relocation =
        relocate(item, sum, {.addend = type.relative ? -type.bias : 0}, choice && choice->relative);
    if (!choice)
      fail("'{}' is not {}", symbols_.nameOf(sum.plus), type.relative ? "a label of this section" : "a constant");
    relocation.type = choice->type;
    if (target_.object.explicitAddends) return 0;
    if (!holdsAddend(type, relocation.addend)) fail("the offset {} is out of range", sum.addend);
    return relocation.addend;
  }

  void addInstruction(const Item& item) {
    markCode(item);
    const Match& match = item.match;
    if (match.type) {
      const Sum sum = symbols_.evaluate(match.value);
      const std::optional<i64> local = assembler_.resolveLocally(item, sum);
      setOperand(match, function_.immediateOperand(local ? *local : relocateInstruction(item, sum)));
    }
    target_.encode(function_, *match.instr, 0, placeOf(item));
  }

  void addData(const Item& item) {
    const bool isAddress = item.bytes * 8 == target_.pointerBits;
    const Sum sum = symbols_.evaluate(item.match.value, isAddress ? item.section : SectionId());
    if (sum.isNumber()) {
      if (!fitsInBytes(sum.addend, item.bytes)) fail("{} does not fit in {} bits", sum.addend, 8 * item.bytes);
      return storeInteger(placeOf(item), sum.addend, item.bytes, object_.bigEndian);
    }
    const bool isRelative = target_.object.modifiers[sum.modifier].relative;
    if (isRelative && sum.minus) fail("no relocation can subtract '{}' here", symbols_.nameOf(sum.minus));
    relocate(item, sum, {.dataBytes = item.bytes}, true).type =
        dataRelocationType(target_, item.bytes, sum.modifier, isRelative || sum.minus);
  }

  Function& function_;
  const Target& target_;
  Assembler& assembler_;
  Object& object_ = assembler_.object;
  Symbols& symbols_ = assembler_.symbols;
  Table<SectionId, u64> codeEnds_;
};

}  // namespace
}  // namespace assembling

std::string assembleFile(std::string_view text, Machine& machine, FeatureSet features) {
  if (const Platform* platform = machine.target->platform)
    fail("assembling a file to {} is not supported", platform->formatName());
  const Module module;
  assembling::FileAssembler file(module, machine, features);
  file.assembler->read(text);
  return assembling::ObjectBuilder(file).run();
}

}  // namespace cg
