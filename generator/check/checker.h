// The state that the parts of the checker share: the model so far, and the meaning of each global name.
#pragma once

#include <variant>

#include "check/model.h"

namespace cg::gen {

struct NamedNumber {
  i64 value;
};
struct NamedRegister {
  u32 index;
};
struct NamedFeature {
  u32 index;
};
struct NamedModifier {
  u32 index;
};
struct NamedState {
  Type type;
  u32 index;
};
/// A helper is checked when it is first used, so that declarations can come in any order.
struct PendingHelper {
  const Declaration* declaration;
  bool started = false;
};
/// Its declaration had a mistake. Uses of it are not reported again.
struct Broken {};

using Entity = std::variant<Broken, NamedNumber, NamedRegister, NamedFeature, NamedModifier, NamedState, PendingHelper,
                            const OperandType*, const Operation*, const Instruction*, const Helper*, const Matcher*,
                            const Convention*>;

std::optional<Type> parseType(std::string_view name);
std::string lowerCase(std::string text);

class Checker {
 public:
  Checker(Model& model, Diagnostics& diagnostics) : model(model), diagnostics(diagnostics) {}

  Model& model;
  Diagnostics& diagnostics;
  bool hasLanes = false;  ///< Only then are the names that concern lanes taken.

  const Builtin* builtin(std::string_view name) const;
  void declare(const Expr& name, Entity entity);
  /// Null if there is no such name.
  Entity* lookUp(const std::string& name, Location where);
  [[noreturn]] void unknown(const std::string& name, Location where, std::string_view expected) const;

  template <class T>
  std::optional<T> find(const std::string& name, Location where) {
    const Entity* entity = lookUp(name, where);
    return entity && std::holds_alternative<T>(*entity) ? std::optional(std::get<T>(*entity)) : std::nullopt;
  }
  template <class T>
  T get(const Expr& name, std::string_view expected) {
    if (name.kind != Expr::Kind::Name) mistake(name.where, "expected {}", expected);
    if (const std::optional<T> found = find<T>(name.text, name.where)) return *found;
    unknown(name.text, name.where, expected);
  }

  // What the items of settings can be
  i64 number(const Expr& expr);
  Type type(const Expr& expr);
  static std::string string(const Expr& expr);
  u32 oneRegister(const Expr& expr) { return get<NamedRegister>(expr, "a register").index; }
  Registers registers(const std::vector<Expr>& items);
  u64 features(const std::vector<Expr>& items, bool withImplied = true);
  const RegisterClass* registerClass(const Expr& expr);
  /// A condition on features, and on the given integer variables.
  Guard featureGuard(const std::optional<Expr>& guard, const std::vector<std::string>& variables = {});

  /// Runs a check, and marks the declaration's name as broken if it fails.
  template <class Work>
  void attempt(const Expr& name, Work&& work) {
    if (!diagnostics.attempt(work) && name.kind == Expr::Kind::Name) names_.try_emplace(name.text, Broken{});
  }

 private:
  std::map<std::string, Entity> names_;
};

class Clauses;
/// The string of a clause, or an empty one if the clause is absent.
std::string optionalString(const Clauses& clauses, std::string_view key);
i64 optionalNumber(Checker& checker, const Clauses& clauses, std::string_view key, i64 otherwise);
u32 optionalRegister(Checker& checker, const Clauses& clauses, std::string_view key);
/// The union of some kinds of instruction.
i64 kindSet(Checker& checker, const std::vector<Expr>& items);

/// The names that an item stands for: itself, or a range such as r0..r12.
std::vector<Expr> expandNames(const Expr& item);

// The parts of the checker, in the order that they run
void checkMachine(Checker& checker, const std::vector<Declaration>& declarations, Location file);
void checkOperand(Checker& checker, const Declaration& declaration);
void checkInstruction(Checker& checker, const Declaration& declaration);
void checkRule(Checker& checker, const Declaration& declaration, std::vector<Rule>& rules);

void checkHazards(Checker& checker, const std::vector<Declaration>& declarations);

void checkBank(Checker& checker, const Declaration& setting);
void checkClass(Checker& checker, const Declaration& setting);
void checkInput(Checker& checker, const Declaration& setting);
void checkLanes(Checker& checker, const Declaration& setting);
void checkKinds(Checker& checker, const Declaration& setting);
void checkCounter(Checker& checker, const Declaration& setting);
void checkReplay(Checker& checker, const Declaration& setting);
void checkRenaming(Checker& checker, const Declaration& setting);
void checkImmediate(Checker& checker, const Declaration& setting);
void checkEnumeration(Checker& checker, const Declaration& setting);
void checkAssembler(Checker& checker, const Declaration& setting);
void checkPlatform(Checker& checker, const Declaration& setting);
void checkSpelling(Checker& checker, const Declaration& setting);
const Helper* checkHelper(Checker& checker, const Declaration& declaration);

}  // namespace cg::gen
