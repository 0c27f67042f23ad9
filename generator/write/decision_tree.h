// Compiles patterns into nested C++ switches that share tests between rules.
#pragma once

#include <functional>

#include "write/code.h"

namespace cg::gen {

enum class Origin : u8 { Prelude, Selectable, Target };

/// One way to match: the tests that the tree can share, and the code to run when they all pass.
struct Candidate {
  /// `subject` must equal `label`, or be true if there is no label.
  struct Test {
    std::string subject, label;
    bool operator==(const Test&) const = default;
  };

  std::vector<Test> tests;
  Code bindings;                        ///< Declares the pattern's variables.
  std::vector<std::string> conditions;  ///< What is left to check, in terms of them.
  std::vector<std::string> absorbed;    ///< Memory operations inside the pattern.
  Code leaf;                            ///< Set by the caller. It returns if the rule applies.
  /// The greater is tried first: a target's before the prelude's, then the larger pattern, then the conditional one.
  std::tuple<Origin, u32, bool> priority;
};

enum class Subject : u8 {
  Operation,  ///< `root`, before allocation.
  Value,      ///< `value`.
  Operand,    ///< `value`, which other instructions may fold as well.
  Allocated,  ///< `root` and those after it.
};

/// A candidate for each order of the operands of the commutative operations in the patterns.
std::vector<Candidate> flatten(const Model& model, const std::vector<Pattern>& patterns, Subject subject, bool guarded);

/// Tries the candidates by priority, and equal ones in the order given.
void writeDecisionTree(std::vector<Candidate> candidates, Code& code);

}  // namespace cg::gen
