// Builds indented C++, and spells the model's names and constants in it.
#pragma once

#include <fmt/format.h>

#include "check/model.h"

namespace cg::gen {

class Code {
 public:
  /// A line that ends with '{' indents what follows, and one that starts with '}' ends that.
  template <class... Arguments>
  void line(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    add(fmt::vformat(format, fmt::make_format_args(arguments...)));
  }
  void add(std::string line) { lines_.push_back(std::move(line)); }
  void append(const Code& other) { lines_.insert(lines_.end(), other.lines_.begin(), other.lines_.end()); }
  /// A comment that cites a line of the description.
  void cite(Location where);
  /// Defines a constant array and returns its name, or returns "{}" if there are no items.
  std::string array(std::string_view type, const std::string& name, const std::vector<std::string>& items);

  bool empty() const { return lines_.empty(); }
  std::string text() const;

 private:
  std::vector<std::string> lines_;
};

/// The cases of a switch. Those with the same body are written once.
class Cases {
 public:
  void add(const std::string& label, Location where, const Code& body);
  void write(std::string_view subject, std::string_view otherwise, Code& code) const;
  /// For labels that are opcodes, of which a target has `count`. Compilers search a switch on many scattered labels, so
  /// a table gives each its case's number first.
  void writeByOpcode(std::string_view subject, size_t count, std::string_view otherwise, Code& code) const;

 private:
  struct Case {
    Location where;
    Code body;
    std::vector<std::string> labels;
  };

  std::vector<Case> cases_;
  std::map<std::string, size_t> byText_;
};

template <class Range, class Function>
std::vector<std::string> spellEach(const Range& items, Function&& spellOne) {
  std::vector<std::string> spelt;
  spelt.reserve(items.size());
  for (const auto& item : items) spelt.push_back(spellOne(item));
  return spelt;
}

std::string quoted(std::string_view text);
std::string spell(i64 number);
std::string spell(Type type);
/// The `UnitSet` that the registers cover.
std::string spellUnits(const Model& model, const Registers& registers);
inline std::string opcodeOf(const Instruction& instruction) { return "op_" + instruction.name; }
/// Of `instr`.
inline std::string operandOf(const Parameter& parameter) {
  return parameter.isResult() ? fmt::format("instr.def({})", parameter.def)
                              : fmt::format("instr.use({})", parameter.use);
}
inline std::string registerName(const Model& model, u32 index) {
  return index ? "reg_" + model.registers[index].name : "kNoReg";
}
inline std::string fieldsType(const OperandType& type) { return fmt::format("Fields<{}>", type.width); }
/// The suffix keeps a description's variables apart from C++'s keywords and our own names.
inline std::string variableName(const std::string& name) { return name + "_"; }

/// A source file: `body` in the target's namespace, after the given includes.
std::string sourceFile(const Model& model, std::string_view purpose, const std::vector<std::string>& includes,
                       const Code& body);

}  // namespace cg::gen
