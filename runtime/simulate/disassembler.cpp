#include "simulate/disassembler.h"

#include <fmt/format.h>

#include "emit/code_printer.h"
#include "emit/extension.h"
#include "simulate/decoder.h"
#include "target/prefix.h"

namespace cg {
namespace {

/// A triple that the pattern matches.
std::string instanceOf(std::string_view pattern) {
  std::string triple;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] == '[') {
      triple += pattern[i + 1];
      i = pattern.find(']', i);
    } else if (pattern[i] != '*') {
      triple += pattern[i];
    }
  }
  return triple;
}

class SectionPrinter {
 public:
  explicit SectionPrinter(const Subtarget& subtarget) : target_(subtarget.target), subtarget_(subtarget) {
    function_.subtarget = &subtarget_;
  }

  void print(const ElfFile::Section& section, u64 base, std::span<const ElfFile::Symbol> symbols, std::string& text) {
    const ObjectInfo& object = target_.object;
    bool isData = false;
    PrefixTracker prefix;
    for (u64 offset = 0; offset < section.bytes.size();) {
      for (; !symbols.empty() && symbols.front().value - base <= offset; symbols = symbols.subspan(1)) {
        const std::string_view name = symbols.front().name;
        const auto isMapping = [&](std::string_view mapping) { return !mapping.empty() && name.starts_with(mapping); };
        const auto mode = std::ranges::find_if(target_.modes, isMapping, &CodeMode::mapping);
        if (mode != target_.modes.end() || isMapping(object.dataMapping)) {
          isData = mode == target_.modes.end();
          if (!isData) subtarget_.features = target_.inMode(subtarget_.features, *mode);
        } else {
          text += fmt::format("\n{:?}:\n", name);
        }
      }
      const std::span<const u8> rest = section.bytes.subspan(offset);
      function_.reset(module_, {});
      const Instr* instr =
          isData ? nullptr : Decoder(function_).decode(rest, section.address + offset, prefix.predicate());
      if (instr) prefix.pass(target_, *instr);
      const std::span<const u8> bytes =
          rest.first(instr ? target_.bytesOf(*instr)
                           : std::min<size_t>(target_.modeOf(subtarget_.features).alignment, rest.size()));
      const std::string statement =
          instr ? printDecoded(function_, *instr) : fmt::format(".byte {:#x}", fmt::join(bytes, ", "));
      text += fmt::format("{:>8}:  {:<56} {} {:02x}\n", section.address + offset, statement, object.comment,
                          fmt::join(bytes, " "));
      offset += bytes.size();
    }
  }

 private:
  const Target& target_;
  Subtarget subtarget_;  ///< In the current mode.
  Module module_;
  Function function_;
};

}  // namespace

Processing::Processing(const ElfFile& file, Options options, std::span<const Target* const> targets)
    : options_(std::move(options)) {
  const auto found =
      std::ranges::find(targets, file.machine, [](const Target* target) { return target->object.elfMachine; });
  if (found == targets.end()) fail("no target has the ELF machine number {}", file.machine);
  const Target& owner = **found;
  for (const Triple& triple : owner.triples) {
    if (options_.triple.empty() && !triple.processor.empty() &&
        ((triple.features & owner.bigEndian) != 0) == file.bigEndian)
      options_.triple = instanceOf(triple.pattern);
  }
  extensionFor(owner)->readFlags(file.flags, options_);
  machine_.emplace(std::span(&*found, 1), options_, "");
  subtarget_.emplace(*machine_, Attributes());
  // A file that names no processor may use any instruction.
  for (size_t i = 0; i < owner.features.size() && options_.cpu.empty(); ++i) {
    const FeatureSet more = subtarget_->features | ((FeatureSet{1} << i) & ~owner.bigEndian);
    const auto isLost = [&](const InstrInfo& info) {
      return info.available && info.available(subtarget_->features) && !info.available(more);
    };
    if (std::ranges::none_of(owner.instrs, isLost)) subtarget_->features = more;
  }
}

std::string printDecoded(Function& function, const Instr& instr) {
  function.blocks.clear();
  function.newBlock()->append(function.clone(instr));
  Text text;
  const SymbolNames names{Object()};
  const Table<SymbolId, SymbolId> noSymbols;
  CodePrinter(function.subtarget->target, names, noSymbols, text).print(function, 0);
  return std::string(text.view().substr(1, text.view().size() - 2));
}

std::string disassembleFile(const ElfFile& file, const Options& options, std::span<const Target* const> targets) {
  const Processing processing(file, options, targets);
  std::vector<ElfFile::Symbol> symbols = file.symbols();
  std::erase_if(symbols, [](const ElfFile::Symbol& symbol) { return symbol.name.empty() || symbol.type == STT_FILE; });
  for (const CodeMode& mode : processing.target().modes) {
    for (ElfFile::Symbol& symbol : symbols) symbol.value &= ~u64{symbol.type == STT_FUNC ? mode.addressBits : 0U};
  }
  std::ranges::stable_sort(symbols, {},
                           [](const ElfFile::Symbol& symbol) { return std::pair(symbol.section, symbol.value); });
  std::string text;
  SectionPrinter printer(processing.subtarget());
  for (u32 index = 0; const ElfFile::Section& section : file.sections) {
    const auto own = std::ranges::equal_range(symbols, index++, {}, &ElfFile::Symbol::section);
    if (!(section.flags & SHF_EXECINSTR) || section.bytes.empty()) continue;
    text += fmt::format("{}section {:?}\n", text.empty() ? "" : "\n", section.name);
    printer.print(section, file.type == ET_REL ? 0 : section.address, own, text);
  }
  return text;
}

}  // namespace cg
