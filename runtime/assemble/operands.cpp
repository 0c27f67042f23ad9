#include "assemble/operands.h"

#include <charconv>

#include "emit/spelling.h"
#include "support/error.h"
#include "target/subtarget.h"

namespace cg::assembling {
namespace {

std::string fill(std::string_view syntax, std::string_view operand) {
  return std::string(syntax).replace(syntax.find("{}"), 2, operand);
}

class OperandWriter {
 public:
  OperandWriter(const Function& function, const Instr& statement)
      : function_(function), target_(function.subtarget->target), statement_(statement) {}

  /// `letter` is zero for no modifier.
  std::string write(const InlineAsm::Argument& argument, char letter) const {
    const AssemblerInfo& assembler = target_.assembler;
    const auto found = std::ranges::find(assembler.modifiers, letter, &OperandModifier::letter);
    const bool isCommon = found == assembler.modifiers.end();
    const OperandModifier modifier =
        isCommon ? OperandModifier{letter, 0, kNoClass, letter == 'n' ? "-({})" : "{}"} : *found;
    if (const Reg inner = partOfWide(argument, modifier)) return fill(modifier.syntax, target_.registers[inner].name);
    if (modifier.part >= argument.parts) fail("the modifier '{}' needs an operand of several registers", letter);
    const u32 index = argument.index + modifier.part;
    const Operand& operand = argument.isResult ? statement_.def(index) : statement_.use(index);
    const bool isRegister = !operand.isImmediate() && !operand.isReference();
    if (isCommon && letter != 0 && std::string_view(isRegister ? "a" : "acln").find(letter) == std::string_view::npos)
      fail("the modifier '{}' is not supported for this operand", letter);

    if (operand.isReference()) return fill(modifier.syntax, address(function_.references[operand.reference()]));
    if (operand.isImmediate()) {
      return fill(letter == 0 ? fmt::format("{}{{}}", assembler.immediatePrefix) : modifier.syntax,
                  std::to_string(function_.immediate(operand)));
    }
    const ClassId view = modifier.view != kNoClass ? modifier.view : argument.registerClass;
    const std::string_view name = registerName(target_, view, operand.reg);
    if (!isCommon || (!argument.isMemory && letter != 'a')) return fill(modifier.syntax, name);
    if (assembler.memory.empty()) fail("{} has no operands in memory", target_.name);
    return fill(assembler.memory, name);
  }

 private:
  /// A view that is narrower than the operand's one register names a part of that.
  Reg partOfWide(const InlineAsm::Argument& argument, const OperandModifier& modifier) const {
    if (modifier.view == kNoClass || argument.parts != 1) return kNoReg;
    const Operand& operand = argument.isResult ? statement_.def(argument.index) : statement_.use(argument.index);
    const RegisterInfo& whole = target_.registers[operand.reg];
    const u32 units = target_.registers[target_.classes[modifier.view].registers.front()].unitCount;
    if (units >= whole.unitCount || units * modifier.part >= whole.unitCount) return kNoReg;
    return target_.registerAt(modifier.view, whole.firstUnit + units * modifier.part);
  }

  std::string address(const Reference& reference) const {
    Text text;
    if (reference.base == Reference::Base::Label) {
      text << nameOfLabel(function_, LabelId(reference.index));
    } else {
      const Symbol& symbol = function_.module->symbols[SymbolId(reference.index)];
      printName(text, assemblyName(target_, symbol));
    }
    printAddend(text, reference.addend);
    return std::move(text).take();
  }

  const Function& function_;
  const Target& target_;
  const Instr& statement_;
};

}  // namespace

std::string nameOfLabel(const Function& function, LabelId label) {
  return fmt::format("{}target.{}.{}", temporaryPrefixOf(function.subtarget->target), function.symbol.index,
                     label.index);
}

std::string withOperands(const Function& function, const Instr& statement, u32 serial) {
  const InlineAsm& details = function.statements[statement.attribute(0)];
  std::string text;
  std::string_view rest = details.text;
  // Of "$(a$|b$)", which has a text for each dialect, the first is used.
  bool inDialects = false;
  std::optional<size_t> endOfFirst;
  for (size_t at = 0; (at = rest.find('$')) != std::string_view::npos;) {
    text.append(rest.substr(0, at));
    rest.remove_prefix(at + 1);
    const char next = rest.empty() ? ' ' : rest.front();
    if (std::string_view("$(|)").find(next) != std::string_view::npos) {
      rest.remove_prefix(1);
      if (next == '$' || (next != '(' && !inDialects)) text += next == ')' ? '}' : next;
      if (next == '|' && inDialects && !endOfFirst) endOfFirst = text.size();
      if (next == ')' && endOfFirst) text.resize(*std::exchange(endOfFirst, std::nullopt));
      if (next == '(' || next == ')') inDialects = next == '(';
      continue;
    }
    const size_t end = next == '{' ? rest.find('}') + 1 : std::min(rest.find_first_not_of("0123456789"), rest.size());
    const std::string_view whole = rest.substr(0, end);
    const std::string_view inside = next == '{' && end > 0 ? whole.substr(1, end - 2) : whole;
    rest.remove_prefix(end);
    if (inside == ":uid") {
      text += fmt::format("{}{:09}", function.symbol.index + 1, serial);
    } else if (inside == ":comment" || inside == ":private") {
      const Target& target = function.subtarget->target;
      text += inside == ":private" ? temporaryPrefixOf(target) : target.object.comment;
    } else {
      u32 index = 0;
      const auto [past, error] = std::from_chars(inside.begin(), inside.end(), index);
      const std::string_view modifier(past, inside.end());
      if (error != std::errc() || index >= details.arguments.size() ||
          (!modifier.empty() && (modifier.size() != 2 || modifier[0] != ':')))
        fail("'${}' names no operand", whole);
      text += OperandWriter(function, statement).write(details.arguments[index], modifier.empty() ? '\0' : modifier[1]);
    }
  }
  return text.append(rest);
}

}  // namespace cg::assembling
