// ELF's tables of constructors, its notes, and its directives.
#include "emit/elf_writer.h"
#include "emit/format.h"
#include "emit/outline.h"
#include "emit/section_chooser.h"

namespace cg {
namespace {

template <class Names>
std::string_view nameOf(const Names& names, u32 type) {
  return std::ranges::find(names, type, [](const auto& entry) { return entry.first; })->second;
}

bool isExecuteOnly(const EmitContext& context) {
  return std::ranges::all_of(context.featureSets,
                             [&](FeatureSet set) { return (set & context.machine.target->executeOnly) != 0; });
}

class ElfFormat final : public Format {
 public:
  ElfFormat(const EmitContext& context, Outline& outline)
      : module_(context.module),
        target_(*context.machine.target),
        outline_(outline),
        sections_(module_, context.machine, isExecuteOnly(context), object_) {}

  SectionId sectionFor(SymbolId symbol) override { return sections_.choose(module_.symbols[symbol]); }

  SectionId sectionFor(const Structor& structor, bool isDestructor) override {
    std::string name = isDestructor ? ".fini_array" : ".init_array";
    if (structor.priority != kDefaultPriority) name.append(".").append(std::to_string(structor.priority));
    return sections_.named(name, structor.key ? groupOf(module_.symbols[structor.key]) : ComdatId());
  }

  void completeOutline() override {
    if (target_.object.hasStackNote) outline_.stackNotes.push_back(sections_.named(".note.GNU-stack"));
    if (std::ranges::none_of(module_.attributes, [](const Attributes& each) { return each.has("split-stack"); }))
      return;
    // The second says that some functions may have no check, as one with no frame does not.
    for (const char* name : {".note.GNU-split-stack", ".note.GNU-no-split-stack"})
      outline_.stackNotes.push_back(sections_.named(name));
  }

  std::string write() override { return writeElf(object_, target_); }

  void printSection(Text& text, SectionId id, const SymbolNames& /*names*/) const override {
    const Section& section = object_.sections[id];
    text << "\t.section\t";
    printName(text, section.name);
    text << ",\"";
    for (const auto& [flag, letter] : kSectionFlagLetters) {
      if (section.flags & flag) text << letter;
    }
    if (section.flags & target_.object.executeOnlyFlag) text << target_.object.executeOnlyLetter;
    text << (section.group ? "G" : "") << "\",%" << nameOf(kSectionTypeNames, section.type);
    if (section.flags & SHF_MERGE) text << ',' << section.entrySize;
    if (section.group) {
      text << ',';
      printName(text, object_.groups[section.group].name);
      if (object_.groups[section.group].deduplicate) text << ",comdat";
    }
    if (section.uniqueNumber) text << ",unique," << section.uniqueNumber;
    text << '\n';
  }

  void printBinding(Text& text, const ObjectSymbol& symbol, std::string_view name,
                    const CodeMode* /*mode*/) const override {
    const auto directive = [&](std::string_view word) -> Text& { return text << '\t' << word << '\t' << name; };
    if (symbol.binding == STB_GLOBAL && symbol.isDefined()) directive(".globl") << '\n';
    if (symbol.binding == STB_WEAK) directive(".weak") << '\n';
    if (symbol.visibility != STV_DEFAULT) directive(symbol.visibility == STV_HIDDEN ? ".hidden" : ".protected") << '\n';
    if (symbol.type != STT_NOTYPE) directive(".type") << ",%" << nameOf(kSymbolTypeNames, symbol.type) << '\n';
  }

  void printSize(Text& text, std::string_view name, std::optional<u64> bytes) const override {
    text << "\t.size\t" << name << ", ";
    (bytes ? text << *bytes : text << ".-" << name) << '\n';
  }

  void printCommon(Text& text, const ObjectSymbol& symbol, std::string_view name) const override {
    text << "\t.comm\t" << name << ',' << symbol.size << ',' << symbol.value << '\n';
  }

 private:
  /// The group that the linker keeps only as long as it keeps this definition of `key`.
  ComdatId groupOf(const Symbol& key) {
    if (key.comdat) return key.comdat;
    const auto found = std::ranges::find(object_.groups, key.name, &Comdat::name);
    return found == object_.groups.end() ? object_.groups.add({key.name}) : ComdatId(found - object_.groups.begin());
  }

  const Module& module_;
  const Target& target_;
  Outline& outline_;
  Object& object_ = outline_.object;
  SectionChooser sections_;
};

}  // namespace

std::unique_ptr<Format> makeElfFormat(const EmitContext& context, Outline& outline) {
  return std::make_unique<ElfFormat>(context, outline);
}

}  // namespace cg
