// Each instruction is tried in the order of the description. A piece of syntax matches only if all that follows it
// does too, so "r1" is not taken for the whole of "r1, lsl #2".
#include "assemble/matcher.h"

#include <cmath>

#include "target/subtarget.h"

namespace cg::assembling {
namespace {

using Notation = OperandType::Notation;

bool takesAddress(const OperandType& type, u8 modifier) {
  return (type.relative && modifier == 0) || type.relocates(modifier);
}

/// A coded immediate may hold the encodings of a few floats, all of one width.
std::optional<i64> takeCodedFloat(const OperandType& type, Scanner& scanner) {
  scanner.skipSpaces();
  const std::string_view text = scanner.rest();
  const double value = scanner.fraction().value_or(0);
  const auto half = static_cast<_Float16>(value);
  if (!text.substr(0, text.size() - scanner.rest().size()).contains('.')) return std::nullopt;
  // The encoding of a tiny one would pass for a small integer.
  if (value != 0 && std::abs(value) < 0x1p-14) return std::nullopt;
  for (const i64 bits :
       {i64{std::bit_cast<i16>(half)}, i64{std::bit_cast<i32>(static_cast<float>(value))}, std::bit_cast<i64>(value)}) {
    if (type.fits(bits)) return bits;
  }
  return std::nullopt;
}

bool holdsTuples(const Target& target, ClassId id) {
  return target.registers[target.classes[id].registers.front()].unitCount > 1;
}

}  // namespace

u64 takeRegisterRange(const Target& target, Scanner& scanner, ClassId id) {
  const RegisterInfo& first = target.registers[registerNamed(target, scanner.word())];
  const RegisterInfo& last = scanner.accept('-') ? target.registers[registerNamed(target, scanner.word())] : first;
  return first.isIn(id) && last.isIn(id) ? lowMask(last.encoding + 1) & ~lowMask(first.encoding) : 0;
}

std::optional<i64> fitted(const OperandType& type, i64 value) {
  if (type.notation == Notation::Steps && __builtin_mul_overflow(value, type.multiple, &value)) return std::nullopt;
  // A word may be written without its sign. An unsigned one may also be the complement of that.
  const bool isWord = type.notation == Notation::Unsigned32
                          ? signExtend(value, 33) == value
                          : type.minimum == INT32_MIN && type.maximum == INT32_MAX && fitsInBytes(value, 4);
  if (isWord) value = signExtend(value, 32);
  return type.fits(value) ? std::optional(value) : std::nullopt;
}

Matcher::Matcher(Function& function, Symbols& symbols)
    : function_(function), target_(function.subtarget->target), symbols_(symbols) {}

std::optional<Match> Matcher::match(std::string_view statement, FeatureSet features, bool anyOperandMayWait) {
  anyOperandMayWait_ = anyOperandMayWait;
  features_ = features;
  miss_ = {};
  Scanner scanner(statement);
  const char first = toLower(scanner.peek());
  Scanner afterWord = scanner;
  lastRegister_ = registerNamed(target_, lastWord_ = afterWord.word());
  const RegisterInfo& firstRegister = target_.registers[lastRegister_];
  // Rules out most instructions by their first letter, or by their first register and the text that follows it.
  const auto mayMatch = [&](const InstrInfo& info) {
    if (info.syntax.empty()) return false;
    if (!info.syntax[0].text.empty()) return toLower(info.syntax[0].text[0]) == first;
    if (info.syntax.size() == 1 || info.syntax[0].parameter < 0) return true;
    const OperandType& type = *info.parameters[info.syntax[0].parameter].type;
    if (type.kind != OperandType::Kind::Register) return true;
    if (!firstRegister.isIn(type.registerClass)) return holdsTuples(target_, type.registerClass);
    return Scanner(afterWord).match(info.syntax[1].text, target_.assembler.immediatePrefix) || missAt(afterWord);
  };
  // An operand that is not known yet gets the last encoding that takes it, which has the most room.
  std::optional<Match> found;
  for (const InstrInfo& info : target_.instrs) {
    if (found && info.encodingNumber == 0) break;
    if (!mayMatch(info)) continue;
    info_ = &info;
    operands_.assign(info.defCount + info.useCount, {});
    predicate_ = Instr::kAlways;
    namesEncoding_ = false;
    match_ = {};
    const Miss before = miss_;
    if (!matchRest({info.syntax, info.parameters}, scanner)) {
      if (!miss_.problem.empty() && !info.available(features)) miss_ = before;
      continue;
    }
    if (const std::string_view problem = finishMatch(info); !problem.empty()) {
      if (info.available(features) || miss_.problem.empty()) miss_ = {statement.size(), std::string(problem)};
      continue;
    }
    const auto suffix = std::ranges::find(info.syntax, SyntaxPiece::kOptional, &SyntaxPiece::parameter);
    if (found && !namesEncoding_ && suffix != info.syntax.end()) match_.assumedSuffix = suffix->text;
    found = match_;
    if (!match_.type || namesEncoding_) break;
  }
  return found;
}

std::string_view Matcher::finishMatch(const InstrInfo& info) {
  if (!info.available(features_)) return "the processor lacks this instruction";
  for (const Parameter& parameter : info.parameters) {
    Operand& operand = operandOf(parameter, {});
    if (parameter.fixed) operand = Operand::physical(parameter.fixed);
    // An encoding that does not name a source reads the result's register.
    const bool isNamed =
        std::ranges::contains(info.syntax, &parameter - info.parameters.data(), &SyntaxPiece::parameter);
    if (!isNamed && operand.kind == Operand::Kind::None && info.encodingNumber != 0) operand = operands_[0];
    if (parameter.form != 0) operand.form = parameter.form;
    if (parameter.tiedUse >= 0) operands_[info.defCount + parameter.tiedUse] = operand;
  }
  Instr& instr = *function_.create(target_.opOf(info), info.defCount, info.useCount);
  match_.instr = &instr;
  instr.predicate = predicate_;
  std::ranges::copy(operands_, instr.operands().begin());
  if (info.encodingNumber != 0 && !((target_.encodingsFor(function_, instr, features_) >> info.encodingNumber) & 1))
    return "no encoding of the instruction holds these operands";
  if (!prefix.isCovering())
    return needsPrefix(target_, instr) ? "no instruction before this gives it its condition" : "";
  if (info.holdsPredicate || predicate_ != prefix.predicate())
    return "an instruction before this gives it another condition";
  return (info.traits & (kJumps | kCall)) && !prefix.isAtLast() ? "a branch must be the last to get a condition" : "";
}

Operand& Matcher::operandOf(const Parameter& parameter, const Rest& rest) {
  return operands_[parameter.index + (parameter.isResult ? 0 : info_->defCount + rest.firstUse)];
}

bool Matcher::missAt(Scanner scanner, std::string_view problem) {
  scanner.skipSpaces();
  if (scanner.offset() > miss_.offset || (scanner.offset() == miss_.offset && miss_.problem.empty()))
    miss_ = {scanner.offset(), std::string(problem)};
  return false;
}

bool Matcher::matchRest(Rest rest, Scanner scanner) {
  if (rest.next == rest.syntax.size())
    return rest.outer ? matchRest(*rest.outer, scanner) : scanner.atEnd() || missAt(scanner);
  const SyntaxPiece& piece = rest.syntax[rest.next++];
  if (piece.parameter == SyntaxPiece::kOptional) {
    Scanner after = scanner;
    namesEncoding_ = after.matchHere(piece.text);
    return matchRest(rest, namesEncoding_ ? after : scanner);
  }
  if (!scanner.match(piece.text, target_.assembler.immediatePrefix)) return missAt(scanner);
  if (piece.parameter == SyntaxPiece::kNothing) return matchRest(rest, scanner);
  if (piece.parameter == SyntaxPiece::kPredicate) {
    return forPredicates(target_, scanner, [&](u8 value, Scanner after) {
      predicate_ = value == target_.alwaysPredicate ? Instr::kAlways : value;
      return matchRest(rest, after);
    });
  }
  const Parameter& parameter = rest.parameters[piece.parameter];
  const OperandType& type = *parameter.type;
  switch (type.kind) {
    case OperandType::Kind::Compound: return matchForms(parameter, rest, scanner);
    case OperandType::Kind::Register: return matchRegister(parameter, rest, scanner);
    case OperandType::Kind::Immediate:
      return type.notation == Notation::RegisterList ? matchList(parameter, rest, scanner)
                                                     : matchImmediate(parameter, rest, scanner);
    case OperandType::Kind::Enumeration: break;
  }
  for (i64 value = 0; value < std::ssize(type.spellings); ++value) {
    Scanner after = scanner;
    if (after.match(type.spellings[value]) && matchNumber(parameter, value, rest, after)) return true;
  }
  return missAt(scanner);
}

bool Matcher::matchForms(const Parameter& parameter, const Rest& rest, Scanner scanner) {
  Operand* fields = &operandOf(parameter, rest);
  for (u8 index = 0; const Form& form : parameter.type->forms) {
    std::fill_n(fields, parameter.type->width, Operand());
    if (form.hasBits && matchRest({form.syntax, form.fields, 0, parameter.index, &rest}, scanner)) {
      fields->form = index;
      return true;
    }
    ++index;
  }
  return false;
}

bool Matcher::matchRegister(const Parameter& parameter, const Rest& rest, Scanner scanner) {
  const Scanner start = scanner;
  const ClassId id = parameter.type->registerClass;
  const std::string_view word = scanner.word();
  if (word.data() != lastWord_.data()) lastRegister_ = registerNamed(target_, lastWord_ = word);
  Reg reg = lastRegister_;
  if (target_.registers[reg].needs) reg = target_.findRegister(target_.registers[reg].name, features_);
  if (!target_.registers[reg].isIn(id) && holdsTuples(target_, id)) {
    // The name of a tuple may be a list of registers, or a range.
    for (const Reg tuple : target_.classes[id].registers) {
      Scanner after = start;
      if (!after.match(target_.registers[tuple].name) || (lastRegister_ && !after.match(" "))) continue;
      scanner = after;
      reg = tuple;
      break;
    }
  }
  if (!target_.registers[reg].isIn(id) || (parameter.fixed && reg != parameter.fixed)) return missAt(start);

  const std::span<const SyntaxPiece> before = rest.syntax.first(rest.next - 1);
  const bool isRepeated = std::ranges::count(before, rest.syntax[rest.next - 1].parameter, &SyntaxPiece::parameter) > 0;
  Operand& operand = operandOf(parameter, rest);
  if (isRepeated && operand.reg != reg) return missAt(start);
  operand = Operand::physical(reg);
  return matchRest(rest, scanner);
}

bool Matcher::matchList(const Parameter& parameter, const Rest& rest, Scanner scanner) {
  u64 mask = 0;
  do {
    const Scanner start = scanner;
    const u64 range = takeRegisterRange(target_, scanner, parameter.type->registerClass);
    if (range == 0 || (range & mask) != 0) return missAt(start);
    mask |= range;
    if (matchNumber(parameter, static_cast<i64>(mask), rest, scanner)) return true;
  } while (scanner.accept(','));
  return false;
}

bool Matcher::matchImmediate(const Parameter& parameter, const Rest& rest, Scanner scanner) {
  const OperandType& type = *parameter.type;
  const Scanner start = scanner;
  if (type.notation == Notation::Float32 || type.notation == Notation::Float64) {
    const std::optional<double> value = scanner.fraction();
    if (!value) return missAt(start);
    const i64 bits = type.notation == Notation::Float32 ? std::bit_cast<i32>(static_cast<float>(*value))
                                                        : std::bit_cast<i64>(*value);
    return matchNumber(parameter, bits, rest, scanner);
  }
  if (type.decode && type.notation == Notation::Decimal) {
    Scanner after = scanner;
    if (const std::optional<i64> bits = takeCodedFloat(type, after)) return matchNumber(parameter, *bits, rest, after);
  }
  if (type.notation == Notation::Term && scanner.peek() != '+' && scanner.peek() != '-') return missAt(start);
  const std::string_view literalPrefix = target_.assembler.literalPrefix;
  const bool isLiteral =
      type.relative && type.relocations.empty() && !literalPrefix.empty() && scanner.match(literalPrefix);
  // A symbol may have the name of a register, where no register could be meant.
  const bool anyName = isLiteral || !type.relocations.empty();
  const std::optional<Expression> value = symbols_.parse(scanner, anyName);
  if (!value) return missAt(start);
  if (!value->node && !isLiteral) return matchNumber(parameter, value->number, rest, scanner);

  const u8 modifier = Symbols::modifierOf(*value);
  const bool mayWait = isLiteral || takesAddress(type, modifier) || (anyOperandMayWait_ && modifier == 0);
  if (!mayWait || match_.type) return missAt(start);
  operandOf(parameter, rest) = Operand::small(0);
  match_ = {nullptr, &type, rest.firstUse + parameter.index, *value, isLiteral};
  if (matchRest(rest, scanner)) return true;
  match_ = {};
  return false;
}

bool Matcher::matchNumber(const Parameter& parameter, i64 value, const Rest& rest, Scanner scanner) {
  const std::optional<i64> held = fitted(*parameter.type, value);
  const std::span<const SyntaxPiece> earlier = rest.syntax.first(rest.next - 1);
  const bool isRepeated = std::ranges::contains(earlier, rest.syntax[rest.next - 1].parameter, &SyntaxPiece::parameter);
  if (isRepeated && held != function_.immediate(operandOf(parameter, rest))) return missAt(scanner);
  if (held) operandOf(parameter, rest) = function_.immediateOperand(*held);
  const Match before = match_;
  if (!matchRest(rest, scanner)) return false;
  if (held) return true;
  match_ = before;
  miss_ = {scanner.offset() + scanner.rest().size(), "an operand is out of range"};
  return false;
}

}  // namespace cg::assembling
