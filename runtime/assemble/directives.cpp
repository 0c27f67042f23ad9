// The directives that every target has: data, alignment, symbols and sections.
#include "assemble/assembler.h"
#include "emit/section_chooser.h"
#include "emit/spelling.h"

namespace cg::assembling {
namespace {

constexpr std::string_view kStandardSections[] = {".text", ".data", ".bss", ".rodata"};
constexpr u32 kLargestAlignmentLog2 = 24;

template <class Entries, class Name>
auto valueNamed(const Entries& entries, Name name, std::string_view kind) {
  const auto found = std::ranges::find_if(entries, [&](const auto& entry) { return entry.second == name; });
  if (found == std::end(entries)) fail("the {} '{}' is not supported", kind, name);
  return found->first;
}

u64 checkedAlignment(u64 alignment) {
  if (!std::has_single_bit(alignment) || floorLog2(alignment) > kLargestAlignmentLog2)
    fail("an alignment is a power of two, up to 2^{}", kLargestAlignmentLog2);
  return alignment;
}

}  // namespace

struct Assembler::Directive {
  enum Reach : u8 { kStatement, kFile };

  std::string_view name;
  void (Assembler::*read)(int);
  int argument = 0;
  Reach reach = kStatement;
};

bool Assembler::readDirective(std::string_view text) {
  using enum Directive::Reach;
  static constexpr Directive kDirectives[] = {
      {".long", &Assembler::readIntegers, 4},
      {".byte", &Assembler::readIntegers, 1},
      {".short", &Assembler::readIntegers, 2},
      {".hword", &Assembler::readIntegers, 2},
      {".2byte", &Assembler::readIntegers, 2},
      {".int", &Assembler::readIntegers, 4},
      {".4byte", &Assembler::readIntegers, 4},
      {".quad", &Assembler::readIntegers, 8},
      {".8byte", &Assembler::readIntegers, 8},
      {".float", &Assembler::readFractions, 4},
      {".single", &Assembler::readFractions, 4},
      {".double", &Assembler::readFractions, 8},
      {".uleb128", &Assembler::readVariableLength, false},
      {".sleb128", &Assembler::readVariableLength, true},
      {".ascii", &Assembler::readStrings, false},
      {".asciz", &Assembler::readStrings, true},
      {".string", &Assembler::readStrings, true},
      {".zero", &Assembler::readSpace},
      {".space", &Assembler::readSpace},
      {".skip", &Assembler::readSpace},
      {".fill", &Assembler::readFill},
      {".p2align", &Assembler::readAlignment, true},
      {".balign", &Assembler::readAlignment, false},
      {".set", &Assembler::readAssignment, false},
      {".equ", &Assembler::readAssignment, false},
      {".equiv", &Assembler::readAssignment, true},
      {".error", &Assembler::readError},
      {".err", &Assembler::readError},
      {".ltorg", &Assembler::readPool, 0, kFile},
      {".pool", &Assembler::readPool, 0, kFile},
      {".globl", &Assembler::readBinding, STB_GLOBAL, kFile},
      {".global", &Assembler::readBinding, STB_GLOBAL, kFile},
      {".weak", &Assembler::readBinding, STB_WEAK, kFile},
      {".local", &Assembler::readBinding, STB_LOCAL, kFile},
      {".hidden", &Assembler::readVisibility, STV_HIDDEN, kFile},
      {".protected", &Assembler::readVisibility, STV_PROTECTED, kFile},
      {".internal", &Assembler::readVisibility, STV_INTERNAL, kFile},
      {".type", &Assembler::readType, 0, kFile},
      {".size", &Assembler::readSize, 0, kFile},
      {".comm", &Assembler::readCommon, false, kFile},
      {".lcomm", &Assembler::readCommon, true, kFile},
      {".file", &Assembler::readFile, 0, kFile},
      {".ident", &Assembler::readIdentification, 0, kFile},
      {kStandardSections[0], &Assembler::readStandardSection, 0, kFile},
      {kStandardSections[1], &Assembler::readStandardSection, 1, kFile},
      {kStandardSections[2], &Assembler::readStandardSection, 2, kFile},
      {kStandardSections[3], &Assembler::readStandardSection, 3, kFile},
      {".section", &Assembler::readSection, false, kFile},
      {".pushsection", &Assembler::readSection, true, kFile},
      {".popsection", &Assembler::readPopSection, 0, kFile},
      {".previous", &Assembler::readPrevious, 0, kFile},
  };
  scanner_ = Scanner(text);
  const std::string keyword = toLower(scanner_.word());
  const auto* directive = std::ranges::find(kDirectives, keyword, &Directive::name);
  if (directive != std::end(kDirectives)) {
    (this->*directive->read)(directive->argument);
    reachesOutside |= directive->reach == kFile;
  } else if (!readMode(keyword)) {
    if (!extension) extension = extensionFor(target_);
    if (!extension->readDirective(object, keyword, *this)) return false;
    reachesOutside = true;
  }
  scanner_.expectEnd();
  return true;
}

bool Assembler::readMode(std::string_view keyword) {
  const auto wanted = std::ranges::find_if(target_.modes, [&](const CodeMode& each) {
    return keyword == each.directive || keyword == each.functionDirective;
  });
  if (wanted == target_.modes.end()) return false;
  expectNoPrefix();
  startsFunction_ = keyword == wanted->functionDirective;
  reachesOutside |= startsFunction_ || &*wanted != &mode();
  if (&*wanted == &mode()) return true;
  forgetRepeated();
  if (section().flags & SHF_EXECINSTR) align(wanted->alignment, 0);
  features_ = target_.inMode(features_, *wanted);
  return true;
}

u64 Assembler::count() {
  const i64 value = number();
  if (value < 0) fail("{} is negative", value);
  return value;
}

std::string Assembler::name() {
  std::string found = scanner_.name();
  if (found.empty()) fail("expected a name");
  return found;
}

/// Which mark comes before a type depends on which one starts a comment.
std::string_view Assembler::typeName() {
  if (!accept('%') && !accept('@')) accept('#');
  return text();
}

// Data

void Assembler::readIntegers(int bytes) {
  if (scanner_.atEnd()) return;
  do addInteger(symbols.expect(scanner_), bytes);
  while (accept(','));
}

void Assembler::readFractions(int bytes) {
  do {
    const std::optional<double> value = scanner_.fraction();
    if (!value) fail("expected a decimal number");
    addInteger({bytes == 4 ? std::bit_cast<i32>(static_cast<float>(*value)) : std::bit_cast<i64>(*value)}, bytes);
  } while (accept(','));
}

void Assembler::readVariableLength(int isSigned) {
  do {
    i64 value = number();
    for (bool more = true; more;) {
      const i64 low = value & 0x7F;
      more = value != (isSigned ? signExtend(low, 7) : low);
      value = isSigned ? value >> 7 : static_cast<i64>(static_cast<u64>(value) >> 7);
      addInteger({low | (more ? 0x80 : 0)}, 1);
    }
  } while (accept(','));
}

void Assembler::readStrings(int terminated) {
  do append(scanner_.string().append(terminated, '\0'));
  while (accept(',') || scanner_.peek() == '"');
}

void Assembler::readSpace(int /*unused*/) {
  const u64 bytes = count();
  repeatByte(accept(',') ? number() : 0, bytes);
}

/// The value has at most four bytes, and zeros follow it.
void Assembler::readFill(int /*unused*/) {
  const u64 times = count();
  const u64 bytes = accept(',') ? count() : 1;
  std::array<u8, sizeof(u64)> stored{};
  if (bytes > stored.size()) fail("the size is at most {}", stored.size());
  storeInteger(stored.data(), accept(',') ? number() : 0, std::min<u32>(bytes, 4), object.bigEndian);
  append({reinterpret_cast<const char*>(stored.data()), bytes}, times);
}

void Assembler::readAlignment(int isLogarithm) {
  const u64 given = count();
  const u64 alignment = checkedAlignment(isLogarithm ? lowMask(given) + 1 : std::max<u64>(given, 1));
  const std::optional<u8> fill = accept(',') && scanner_.peek() != ',' ? std::optional<u8>(number()) : std::nullopt;
  const u64 mostBytes = accept(',') ? count() : alignment;
  scanner_.expectEnd();
  if (alignment > mode().alignment && (section().flags & SHF_EXECINSTR)) {
    u32& first = function_.source.firstPaddedStatement;
    first = std::min<u32>(first, function_.statements.size());
  }
  align(alignment, fill, mostBytes);
}

void Assembler::readPool(int /*unused*/) { placePool(); }

void Assembler::readError(int /*unused*/) { fail("the source reports an error"); }

// Symbols

void Assembler::readAssignment(int mustBeNew) {
  const std::string variable = name();
  if (mustBeNew && symbols.isDefined(variable)) fail("'{}' is already defined", variable);
  expect(',');
  define(variable, symbols.expect(scanner_));
}

void Assembler::readBinding(int binding) {
  do {
    const SymbolId id = symbols.named(name());
    ObjectSymbol& symbol = object.symbols[id];
    if (binding == STB_LOCAL) {
      declaredLocal_.insert(id.index);
    } else if (symbol.temporary) {
      symbol.name = function_.arena.copy(symbols.nameOf(id));
      symbol.temporary = false;
    }
    if (symbol.binding != STB_WEAK || binding != STB_GLOBAL) symbol.binding = binding;
  } while (accept(','));
}

void Assembler::readVisibility(int visibility) {
  do object.symbols[symbols.named(name())].visibility = visibility;
  while (accept(','));
}

void Assembler::readType(int /*unused*/) {
  const SymbolId id = symbols.named(name());
  accept(',');
  object.symbols[id].type = valueNamed(kSymbolTypeNames, typeName(), "symbol type");
}

void Assembler::readSize(int /*unused*/) {
  const SymbolId id = symbols.named(name());
  expect(',');
  addItem({.kind = Item::Kind::Size, .symbol = id, .match = {.value = symbols.expect(scanner_)}});
}

void Assembler::readCommon(int isLocal) {
  const SymbolId id = symbols.named(name());
  expect(',');
  const u64 size = count();
  const u64 alignment = accept(',') ? checkedAlignment(count()) : 1;
  if (isLocal || declaredLocal_.contains(id.index)) {
    const SectionId current = std::exchange(symbols.section, findSection({}, {".bss", "", 0}));
    align(alignment, 0);
    symbols.place(id);
    repeatByte(0, size);
    symbols.section = current;
  } else {
    ObjectSymbol& symbol = object.symbols[id];
    if (symbol.section) fail("'{}' is already defined", symbols.nameOf(id));
    symbol.common = true;
    symbol.value = alignment;
    if (symbol.binding == STB_LOCAL) symbol.binding = STB_GLOBAL;
  }
  object.symbols[id].type = STT_OBJECT;
  object.symbols[id].size = size;
}

void Assembler::readFile(int /*unused*/) {
  if (scanner_.peek() != '"') fail("line tables are not supported");
  object.sourceName = text();
}

// Sections

void Assembler::readIdentification(int /*unused*/) {
  const SectionId current = std::exchange(
      symbols.section, findSection({.flags = SHF_MERGE | SHF_STRINGS, .entrySize = 1}, {".comment", "", 0}));
  if (section().size == 0) repeatByte(0, 1);
  readStrings(true);
  symbols.section = current;
}

/// A section that exists keeps its type and flags, so they need not be given again.
SectionId Assembler::findSection(Section wanted, const SectionKey& key, bool isComdat) {
  const auto& [name, group, unique] = key;
  const bool isDescribed = wanted.flags != 0 || wanted.type != SHT_PROGBITS;
  wanted.name = function_.arena.copy(name);
  followConvention(wanted);
  SectionId& id = sections_[key];
  if (!id) {
    if (!group.empty()) wanted.group = object.groups.add({function_.arena.copy(group), isComdat});
    return id = object.sections.add(std::move(wanted));
  }
  const Section& known = object.sections[id];
  if (isDescribed && (known.flags != wanted.flags || known.type != wanted.type || known.entrySize != wanted.entrySize))
    fail("the section '{}' has other flags already", name);
  return id;
}

void Assembler::switchTo(SectionId id) { previous_ = std::exchange(symbols.section, id); }

void Assembler::readStandardSection(int index) {
  switchTo(findSection({}, {std::string(kStandardSections[index]), "", 0}));
}

void Assembler::readSection(int pushes) {
  SectionKey key = {std::string(text()), "", 0};
  auto& [sectionName, group, unique] = key;
  if (sectionName.empty()) fail("expected a name");
  Section wanted;
  bool hasGroup = false;
  for (const char letter : accept(',') ? scanner_.string() : "") {
    hasGroup |= letter == 'G';
    if (letter == '?') {
      if (section().group) fail("the section flag '?' is not supported in a group");
    } else if (letter == target_.object.executeOnlyLetter) {
      wanted.flags |= target_.object.executeOnlyFlag;
    } else if (letter != 'G') {
      wanted.flags |= valueNamed(kSectionFlagLetters, letter, "section flag");
    }
  }
  if (accept(',')) wanted.type = valueNamed(kSectionTypeNames, typeName(), "section type");
  if (wanted.flags & SHF_MERGE) {
    expect(',');
    wanted.entrySize = count();
  }
  if (hasGroup) {
    expect(',');
    group = text();
  }
  const bool isComdat = hasGroup && scanner_.match(", comdat ");
  if (scanner_.match(", unique,")) unique = static_cast<i64>(count() + 1);
  if (pushes) pushed_.emplace_back(symbols.section, previous_);
  switchTo(findSection(std::move(wanted), key, isComdat));
  // Debug information refers to its strings by the section's name and an offset. A linker that merges them follows
  // such an offset only from the section's own symbol.
  if ((section().flags & (SHF_MERGE | SHF_ALLOC)) == SHF_MERGE && !section().symbol &&
      !symbols.isDefined(sectionName)) {
    const SymbolId id = symbols.named(sectionName);
    object.symbols[id] = {.section = symbols.section, .type = STT_SECTION};
    section().symbol = id;
  }
}

void Assembler::readPopSection(int /*unused*/) {
  if (pushed_.empty()) fail("this has no '.pushsection'");
  std::tie(symbols.section, previous_) = pushed_.back();
  pushed_.pop_back();
}

void Assembler::readPrevious(int /*unused*/) {
  if (!previous_) fail("there is no previous section");
  switchTo(previous_);
}

}  // namespace cg::assembling
