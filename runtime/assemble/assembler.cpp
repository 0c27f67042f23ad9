#include "assemble/assembler.h"

namespace cg {

std::string AssemblyError::excerpt(std::string_view statement) {
  constexpr size_t kLongest = 100;
  std::string text;
  for (const char character : assembling::trim(statement)) {
    if (text.size() >= kLongest) return text + "...";
    const bool isPrintable = static_cast<u8>(character) > ' ';
    if (isPrintable || !text.ends_with(' ')) text += isPrintable ? character : ' ';
  }
  return text;
}

namespace assembling {
namespace {

constexpr size_t kLongestRespelling = 3;
constexpr u64 kLargestSection = u64{1} << 30;
constexpr u64 kLargestZeros = u64{1} << 62;

}  // namespace

FileAssembler::FileAssembler(const Module& module, Machine& machine, FeatureSet features) : subtarget(machine, {}) {
  function.reset(module, {});
  function.subtarget = &subtarget;
  assembler.emplace(function, subtarget.target.inMode(features, *subtarget.mode), nullptr);
}

Assembler::Assembler(Function& function, FeatureSet features, const Assembler* outer)
    : symbols(function.subtarget->target, object, function.arena, outer ? &outer->symbols : nullptr),
      function_(function),
      target_(function.subtarget->target),
      features_(features | target_.assembler.assumed),
      source_(target_, symbols, function.arena, outer ? &outer->source_ : nullptr),
      matcher_(function, symbols) {
  object.bigEndian = (features & target_.bigEndian) != 0;
}

void Assembler::startFragment() {
  symbols.section = object.sections.add({.flags = SHF_ALLOC | SHF_EXECINSTR});
  features_ = target_.inMode(features_, *function_.subtarget->mode);
  items.clear();
  defined.clear();
  reachesOutside = false;
}

void Assembler::read(std::string_view text) {
  if (!symbols.section) readStandardSection(0);
  source_.open(text);
  try {
    while (source_.advance()) readStatement();
    expectNoPrefix();
  } catch (const Error& error) {
    throw AssemblyError(error.what(), source_.current().position, source_.current().text);
  }
  reachesOutside |= source_.missedSymbol;
}

void Assembler::expectNoPrefix() const {
  if (matcher_.prefix.isCovering()) fail("an instruction that was given a condition is missing");
}

void Assembler::finish() {
  while (!pools_.empty()) {
    symbols.section = SectionId(pools_.begin()->first);
    blaming(Statement(pools_.begin()->second.front().statement), [&] { placePool(); });
  }
  symbols.placeSectionNames();
}

void Assembler::readStatement() {
  const std::string_view text = source_.current().text;
  const bool isRepeated = source_.isExpanding() && !source_.isSkipping() && !matcher_.prefix.isCovering();
  if (const auto known = isRepeated ? repeated_.find(text.data()) : repeated_.end(); known != repeated_.end())
    return addInstruction({function_.clone(*known->second)});

  Scanner scanner(text);
  while (const std::optional<std::string> label = scanner.label()) {
    if (!source_.isSkipping()) addLabel(*label);
  }
  if (scanner.atEnd()) return;
  if (source_.control(scanner)) return forgetRepeated();

  scanner_ = scanner;
  const std::string_view variable = scanner_.word();
  if (!variable.empty() && scanner_.accept('=') && !registerNamed(target_, variable)) {
    define(variable, symbols.expect(scanner_));
    return scanner_.expectEnd();
  }
  std::vector<const Respelling*> used;
  miss_ = {};
  if (assemble(scanner.rest(), false, used) || assemble(scanner.rest(), true, used)) {
    const bool isOnlyInstruction =
        scanner.offset() == 0 && used.empty() && !text.starts_with('.') && !items.back().match.type;
    if (isRepeated && isOnlyInstruction) repeated_[text.data()] = items.back().match.instr;
    return;
  }
  if (!miss_.problem.empty()) fail("{}", miss_.problem);
  if (scanner.peek() == '.') fail("this directive is not supported");
  const std::string_view rest = scanner.rest().substr(miss_.offset);
  if (miss_.offset <= variable.size() && !registerNamed(target_, variable))
    fail("{} has no such instruction", target_.name);
  fail("no instruction of {} {}", target_.name,
       rest.empty() ? "ends here" : fmt::format("goes on with '{}'", trim(rest.substr(0, 20))));
}

/// `used` holds the respellings that led to this text.
bool Assembler::assemble(std::string_view text, bool anyOperandMayWait, std::vector<const Respelling*>& used) {
  if (text.empty() || (text.starts_with('.') && readDirective(text))) return true;
  if (const std::optional<Match> match = matcher_.match(text, features_, anyOperandMayWait)) {
    addInstruction(*match);
    return true;
  }
  if (miss_.problem.empty() && (used.empty() || !matcher_.miss().problem.empty())) miss_ = matcher_.miss();
  if (used.size() == kLongestRespelling) return false;
  for (const Respelling& respelling : target_.assembler.respellings) {
    if (std::ranges::count(used, &respelling) > 0) continue;
    const std::optional<std::string> meant = respell(target_, respelling, text);
    if (!meant) continue;
    used.push_back(&respelling);
    if (assemble(*meant, anyOperandMayWait, used)) return true;
    used.pop_back();
  }
  return false;
}

void Assembler::addLabel(const std::string& label) {
  defined.push_back(symbols.defineLabel(label));
  if (std::exchange(startsFunction_, false)) object.symbols[defined.back()].type = STT_FUNC;
  noteMode();
}

void Assembler::noteMode() {
  if (&modeAt(symbols.section, section().size) != &mode())
    modeChanges_[{symbols.section.index, section().size}] = &mode();
}

const CodeMode& Assembler::modeAt(SectionId id, u64 offset) const {
  const auto next = modeChanges_.upper_bound({id.index, offset});
  if (next == modeChanges_.begin()) return target_.modes.front();
  const auto& [place, latest] = *std::prev(next);
  return place.first == id.index ? *latest : target_.modes.front();
}

void Assembler::addItem(Item item) {
  item.section = symbols.section;
  item.offset = section().size;
  item.statement = source_.current();
  items.push_back(item);
  if (item.bytes > 0 && section().type == SHT_NOBITS) fail("the section '{}' can hold only zeros", section().name);
  repeatByte(0, item.bytes);
}

void Assembler::addInstruction(Match match) {
  if (match.isLiteral) {
    reachesOutside = true;
    const SymbolId label = symbols.temporary();
    pools_[symbols.section.index].push_back(
        {label, std::exchange(match.value, symbols.refer(label)), source_.current()});
  }
  // Where a statement will lie in its function is not known, so neither is an origin that is rounded.
  const u32 originAlignment = match.type ? match.type->originAlignment : 1;
  reachesOutside |= originAlignment > mode().alignment;
  section().alignment = std::max({section().alignment, mode().alignment, originAlignment});
  noteMode();
  matcher_.prefix.pass(target_, *match.instr);
  addItem({.kind = Item::Kind::Instruction, .bytes = static_cast<u8>(target_.bytesOf(*match.instr)), .match = match});
}

void Assembler::placePool() {
  const auto pool = pools_.extract(symbols.section.index);
  if (!pool) return;
  const u8 bytes = target_.pointerBits / 8;
  align(bytes, 0);
  for (const auto& [label, value, statement] : pool.mapped()) {
    symbols.place(label);
    addInteger(value, bytes);
    if (value.node) items.back().statement = statement;
  }
}

void Assembler::append(std::string_view bytes, u64 times) {
  const bool isZeros = bytes.find_first_not_of('\0') == std::string_view::npos;
  const bool hasContents = section().type != SHT_NOBITS;
  if (!isZeros && !hasContents) fail("the section '{}' can hold only zeros", section().name);
  if (bytes.empty()) return;
  if (times > ((hasContents ? kLargestSection : kLargestZeros) - section().size) / bytes.size())
    fail("the section is too large");
  if (!isZeros) {
    contents.resize(object.sections.size());
    std::vector<u8>& known = contents[symbols.section];
    known.resize(section().size);
    for (u64 i = 0; i < times; ++i) known.insert(known.end(), bytes.begin(), bytes.end());
  }
  section().size += times * bytes.size();
}

void Assembler::addInteger(Expression value, u8 bytes) {
  if (value.node) return addItem({.kind = Item::Kind::Data, .bytes = bytes, .match = {.value = value}});
  if (!fitsInBytes(value.number, bytes)) fail("{} does not fit in {} bits", value.number, 8 * bytes);
  std::array<u8, sizeof(u64)> stored{};
  storeInteger(stored.data(), value.number, bytes, object.bigEndian);
  append({reinterpret_cast<const char*>(stored.data()), bytes});
}

/// Unless a byte is given, control can run through the padding of code.
void Assembler::align(u64 alignment, std::optional<u8> fill, u64 mostBytes) {
  const u32 codeAlignment = mode().alignment;
  reachesOutside |= alignment > codeAlignment;
  section().alignment = std::max<u32>(section().alignment, alignment);
  const u64 end = alignUp(section().size, alignment);
  if (end - section().size > mostBytes) return;
  if (!fill && (section().flags & SHF_EXECINSTR) && !target_.assembler.padding.empty()) {
    repeatByte(0, (end - section().size) % codeAlignment);
    for (std::vector<const Respelling*> used; section().size < end; used.clear()) {
      if (!assemble(target_.assembler.padding, false, used)) fail("the padding of {} is no instruction", target_.name);
    }
    return;
  }
  repeatByte(fill.value_or(0), end - section().size);
}

void Assembler::define(std::string_view name, Expression value) {
  if (const std::optional<Sum> sum = symbols.evaluateSoFar(value); sum && sum->isNumber()) value = {sum->addend};
  forgetRepeated();
  const SymbolId id = symbols.defineVariable(name, value);
  defined.push_back(id);
  addItem({.kind = Item::Kind::Variable, .symbol = id});
}

std::optional<i64> Assembler::resolveLocally(const Item& item, const Sum& sum) const {
  const OperandType& type = *item.match.type;
  if (sum.isNumber()) {
    const std::optional<i64> held = fitted(type, sum.addend);
    if (!held) fail("{} is out of range", sum.addend);
    return held;
  }
  if (!type.relative || !sum.plus || sum.minus || sum.modifier != 0) return std::nullopt;
  const ObjectSymbol& label = object.symbols[sum.plus];
  // The linker has a say in where a function is entered, as it has in compiled code.
  const bool isPlain = label.binding == STB_LOCAL && label.type == STT_NOTYPE;
  if (label.section != item.section || label.binding == STB_WEAK || (!isPlain && !type.relocations.empty()))
    return std::nullopt;
  const auto distance = static_cast<i64>(label.value + sum.addend) - type.originAt(static_cast<i64>(item.offset));
  if (!type.fits(distance)) fail("the label is out of reach, or is not aligned");
  return distance;
}

// What a target's own directives can ask for

std::string_view Assembler::text() {
  return function_.arena.copy(scanner_.peek() == '"' ? scanner_.string() : std::string(scanner_.item()));
}

const RegisterInfo& Assembler::oneRegister() {
  const Reg reg = registerNamed(target_, scanner_.word());
  if (!reg) fail("expected a register");
  return target_.registers[reg];
}

FrameStep Assembler::savedRegisters() {
  const ClassId id = target_.registers[registerNamed(target_, Scanner(scanner_).word())].home;
  u64 mask = 0;
  do {
    const u64 range = id == kNoClass ? 0 : takeRegisterRange(target_, scanner_, id);
    if (range == 0) fail("expected registers of one kind");
    mask |= range;
  } while (accept(','));
  return {FrameStep::Kind::Save, id, mask};
}

}  // namespace assembling
}  // namespace cg
