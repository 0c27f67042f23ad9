// Expands `for` families and formats by substitution: a variable stands for its entry wherever it is a whole name,
// and `${variable}` for the entry's text inside a name or a string. Among arguments, parameters and their words, an
// entry that is a list in parentheses stands for its members.
#include <algorithm>
#include <map>
#include <utility>

#include "syntax/tree.h"

namespace cg::gen {
namespace {

using Row = std::map<std::string, Expr>;

void interpolate(std::string& text, const Row& row) {
  for (const auto& [variable, entry] : row) {
    const std::string hole = "${" + variable + "}";
    for (size_t at = text.find(hole); at != std::string::npos; at = text.find(hole, at + entry.text.size())) {
      text.replace(at, hole.size(), entry.text);
    }
  }
}

void substituteName(std::string& name, const Row& row) {
  const auto found = row.find(name);
  if (found != row.end()) name = found->second.text;
  interpolate(name, row);
}

std::vector<Expr> membersOf(const Expr& item) {
  return item.kind == Expr::Kind::Tuple ? item.children : std::vector<Expr>{item};
}

void substitute(Expr& expr, const Row& row);

void splice(std::vector<Expr>& list, const Row& row) {
  for (Expr& item : std::exchange(list, {})) {
    const bool isVariable = item.kind == Expr::Kind::Name && row.contains(item.text);
    substitute(item, row);
    isVariable ? list.append_range(membersOf(item)) : list.push_back(std::move(item));
  }
}

void substitute(Expr& expr, const Row& row) {
  if (const auto found = row.find(expr.text); expr.kind == Expr::Kind::Name && found != row.end()) {
    const Expr use = std::exchange(expr, found->second);
    expr.afterComma = use.afterComma;
    return;
  }
  if (expr.kind == Expr::Kind::String) return interpolate(expr.text, row);
  substituteName(expr.text, row);
  substituteName(expr.suffix, row);
  if (expr.kind == Expr::Kind::Call) return splice(expr.children, row);
  for (Expr& child : expr.children) substitute(child, row);
}

void substitute(Declaration& declaration, const Row& row) {
  substitute(declaration.name, row);
  for (ParameterSyntax& parameter : std::exchange(declaration.parameters, {})) {
    std::vector<Expr> names = {parameter.name};
    if (declaration.kind == Declaration::Kind::Instruction) splice(names, row);
    splice(parameter.words, row);
    for (const Expr& name : names) declaration.parameters.push_back({name, parameter.words});
  }
  for (Expr& item : declaration.items) substitute(item, row);
  if (declaration.guard) substitute(*declaration.guard, row);
  if (declaration.body) substitute(*declaration.body, row);
  for (Declaration& member : declaration.members) substitute(member, row);
}

Row bindRow(const Declaration& family, const Expr& item) {
  const std::vector<Expr> entries = membersOf(item);
  if (entries.size() != family.parameters.size()) {
    mistake(item.where, "this row has {} entries for {} variables", entries.size(), family.parameters.size());
  }
  Row row;
  for (size_t i = 0; i < entries.size(); ++i) row[family.parameters[i].name.text] = entries[i];
  return row;
}

bool isFormat(const Declaration& declaration) {
  return declaration.kind == Declaration::Kind::Setting && declaration.keyword == "format";
}

const Expr& headOf(const Declaration& format) {
  if (format.items.size() != 1 || format.guard) mistake(format.where, "expected a name, and perhaps arguments");
  return format.items.front();
}

void useFormat(const Declaration& use, const std::map<std::string, Declaration>& formats,
               std::vector<Declaration>& lines) {
  const Expr& call = headOf(use);
  const auto found = formats.find(call.text);
  if (found == formats.end()) mistake(call.where, "no format is called '{}'", call.text);
  const std::vector<Expr>& variables = headOf(found->second).children;
  if (call.children.size() != variables.size())
    mistake(call.where, "'{}' takes {} argument{}, not {}", call.text, variables.size(),
            variables.size() == 1 ? "" : "s", call.children.size());
  Row row;
  for (size_t i = 0; i < variables.size(); ++i) row[variables[i].text] = call.children[i];
  for (const Declaration& line : found->second.members) substitute(lines.emplace_back(line), row);
}

}  // namespace

std::vector<Declaration> expandFormats(std::vector<Declaration> declarations, Diagnostics& diagnostics) {
  std::map<std::string, Declaration> formats;
  for (const Declaration& format : declarations) {
    if (!isFormat(format)) continue;
    diagnostics.attempt([&] {
      if (!formats.emplace(headOf(format).text, format).second)
        mistake(format.where, "'{}' is already declared", headOf(format).text);
    });
  }
  std::erase_if(declarations, isFormat);
  for (Declaration& instruction : declarations) {
    if (instruction.kind != Declaration::Kind::Instruction) continue;
    for (Declaration& line : std::exchange(instruction.members, {})) {
      if (isFormat(line)) {
        diagnostics.attempt([&] { useFormat(line, formats, instruction.members); });
      } else {
        instruction.members.push_back(std::move(line));
      }
    }
  }
  return declarations;
}

std::vector<Declaration> expandFamilies(std::vector<Declaration> declarations, Diagnostics& diagnostics) {
  std::vector<Declaration> expanded;
  for (Declaration& declaration : declarations) {
    if (declaration.kind != Declaration::Kind::Family) {
      expanded.push_back(std::move(declaration));
      continue;
    }
    for (const Expr& item : declaration.items) {
      diagnostics.attempt([&] {
        const Row row = bindRow(declaration, item);
        std::vector<Declaration> body = declaration.members;
        for (Declaration& member : body) substitute(member, row);
        for (Declaration& member : expandFamilies(std::move(body), diagnostics)) expanded.push_back(std::move(member));
      });
    }
  }
  return expanded;
}

}  // namespace cg::gen
