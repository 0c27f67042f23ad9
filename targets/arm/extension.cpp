// Unwind tables, as the "Exception Handling ABI for the Arm Architecture" defines them. Each function has an entry in
// an index, with opcodes that undo its prologue on a virtual stack pointer. Long lists go in a second table.
#include "extension.h"

#include <unordered_map>

#include "support/error.h"

namespace cg::arm {
namespace {

enum Opcode : u8 {
  kAddToStack = 0x00,
  kSubtractFromStack = 0x40,
  kPopMask = 0x80,
  kStackFromRegister = 0x90,
  kFinish = 0xB0,
  kPopArguments = 0xB1,
  kAddMuchToStack = 0xB2,
  kPopHighDoubles = 0xC8,
  kPopLowDoubles = 0xC9,
};

constexpr u32 kCannotUnwind = 1;
constexpr u8 kCompactModel = 0x80;  ///< Plus the number of a standard personality routine.

bool canUnwind(const Function& function) {
  const Attributes& attributes = function.module->attributes[function.module->symbols[function.symbol].attributes];
  return !attributes.has("nounwind") || attributes.has("uwtable") || !function.exceptions.calls.empty();
}

bool hasHandlers(const Function& function) {
  return !function.exceptions.calls.empty() && !function.subtarget->machine.unwindsByJumps;
}

u32 registerBytes(const Target& target, const FrameStep& save) { return target.classes[save.registerClass].bytes; }

void moveStack(std::vector<u8>& opcodes, i64 bytes) {
  constexpr i64 kLongestStep = 0x100;
  if (bytes > 2 * kLongestStep) {
    opcodes.push_back(kAddMuchToStack);
    return appendVariableLength(opcodes, (bytes - 2 * kLongestStep - 4) / 4);
  }
  for (i64 rest = std::abs(bytes); rest > 0; rest -= kLongestStep) {
    opcodes.push_back((bytes > 0 ? kAddToStack : kSubtractFromStack) | (std::min(rest, kLongestStep) - 4) / 4);
  }
}

void popCore(std::vector<u8>& opcodes, u64 mask) {
  if (mask & 0xF) opcodes.insert(opcodes.end(), {kPopArguments, static_cast<u8>(mask & 0xF)});
  if (mask >> 4) opcodes.insert(opcodes.end(), {static_cast<u8>(kPopMask | mask >> 12), static_cast<u8>(mask >> 4)});
}

void popDoubles(std::vector<u8>& opcodes, u64 mask) {
  while (mask != 0) {
    const int first = std::countr_zero(mask);
    const int count = std::min(std::countr_one(mask >> first), 16 - first % 16);
    opcodes.push_back(first < 16 ? kPopLowDoubles : kPopHighDoubles);
    opcodes.push_back((first % 16) << 4 | (count - 1));
    mask &= ~lowMask(first + count);
  }
}

i64 bytesPushed(const Target& target, const FrameStep& step) {
  if (step.kind == FrameStep::Kind::Save) return i64{std::popcount(step.amount)} * registerBytes(target, step);
  return step.kind == FrameStep::Kind::Allocate ? static_cast<i64>(step.amount) : 0;
}

void undoPrologue(const Target& target, std::span<const FrameStep> prologue, u8 framePointer,
                  std::vector<u8>& opcodes) {
  i64 distance = 0;  // From the virtual stack pointer up to where the step being undone left the real one.
  const auto anchor = std::ranges::find(prologue, FrameStep::Kind::SetFramePointer, &FrameStep::kind);
  if (anchor != prologue.end()) {
    opcodes.push_back(kStackFromRegister | framePointer);
    distance -= static_cast<i64>(anchor->amount);
    for (const FrameStep& later : std::span(anchor, prologue.end())) distance -= bytesPushed(target, later);
  }
  for (auto step = prologue.rbegin(); step != prologue.rend(); ++step) {
    if (step->kind == FrameStep::Kind::Save) {
      moveStack(opcodes, std::exchange(distance, 0));
      (registerBytes(target, *step) == 4 ? popCore : popDoubles)(opcodes, step->amount);
    } else {
      distance += bytesPushed(target, *step);
    }
  }
  moveStack(opcodes, distance);
}

/// The words of a function's entry, most significant byte first. `framePointer` is an encoding.
void writeEntry(const Target& target, std::span<const FrameStep> prologue, u8 framePointer, bool hasPersonality,
                std::vector<u8>& entry) {
  entry.push_back(kCompactModel);
  undoPrologue(target, prologue, framePointer, entry);
  if (entry.size() / 4 > UINT8_MAX) fail("the prologue is too long for an unwind table");
  // All routines but the first standard one take a count of further words.
  if (hasPersonality) {
    entry[0] = (entry.size() - 1) / 4;
  } else if (entry.size() > 4) {
    entry[0] = kCompactModel + 1;
    entry.insert(entry.begin() + 1, entry.size() / 4);
  }
  entry.resize(alignUp(entry.size(), 4), kFinish);
}

u64 readStackBytes(DirectiveReader& operands) {
  operands.accept('#');
  const i64 bytes = operands.number();
  if (bytes < 0 || bytes > INT32_MAX || bytes % 4 != 0) fail("expected a multiple of 4 that is not negative");
  return bytes;
}

class Extension final : public FormatExtension {
 public:
  /// The summary is the entry, or nothing if the function cannot unwind.
  void summarize(const Function& function, std::vector<u8>& entry) const override {
    const Target& target = function.subtarget->target;
    const u8 framePointer = target.registers[function.subtarget->mode->framePointer].encoding;
    if (canUnwind(function)) writeEntry(target, function.prologue, framePointer, hasHandlers(function), entry);
  }

  void addFunction(Object& object, SymbolId function, std::span<const u8> entry) override {
    if (entry.size() > 4) {
      addWord(object, startLongEntry(object, function, {}, entry), 0);  // The end of the list of handlers.
      return;
    }
    const SectionId index = startIndexEntry(object, function, entry);
    if (entry.empty()) {
      addWord(object, index, kCannotUnwind);
    } else {
      addWords(object, index, entry);
    }
  }

  void addFunctionWithHandlers(Object& object, SymbolId function, std::span<const u8> entry,
                               const ExceptionTable& handlers) override {
    Section& table = object.sections[startLongEntry(object, function, handlers.personality, entry)];
    const u64 start = table.append(handlers.bytes, handlers.bytes.size(), 4);
    for (const DataReference& type : handlers.types)
      table.relocations.push_back({start + type.offset, 0, type.symbol, R_ARM_TARGET2, 4});
  }

  void finishObject(Object& object, const EmitContext& context) override {
    addAttributes(object, attributesOf(context));
  }
  void printFileStart(Text& text, const EmitContext& context) override { printAttributes(text, context); }

  void printFunctionStart(Text& text, const Function& function) const override {
    const Target& target = function.subtarget->target;
    text << "\t.fnstart\n";
    if (!canUnwind(function)) return;
    for (const FrameStep& step : function.prologue) {
      if (step.kind == FrameStep::Kind::Allocate) {
        text << "\t.pad\t#" << step.amount << '\n';
      } else if (step.kind == FrameStep::Kind::SetFramePointer) {
        text << "\t.setfp\t" << target.registers[function.subtarget->mode->framePointer].name << ", sp, #"
             << step.amount << '\n';
      } else if (step.kind == FrameStep::Kind::Save) {
        const bool core = registerBytes(target, step) == 4;
        text << (core ? "\t.save\t{" : "\t.vsave\t{");
        for (u64 mask = step.amount; mask != 0; mask &= mask - 1) {
          text << (core ? 'r' : 'd') << std::countr_zero(mask) << (std::has_single_bit(mask) ? "}\n" : ", ");
        }
      }
    }
  }

  void printHandlers(Text& text, const ExceptionTable& table, const SymbolNames& names) const override {
    text << "\t.personality\t" << names[table.personality] << "\n\t.handlerdata\n";
    auto type = table.types.begin();
    for (size_t at = 0; at < table.bytes.size(); at += 4) {
      text << (at % 32 == 0 ? "\t.long\t" : ", ");
      if (type != table.types.end() && type->offset == at) {
        text << names[type++->symbol] << "(TARGET2)";
      } else {
        const std::span<const u8> word = table.bytes.subspan(at);
        text << fmt::format("0x{:02x}{:02x}{:02x}{:02x}", word[3], word[2], word[1], word[0]);
      }
      if (at % 32 == 28 || at + 4 == table.bytes.size()) text << '\n';
    }
  }

  void printFunctionEnd(Text& text, const Function& function) const override {
    text << (canUnwind(function) ? "" : "\t.cantunwind\n") << "\t.fnend\n";
  }

  bool readDirective(Object& object, std::string_view name, DirectiveReader& operands) override {
    if (name == ".fnstart") {
      if (open_.start) fail("the last '.fnstart' has no '.fnend'");
      open_ = {operands.here()};
    } else if (name == ".fnend") {
      const std::vector<u8> entry = openEntry(operands);
      if (open_.hasHandlers) {
        operands.switchTo(object.symbols[open_.start].section);
      } else if (open_.personality) {
        startLongEntry(object, open_.start, open_.personality, entry);
      } else {
        addFunction(object, open_.start, entry);
      }
      open_ = {};
    } else if (name == ".personality") {
      open_.personality = operands.symbol();
    } else if (name == ".handlerdata") {
      if (std::exchange(open_.hasHandlers, true) || !open_.canUnwind) fail("this function can have no more handlers");
      operands.switchTo(startLongEntry(object, open_.start, open_.personality, openEntry(operands)));
    } else if (name == ".cantunwind") {
      open_.canUnwind = false;
    } else if (name == ".pad") {
      open_.prologue.push_back({FrameStep::Kind::Allocate, kNoClass, readStackBytes(operands)});
    } else if (name == ".save" || name == ".vsave") {
      readSave(operands, name == ".save" ? 4 : 8);
    } else if (name == ".setfp") {
      readFramePointer(operands);
    } else {
      return readAttribute(attributes_, name, operands);
    }
    return true;
  }

  void finishAssembly(Object& object) override {
    if (open_.start) fail("the last '.fnstart' has no '.fnend'");
    if (!attributes_.empty()) addAttributes(object, attributes_);
  }

 private:
  /// What the directives since `.fnstart` have said.
  struct OpenFunction {
    SymbolId start, personality;
    bool canUnwind = true;
    bool hasHandlers = false;
    u8 framePointer = 0;
    std::vector<FrameStep> prologue;
  };
  using TableByCode = std::unordered_map<u32, SectionId>;
  static constexpr std::string_view kRoutineNames[] = {"__aeabi_unwind_cpp_pr0", "__aeabi_unwind_cpp_pr1"};

  std::vector<u8> openEntry(const DirectiveReader& operands) const {
    if (!open_.start) fail("this has no '.fnstart'");
    if (open_.personality && !open_.canUnwind) fail("a function that cannot unwind has no personality");
    std::vector<u8> entry;
    if (open_.canUnwind)
      writeEntry(operands.target(), open_.prologue, open_.framePointer, static_cast<bool>(open_.personality), entry);
    return entry;
  }

  /// Adds the first of the function's two words in the index.
  SectionId startIndexEntry(Object& object, SymbolId function, std::span<const u8> compactEntry) {
    const SectionId code = object.symbols[function].section;
    const SectionId index = tableFor(object, code, indexes_, ".ARM.exidx", SHT_ARM_EXIDX);
    const u64 start = addPointer(object, index, object.sectionSymbol(code), object.symbols[function].value);
    if (compactEntry.empty()) return index;
    // Nothing calls a standard personality routine by name, so this is what makes the linker keep it.
    const u32 routine = compactEntry[0] - kCompactModel;
    if (!routines_[routine]) routines_[routine] = object.findOrDeclare(kRoutineNames[routine]);
    object.sections[index].relocations.push_back({.offset = start, .symbol = routines_[routine], .type = R_ARM_NONE});
    return index;
  }

  /// Puts the entry in the second table, and returns that. What the personality routine reads is to follow.
  SectionId startLongEntry(Object& object, SymbolId function, SymbolId personality, std::span<const u8> entry) {
    const SectionId index = startIndexEntry(object, function, personality ? std::span<const u8>() : entry);
    const SectionId table = tableFor(object, object.symbols[function].section, tables_, ".ARM.extab", SHT_PROGBITS);
    addPointer(object, index, object.sectionSymbol(table), alignUp(object.sections[table].size, 4));
    if (personality) addPointer(object, table, personality, 0);
    addWords(object, table, entry);
    return table;
  }

  void readSave(DirectiveReader& operands, u32 bytes) {
    const Target& target = operands.target();
    operands.expect('{');
    const FrameStep& save = open_.prologue.emplace_back(operands.savedRegisters());
    const RegisterClass& saved = target.classes[save.registerClass];
    const bool isCore = saved.bank == target.registers[target.frame.stackPointer].bank;
    if (saved.bytes != bytes || isCore != (bytes == 4)) fail("this directive is for other registers");
    operands.expect('}');
  }

  void readFramePointer(DirectiveReader& operands) {
    const Target& target = operands.target();
    const RegisterInfo& stackPointer = target.registers[target.frame.stackPointer];
    const RegisterInfo& framePointer = operands.oneRegister();
    operands.expect(',');
    if (framePointer.home != stackPointer.home || &operands.oneRegister() != &stackPointer ||
        std::ranges::count(open_.prologue, FrameStep::Kind::SetFramePointer, &FrameStep::kind) > 0)
      fail("only one frame pointer, set from sp, is supported");
    open_.framePointer = framePointer.encoding;
    open_.prologue.push_back(
        {FrameStep::Kind::SetFramePointer, kNoClass, operands.accept(',') ? readStackBytes(operands) : 0});
  }

  /// Each section of code has tables of its own, which the linker keeps or drops with it.
  static SectionId tableFor(Object& object, SectionId code, TableByCode& known, std::string_view name, u32 type) {
    SectionId& table = known[code.index];
    if (table) return table;
    const Section& owner = object.sections[code];
    if (owner.name != ".text") name = object.arena.copy(std::string(name).append(owner.name));
    Section section = {.name = name, .type = type, .flags = SHF_ALLOC, .group = owner.group};
    if (type == SHT_ARM_EXIDX) {
      section.flags |= SHF_LINK_ORDER;
      section.link = code;
    }
    return table = object.sections.add(std::move(section));
  }

  static u64 addWord(Object& object, SectionId section, u32 word) {
    return object.sections[section].append(object.integer(word, 4), 4, 4);
  }

  static void addWords(Object& object, SectionId section, std::span<const u8> bytes) {
    for (size_t i = 0; i < bytes.size(); i += 4) {
      addWord(object, section, u32{bytes[i]} << 24 | bytes[i + 1] << 16 | bytes[i + 2] << 8 | bytes[i + 3]);
    }
  }

  static u64 addPointer(Object& object, SectionId from, SymbolId base, u64 offset) {
    const u64 place = object.sections[from].append({}, 4, 4);
    object.sections[from].relocations.push_back({place, static_cast<i64>(offset), base, R_ARM_PREL31, 4});
    return place;
  }

  TableByCode indexes_, tables_;
  std::array<SymbolId, 2> routines_;
  OpenFunction open_;
  BuildAttributes attributes_;
};

}  // namespace

std::unique_ptr<FormatExtension> makeExtension() { return std::make_unique<Extension>(); }

}  // namespace cg::arm
