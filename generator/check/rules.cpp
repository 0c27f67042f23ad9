// Checks a rule as a whole: that its result can stand for what it matches.
#include "check/expressions.h"

namespace cg::gen {
namespace {

/// With `anyType`, a value of another type may stand for the result, in the same registers.
void checkResult(const Rule& rule, bool anyType) {
  const Pattern& root = rule.patterns[0];
  const Term& last = rule.result.children.back();
  if (root.kind != Pattern::Kind::Operation) mistake(root.where, "a rule must match an operation");
  if (last.kind == Term::Kind::Refusal) return;
  const std::string& results = root.operation->results;
  const Sort& sort = rule.result.sort;
  if (results.empty() || results == "*") return;
  const Type type = results == "B" ? kBool : results == "T" ? root.type : Type();
  const bool isOne = sort.kind == Sort::Int || sort.kind == Sort::Address ||
                     (sort.kind == Sort::Value && (anyType || !type || !sort.type || sort.type == type));
  if (results.size() == 2 ? sort.kind != Sort::TwoValues : !isOne) {
    mistake(last.where, "'{}' gives {}, but this is {}", root.operation->name,
            describe({results.size() == 2 ? Sort::TwoValues : Sort::Value, type}), describe(sort));
  }
  if (root.operation->name == "constant" && (rule.result.children.size() > 1 || last.kind != Term::Kind::Instruction)) {
    mistake(last.where, "a constant takes one instruction, so that it can be rematerialised; use a pseudo");
  }
}

/// A rule that absorbs a load runs where the load was, so no value from after it may be used.
void checkAbsorption(const Pattern& root) {
  u32 loads = 0;
  const Pattern* outside = nullptr;
  const std::function<void(const Pattern&)> visit = [&](const Pattern& pattern) {
    for (const Pattern& child : pattern.children) {
      if (child.operation && (child.operation->traits & kReads)) {
        ++loads;
        continue;
      }
      if (child.sort.kind == Sort::Value && !child.variable.empty()) outside = &child;
      visit(child);
    }
  };
  visit(root);
  if (loads > 0 && root.operation && (root.operation->traits & (kReads | kWrites)))
    mistake(root.where, "a pattern for a memory operation cannot look inside a load");
  if (loads > 1) mistake(root.where, "a pattern can look inside only one load");
  if (loads > 0 && outside)
    mistake(outside->where, "a pattern with a load inside can name only constants outside that load");
}

}  // namespace

void checkRule(Checker& checker, const Declaration& declaration, std::vector<Rule>& rules) {
  const std::string& keyword = declaration.keyword;
  const std::string set = keyword.substr(0, keyword.find("Vector"));
  const bool isForVectors = set != keyword;
  if (isForVectors && set != "legalize" && set != "select")
    mistake(declaration.where, "only 'legalize' and 'select' have rules for vectors");
  const bool givesNumber = set == "matcher" || set == "classify" || set == "coalesce";
  const bool isGeneric = set == "combine" || set == "legalize" || set == "classify" || set == "coalesce";
  const bool isAllocated = !isGeneric && set != "select" && set != "matcher";
  if (declaration.items.size() > 1 && set != "peephole")
    mistake(declaration.items[1].where, "only a peephole matches a sequence");

  Scope scope(checker, isAllocated ? Stage::Allocated : Stage::Values);
  scope.allowsInstructions = !isGeneric;
  Rule rule{declaration.where};
  for (const Expr& pattern : declaration.items)
    rule.patterns.push_back(isAllocated ? scope.allocatedPattern(pattern) : scope.valuePattern(pattern));
  if (declaration.guard) {
    rule.guard = scope.integer(*declaration.guard);
    if (scope.effects.buildsValues || scope.effects.traits)
      mistake(declaration.guard->where, "a condition cannot build anything");
  }
  rule.result = scope.check(*declaration.body);
  if (scope.effects.traits & (kReadsState | kWritesState))
    mistake(declaration.body->where, "only 'does' can name state");

  if (givesNumber && rule.result.sort.kind != Sort::Int)
    mistake(declaration.body->where, "a {} rule ends with an integer", set == "matcher" ? "matcher's" : set);
  if (isGeneric && rule.patterns[0].kind != Pattern::Kind::Operation) checkResult(rule, false);
  if (!givesNumber && !isAllocated) checkResult(rule, (checker.hasLanes || isForVectors) && set == "select");
  if (!isAllocated) checkAbsorption(rule.patterns[0]);
  rules.push_back(std::move(rule));
}

}  // namespace cg::gen
