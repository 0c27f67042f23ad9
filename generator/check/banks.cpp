// Checks banks of registers, and the classes that are drawn from them.
#include <algorithm>
#include <utility>

#include "check/checker.h"
#include "check/clauses.h"

namespace cg::gen {
namespace {

constexpr size_t kMostClasses = 64;
constexpr u32 kMostUnits = 512;

std::string fillRange(std::string pattern, u32 first, u32 last) {
  for (const auto& [hole, number] : {std::pair<std::string_view, u32>("{first}", first), {"{last}", last}}) {
    if (const size_t at = pattern.find(hole); at != std::string::npos)
      pattern.replace(at, hole.size(), std::to_string(number));
  }
  return pattern;
}

/// The registers of a class, which it lists or takes from other classes.
Registers membersOf(Checker& checker, const Clauses& clauses) {
  if (clauses.find("in") || (!clauses.find("either") && !clauses.find("views")))
    return checker.registers(clauses.require("in").items);
  Registers members;
  for (const Expr& other : clauses.list(clauses.find("either") ? "either" : "views"))
    std::ranges::copy(checker.registerClass(other)->registers, std::back_inserter(members));
  return members;
}

}  // namespace

/// Each view names the bank's units from the first, so views overlap.
void checkBank(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"bits", "numbered", "per_lane"}, {"view"});
  Model& model = checker.model;
  const i64 unitBits = checker.number(clauses.require("bits").only());
  const i64 numbered = optionalNumber(checker, clauses, "numbered", -1);
  const u32 firstUnit = model.unitCount;
  for (const Declaration* line : clauses.lines("view")) {
    const Clauses view(*line, {"units", "step", "at", "bits", "dwarf", "spelt", "with", "counts_by"});
    const auto units = static_cast<u32>(optionalNumber(checker, view, "units", 1));
    const auto step = static_cast<u32>(optionalNumber(checker, view, "step", units));
    const auto start = static_cast<u32>(optionalNumber(checker, view, "at", 0));
    const auto bits = static_cast<u32>(optionalNumber(checker, view, "bits", unitBits * units));
    const auto countsBy = static_cast<u32>(optionalNumber(checker, view, "counts_by", 1));
    const i64 dwarf = optionalNumber(checker, view, "dwarf", -1);
    if (units < 1 || units > 64 || step < 1 || step > 64) mistake(line->where, "a register covers 1 to 64 units");
    if (start > kMostUnits) mistake(line->where, "the banks can have at most {} units", kMostUnits);
    const std::vector<Expr> spellings = view.list("spelt");
    const bool hasPattern = spellings.size() == 1 && spellings[0].text.find("{first}") != std::string::npos;
    u32 place = 0;
    for (const Expr& item : view.head().items) {
      for (const Expr& name : expandNames(item)) {
        const u32 unit = start + place * step;
        const size_t spelt = hasPattern ? 0 : place;
        checker.declare(name, NamedRegister{static_cast<u32>(model.registers.size())});
        model.registers.push_back(
            {name.text, model.bankCount, firstUnit + unit, units, bits,
             numbered < 0 ? place * countsBy : static_cast<u32>(numbered) + unit, dwarf < 0 ? -1 : dwarf + place,
             spelt < spellings.size() ? fillRange(Checker::string(spellings[spelt]), unit, unit + units - 1)
                                      : name.text,
             checker.features(view.list("with"), false), clauses.flag("per_lane")});
        model.unitCount = std::max(model.unitCount, firstUnit + unit + units);
        ++place;
      }
    }
  }
  if (model.unitCount > kMostUnits) mistake(setting.where, "the banks can have at most {} units", kMostUnits);
  ++model.bankCount;
}

void checkClass(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"holds", "in", "views", "of", "either"});
  Model& model = checker.model;
  const Expr& name = clauses.head().only();
  if (model.classes.size() == kMostClasses) mistake(name.where, "a target can have at most {} classes", kMostClasses);
  RegisterClass result{name.text, static_cast<u32>(model.classes.size()), membersOf(checker, clauses)};
  if (result.registers.empty() || clauses.require("holds").items.empty())
    mistake(name.where, "a class needs types and registers");
  const Register& first = model.registers[result.registers.front()];
  for (const u32 index : result.registers) {
    const Register& member = model.registers[index];
    if ((member.bank != first.bank && !clauses.find("either")) || member.bits != first.bits)
      mistake(name.where, "'{}' and '{}' differ in bank or size", first.name, member.name);
    result.encodingBits = std::max<u32>(result.encodingBits, std::bit_width(member.encoding));
  }
  for (const Expr& item : clauses.require("holds").items) {
    result.types.push_back(checker.type(item));
    if (result.types.back().totalBits() > first.bits)
      mistake(item.where, "{} does not fit in '{}'", item.text, first.name);
  }

  const RegisterClass* viewed = clauses.find("views") ? checker.registerClass(clauses.find("views")->only()) : nullptr;
  result.allocatedAs = viewed ? viewed->index : result.index;
  if (viewed) result.part = viewed->part;
  if (const Clause* of = clauses.find("of")) result.part = checker.registerClass(of->only())->index;
  if (!clauses.find("either")) (first.perLane ? result.vector : result.scalar) = result.allocatedAs;
  for (const Expr& item : clauses.list("either")) {
    const RegisterClass& half = *checker.registerClass(item);
    (half.scalar ? result.scalar : result.vector) = half.allocatedAs;
  }

  const RegisterClass& stored = model.classes.emplace_back(result);
  const OperandType& operand = model.operandTypes.emplace_back(OperandType{.name = name.text,
                                                                           .kind = OperandType::Kind::Register,
                                                                           .bits = stored.encodingBits,
                                                                           .registerClass = &stored,
                                                                           .type = stored.types.front()});
  checker.declare(name, &operand);
}

}  // namespace cg::gen
