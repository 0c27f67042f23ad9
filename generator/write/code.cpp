#include "write/code.h"

#include <utility>

namespace cg::gen {

void Code::cite(Location where) {
  std::string place = where.brief();
  std::erase_if(place, [](unsigned char c) { return c < ' ' || c == '\\'; });
  line("// {}", place);
}

std::string Code::array(std::string_view type, const std::string& name, const std::vector<std::string>& items) {
  constexpr size_t kLineWidth = 100;
  if (items.empty()) return "{}";
  const std::string joined = fmt::format("{}", fmt::join(items, ", "));
  if (joined.size() < kLineWidth) {
    line("constexpr {} {}[] = {{{}}};", type, name, joined);
    return name;
  }
  line("constexpr {} {}[] = {{", type, name);
  std::string row;
  for (const std::string& item : items) {
    if (!row.empty() && row.size() + item.size() > kLineWidth) add(std::exchange(row, {}));
    row += (row.empty() ? "" : " ") + item + ",";
  }
  add(row);
  add("};");
  return name;
}

std::string Code::text() const {
  std::string result;
  size_t depth = 0;
  for (const std::string& text : lines_) {
    if (text.starts_with('}') && depth > 0) --depth;
    result += (text.empty() ? "" : std::string(2 * depth, ' ')) + text + "\n";
    if (text.ends_with('{') && !text.starts_with("namespace")) ++depth;
  }
  return result;
}

void Cases::add(const std::string& label, Location where, const Code& body) {
  const auto [entry, isNew] = byText_.try_emplace(body.text(), cases_.size());
  if (isNew) cases_.push_back({where, body});
  cases_[entry->second].labels.push_back(label);
}

void Cases::write(std::string_view subject, std::string_view otherwise, Code& code) const {
  code.line("switch ({}) {{", subject);
  for (const auto& [where, body, labels] : cases_) {
    code.cite(where);
    for (const std::string& label : labels) code.line("case {}:", label);
    code.add("{");
    code.append(body);
    code.add("}");
  }
  code.line("default: {}", otherwise);
  code.add("}");
}

void Cases::writeByOpcode(std::string_view subject, size_t count, std::string_view otherwise, Code& code) const {
  Cases numbered;
  code.add("static constexpr auto kCases = [] {");
  code.line("std::array<u16, static_cast<u16>(targetOp({}))> cases{{}};", count);
  for (const auto& [where, body, labels] : cases_) {
    const size_t number = numbered.cases_.size() + 1;
    numbered.cases_.push_back({where, body, {std::to_string(number)}});
    for (const std::string& label : labels) code.line("cases[static_cast<u16>({})] = {};", label, number);
  }
  code.add("return cases;");
  code.add("}();");
  numbered.write(fmt::format("kCases[static_cast<u16>({})]", subject), otherwise, code);
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const unsigned char c : text) {
    const bool plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    result += plain ? std::string(1, static_cast<char>(c)) : fmt::format("\\{:03o}", c);
  }
  return result + "\"";
}

std::string spell(i64 number) { return number == INT64_MIN ? "INT64_MIN" : fmt::format("{}L", number); }

std::string spell(Type type) {
  if (!type) return "Type()";
  if (type.isVector()) return fmt::format("Type::vector({}, {})", spell(type.element()), type.lanes());
  if (type.kind() == Type::Kind::BrainFloat) return "Type::brainFloat()";
  return fmt::format("Type::{}({})", type.isInteger() ? "integer" : "floating", type.bits());
}

std::string spellUnits(const Model& model, const Registers& registers) {
  std::vector<u64> words((model.unitCount + 63) / 64);
  for (const u32 index : registers) {
    const Register& reg = model.registers[index];
    for (u32 unit = reg.firstUnit; unit < reg.firstUnit + reg.unitCount; ++unit)
      words[unit / 64] |= u64{1} << (unit % 64);
  }
  return fmt::format("UnitSet{{{{{:#x}}}}}", fmt::join(words, ", "));
}

std::string sourceFile(const Model& model, std::string_view purpose, const std::vector<std::string>& includes,
                       const Code& body) {
  std::string text =
      fmt::format("// {}\n// Written by codegen-gen from the description of {}. Do not edit.\n", purpose, model.name);
  for (const std::string& include : includes)
    text += include.starts_with('#') ? include + "\n" : fmt::format("#include \"{}\"\n", include);
  return text + fmt::format("\nnamespace cg::{0} {{\n\n{1}\n}}  // namespace cg::{0}\n", model.name, body.text());
}

}  // namespace cg::gen
