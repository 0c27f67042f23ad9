// Checks what a target with lanes declares, and the tables of waits and hazards.
#include <algorithm>
#include <utility>

#include "check/clauses.h"
#include "check/expressions.h"

namespace cg::gen {
namespace {

constexpr u32 kMostKinds = 32;
constexpr i64 kCounters = 3;

size_t inputNamed(Checker& checker, const Expr& name) {
  const std::vector<Input>& inputs = checker.model.inputs;
  const auto found = std::ranges::find(inputs, checker.get<const Operation*>(name, "an input"), &Input::operation);
  if (found == inputs.end()) mistake(name.where, "'{}' is not an input", name.text);
  return found - inputs.begin();
}

void checkHazard(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"after", "before", "in", "overwrites", "through", "until"});
  const RegisterClass* registers = checker.registerClass(clauses.require("in").only());
  Hazard hazard{Checker::string(clauses.head().only()),
                checker.featureGuard(setting.guard),
                kindSet(checker, clauses.require("after").items),
                kindSet(checker, clauses.require("before").items),
                checker.model.registers[registers->registers.front()].bank,
                clauses.flag("overwrites")};
  for (const Expr& item : clauses.list("through"))
    hazard.through.push_back(checker.get<const OperandType*>(item, "a class or an operand"));
  const Clause& until = clauses.require("until");
  if (until.items.empty()) mistake(until.where, "'until' needs a count of instructions");
  for (const Expr& item : until.items) {
    if (hazard.limits.empty() || item.afterComma) {
      hazard.limits.emplace_back(checker.number(item), lowMask(kMostKinds));
    } else {
      hazard.limits.back().second = kindSet(checker, {item});
    }
  }
  checker.model.hazards.push_back(std::move(hazard));
}

}  // namespace

i64 kindSet(Checker& checker, const std::vector<Expr>& items) {
  i64 set = 0;
  for (const Expr& item : items) set |= checker.number(item);
  return set;
}

void checkKinds(Checker& checker, const Declaration& setting) {
  for (const Expr& name : setting.items) {
    if (checker.model.kindCount == kMostKinds) mistake(name.where, "a target can have at most {} kinds", kMostKinds);
    checker.declare(name, NamedNumber{i64{1} << checker.model.kindCount++});
  }
}

void checkCounter(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"place", "counts", "unordered", "most"});
  const i64 place = checker.number(clauses.require("place").only());
  if (place < 0 || place >= kCounters) mistake(setting.where, "'wait' has places 0 to {}", kCounters - 1);
  checker.model.counters.push_back({Checker::string(clauses.head().only()), checker.featureGuard(setting.guard), place,
                                    kindSet(checker, clauses.require("counts").items),
                                    kindSet(checker, clauses.list("unordered")),
                                    checker.number(clauses.require("most").only())});
}

void checkReplay(Checker& checker, const Declaration& setting) {
  checker.model.clauses.emplace_back(kindSet(checker, setting.items), checker.featureGuard(setting.guard));
}

void checkHazards(Checker& checker, const std::vector<Declaration>& declarations) {
  for (const Declaration& setting : declarations) {
    if (setting.kind == Declaration::Kind::Setting && setting.keyword == "hazard")
      checker.diagnostics.attempt([&] { checkHazard(checker, setting); });
  }
}

void checkInput(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"holds", "intrinsic", "passed_in", "unless"});
  const Expr& name = clauses.head().only();
  const Operation& operation = checker.model.operations.emplace_back(
      Operation{name.text, "op_" + name.text, "T", "", kPure, true, optionalString(clauses, "intrinsic")});
  checker.declare(name, &operation);
  checker.model.inputs.push_back(
      {&operation, checker.type(clauses.require("holds").only()), optionalRegister(checker, clauses, "passed_in")});
  for (const Expr& attribute : clauses.list("unless"))
    checker.model.inputs.back().unless.push_back(Checker::string(attribute));
}

void checkLanes(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting,
                        {"count", "kernels", "parameters", "shared_space", "constant_space", "scalar_budget",
                         "vector_budget", "vector_goal", "favours", "discards", "active", "kernel_alignment"},
                        {"receives"});
  const auto term = [&](std::string_view key, Stage stage) {
    return Scope(checker, stage).integer(clauses.require(key).only());
  };
  const auto number = [&](std::string_view key) { return checker.number(clauses.require(key).only()); };
  Lanes lanes{term("count", Stage::Features),
              term("scalar_budget", Stage::Values),
              term("vector_budget", Stage::Values),
              term("vector_goal", Stage::Values),
              number("kernels"),
              number("shared_space"),
              number("constant_space"),
              inputNamed(checker, clauses.require("parameters").only()),
              checker.registers(clauses.list("favours")),
              checker.oneRegister(clauses.require("active").only()),
              number("kernel_alignment"),
              optionalRegister(checker, clauses, "discards")};
  for (const Declaration* line : clauses.lines("receives")) {
    const Clauses received(*line, {"at", "unasked", "unless"});
    for (const Expr& name : received.head().items) {
      lanes.kernelInputs.push_back({inputNamed(checker, name), checker.featureGuard(line->guard),
                                    optionalRegister(checker, received, "at"), received.flag("unasked"),
                                    optionalString(received, "unless")});
    }
  }
  checker.model.lanes = std::move(lanes);
}

}  // namespace cg::gen
