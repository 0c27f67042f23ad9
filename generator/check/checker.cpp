#include "check/checker.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "check/builtins.h"
#include "check/expressions.h"

namespace cg::gen {
namespace {

constexpr i64 kLongestRange = 4096;

size_t editDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 0; i < a.size(); ++i) {
    size_t diagonal = std::exchange(row[0], i + 1);
    for (size_t j = 0; j < b.size(); ++j) {
      diagonal = std::exchange(row[j + 1], std::min({row[j] + 1, row[j + 1] + 1, diagonal + (a[i] != b[j])}));
    }
  }
  return row.back();
}

/// Splits "r12" into "r" and 12. The number is negative if there is none.
std::pair<std::string, i64> splitNumber(std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  if (digits == name.size() || name.size() - digits > 6) return {std::string(name), -1};
  return {std::string(name.substr(0, digits)), std::stoll(std::string(name.substr(digits)))};
}

/// u5 and simm16 need no declaration.
std::optional<OperandType> plainImmediate(const std::string& name) {
  const auto [prefix, bits] = splitNumber(name);
  if ((prefix != "u" && prefix != "simm") || bits < 1 || bits > (prefix == "u" ? 63 : 64)) return std::nullopt;
  const i64 maximum = static_cast<i64>(lowMask(prefix == "u" ? bits : bits - 1));
  return OperandType{
      .name = name, .bits = static_cast<u32>(bits), .minimum = prefix == "u" ? 0 : ~maximum, .maximum = maximum};
}

}  // namespace

std::optional<Type> parseType(std::string_view name) {
  if (name == "bf16") return Type::brainFloat();
  const auto [prefix, bits] = splitNumber(name);
  if (prefix == "i" && bits >= 1 && bits <= Type::kMaxBits) return Type::integer(bits);
  if (prefix == "f" && (bits == 16 || bits == 32 || bits == 64 || bits == 128)) return Type::floating(bits);
  const size_t element = name.find_first_not_of("0123456789", 1);
  if (!name.starts_with('v') || element == std::string_view::npos) return std::nullopt;
  const i64 lanes = splitNumber(name.substr(0, element)).second;
  const std::optional<Type> lane = parseType(name.substr(element));
  if (!lane || lane->isVector() || lanes < 1 || lanes > Type::kMaxLanes) return std::nullopt;
  return Type::vector(*lane, lanes);
}

std::string lowerCase(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::vector<Expr> expandNames(const Expr& item) {
  if (item.kind != Expr::Kind::Binary || item.text != "..") return {item};
  const auto [prefix, first] = splitNumber(item.children[0].text);
  const auto [otherPrefix, last] = splitNumber(item.children[1].text);
  if (prefix != otherPrefix || first < 0 || last < first || last - first > kLongestRange) {
    mistake(item.where, "a range of names goes up from one number to another, as in r0..r12");
  }
  std::vector<Expr> names;
  for (i64 i = first; i <= last; ++i) names.push_back({.where = item.where, .text = prefix + std::to_string(i)});
  return names;
}

const Builtin* Checker::builtin(std::string_view name) const {
  const Builtin* found = findBuiltin(builtins(), name);
  return found || !hasLanes ? found : findBuiltin(laneBuiltins(), name);
}

void Checker::declare(const Expr& name, Entity entity) {
  if (name.kind != Expr::Kind::Name || name.text.find('$') != std::string::npos) mistake(name.where, "expected a name");
  if (builtin(name.text) || parseType(name.text)) mistake(name.where, "'{}' is built in", name.text);
  if (!names_.try_emplace(name.text, entity).second) mistake(name.where, "'{}' is already declared", name.text);
}

Entity* Checker::lookUp(const std::string& name, Location where) {
  auto found = names_.find(name);
  if (found == names_.end()) {
    const std::optional<OperandType> immediate = plainImmediate(name);
    if (!immediate) return nullptr;
    found = names_.emplace(name, &std::as_const(model.operandTypes.emplace_back(*immediate))).first;
  }
  Entity& entity = found->second;
  if (auto* pending = std::get_if<PendingHelper>(&entity)) {
    if (std::exchange(pending->started, true)) mistake(where, "'{}' is defined in terms of itself", name);
    const Declaration& declaration = *pending->declaration;
    if (!diagnostics.attempt([&] { entity = checkHelper(*this, declaration); })) entity = Broken{};
  }
  if (std::holds_alternative<Broken>(entity)) throw Mistake{where, ""};
  return &entity;
}

void Checker::unknown(const std::string& name, Location where, std::string_view expected) const {
  if (names_.contains(name)) mistake(where, "'{}' is not {}", name, expected);
  std::string_view nearest;
  size_t least = name.size() / 3 + 1;
  const auto consider = [&](std::string_view candidate) {
    if (const size_t distance = editDistance(name, candidate); distance < least) {
      least = distance;
      nearest = candidate;
    }
  };
  for (const auto& entry : names_) consider(entry.first);
  for (const Builtin& known : builtins()) consider(known.name);
  mistake(where, "unknown name '{}'; expected {}{}", name, expected,
          nearest.empty() ? "" : fmt::format(" (did you mean '{}'?)", nearest));
}

i64 Checker::number(const Expr& expr) { return evaluate(Scope(*this, Stage::Pure).integer(expr)); }

Type Checker::type(const Expr& expr) {
  const std::optional<Type> parsed = parseType(expr.text);
  if (expr.kind != Expr::Kind::Name || !parsed) mistake(expr.where, "expected a type, such as i32");
  return *parsed;
}

std::string Checker::string(const Expr& expr) {
  if (expr.kind != Expr::Kind::String) mistake(expr.where, "expected a string");
  std::string text;
  for (size_t i = 0; i < expr.text.size(); ++i) {
    const bool escaped = expr.text[i] == '\\';
    const char character = expr.text[escaped ? ++i : i];
    text += escaped && character == 'n' ? '\n' : escaped && character == 't' ? '\t' : character;
  }
  return text;
}

Registers Checker::registers(const std::vector<Expr>& items) {
  Registers list;
  for (const Expr& item : items) {
    for (const Expr& name : expandNames(item)) list.push_back(oneRegister(name));
  }
  return list;
}

u64 Checker::features(const std::vector<Expr>& items, bool withImplied) {
  u64 set = 0;
  for (const Expr& item : items) {
    const u32 index = get<NamedFeature>(item, "a feature").index;
    set |= withImplied ? model.features[index].implies : u64{1} << index;
  }
  return set;
}

const RegisterClass* Checker::registerClass(const Expr& expr) {
  const auto* operand = get<const OperandType*>(expr, "a register class");
  if (operand->kind != OperandType::Kind::Register) mistake(expr.where, "'{}' is not a register class", expr.text);
  return operand->registerClass;
}

Guard Checker::featureGuard(const std::optional<Expr>& guard, const std::vector<std::string>& variables) {
  if (!guard) return std::nullopt;
  Scope scope(*this, Stage::Features);
  for (const std::string& variable : variables) scope.bind(variable, {Sort::Int}, guard->where);
  return scope.integer(*guard);
}

}  // namespace cg::gen
