// Runs the parts of the checker in order.
#include <algorithm>
#include <functional>
#include <ranges>
#include <span>
#include <utility>

#include "check/checker.h"

namespace cg::gen {
namespace {

constexpr const char* kOperationIdentifiers[] = {
#define OP(id, name, signature, traits) "Op::" #id,
#include "ir/operations.def"
#undef OP
};

void declareBuiltIns(Checker& checker) {
  for (size_t i = 0; i < std::size(kOperations); ++i) {
    const auto& [name, signature, traits] = kOperations[i];
    const size_t colon = signature.find(':');
    const Operation& operation = checker.model.operations.emplace_back(
        Operation{std::string(name), kOperationIdentifiers[i], std::string(signature.substr(0, colon)),
                  std::string(signature.substr(colon + 1)), traits});
    if (checker.hasLanes || static_cast<Op>(i) < kFirstLaneOp) checker.declare({.text = operation.name}, &operation);
  }
  const auto declareAll = [&](std::span<const std::string_view> names, const std::string& prefix) {
    for (size_t i = 0; i < names.size(); ++i)
      checker.declare({.text = prefix + std::string(names[i])}, NamedNumber{static_cast<i64>(i)});
  };
  declareAll(kIntPredicateNames, "");
  declareAll(kFloatPredicateNames, "");
  declareAll(kAtomicKindNames, "update_");
  if (checker.hasLanes) declareAll(kClassificationNames, "");
}

void declareHelpers(Checker& checker, const std::vector<Declaration>& declarations) {
  std::set<std::string> overridden;
  for (const bool defaults : {false, true}) {
    for (const Declaration& helper : declarations) {
      if (helper.kind != Declaration::Kind::Helper || (helper.keyword == "default") != defaults) continue;
      if (!defaults) overridden.insert(helper.name.text);
      if (defaults && overridden.contains(helper.name.text)) continue;
      checker.diagnostics.attempt([&] { checker.declare(helper.name, PendingHelper{&helper}); });
    }
  }
}

void checkAll(Checker& checker, const std::vector<Declaration>& declarations, Location file) {
  using Kind = Declaration::Kind;
  Model& model = checker.model;
  const auto forEach = [&](Kind kind, const auto& check) {
    for (const Declaration& declaration : declarations) {
      if (declaration.kind == kind) checker.attempt(declaration.name, [&] { check(declaration); });
    }
  };

  checker.hasLanes = std::ranges::count(declarations, "lanes", &Declaration::keyword) > 0;
  declareBuiltIns(checker);
  declareHelpers(checker, declarations);
  checkMachine(checker, declarations, file);
  forEach(Kind::Operand, [&](const Declaration& operand) { checkOperand(checker, operand); });
  checkHazards(checker, declarations);
  forEach(Kind::Instruction, [&](const Declaration& instruction) { checkInstruction(checker, instruction); });
  // Between equally specific rules, one that is written out goes before one that comes from an instruction.
  std::vector<Rule> derived = std::exchange(model.rules["select"], {});
  forEach(Kind::Matcher, [&](const Declaration& declaration) {
    Matcher& matcher = model.matchers.emplace_back(Matcher{declaration.name.text});
    checker.declare(declaration.name, &std::as_const(matcher));
    for (const Declaration& rule : declaration.members)
      checker.diagnostics.attempt([&] { checkRule(checker, rule, matcher.rules); });
  });
  forEach(Kind::Rule, [&](const Declaration& rule) { checkRule(checker, rule, model.rules[rule.keyword]); });
  std::ranges::move(derived, std::back_inserter(model.rules["select"]));
  forEach(Kind::Helper, [&](const Declaration& helper) { checker.lookUp(helper.name.text, helper.where); });
}

}  // namespace

const Form* OperandType::fallback() const {
  auto found = std::ranges::find_if(forms, &Form::isPlain);
  if (found == forms.end()) found = std::ranges::find_if(forms, &Form::isBasePlusOffset);
  return found == forms.end() ? nullptr : &*found;
}

bool OperandType::mayTrail() const {
  return std::ranges::any_of(forms, [](const Form& form) { return !form.trailing.empty(); });
}

u32 widthOf(const Word& word) {
  u32 width = 0;
  for (const BitField& field : word) width += field.width;
  return width;
}

u32 Instruction::bytes() const {
  u32 bits = 0;
  for (const Word& word : words) bits += widthOf(word);
  return bits / 8;
}

bool Instruction::holdsPredicate() const {
  const std::function<bool(const Term&)> mentions = [&](const Term& term) {
    return (term.kind == Term::Kind::Variable && term.text == kPredicateName) ||
           std::ranges::any_of(term.children, mentions);
  };
  return std::ranges::any_of(words | std::views::join, mentions, &BitField::value);
}

void Effects::add(const Effects& other) {
  needsFunction |= other.needsFunction;
  needsFeatures |= other.needsFeatures;
  buildsValues |= other.buildsValues;
  traits |= other.traits;
}

std::unique_ptr<Model> loadDescription(const std::string& path, const std::string& preludePath,
                                       Diagnostics& diagnostics) {
  std::vector<Declaration> declarations = parseFile(path, false, diagnostics);
  std::ranges::move(parseFile(preludePath, true, diagnostics), std::back_inserter(declarations));
  auto model = std::make_unique<Model>();
  if (diagnostics.failed()) return model;  // Names would be missing, and each use of one would be reported.
  Checker checker(*model, diagnostics);
  checkAll(checker, expandFormats(expandFamilies(std::move(declarations), diagnostics), diagnostics),
           {&diagnostics.files.front()});
  return model;
}

}  // namespace cg::gen
