// Turns terms into C++.
#pragma once

#include "write/code.h"

namespace cg::gen {

/// Writes the terms of one source file, and remembers the helpers that they need.
class TermWriter {
 public:
  /// `features` is the C++ for the set of features.
  TermWriter(const Model& model, std::string features) : model_(model), features_(std::move(features)) {}

  void useFeatures(std::string features) { features_ = std::move(features); }

  /// Whether instructions take registers, as they do after allocation.
  bool allocated = false;

  /// Writes what has effects to `code`, in order, and returns an expression that has none.
  std::string write(const Term& term, Code& code);
  /// For a term that has no effects.
  std::string expression(const Term& term);
  /// `type` is the C++ for the type to give a constant.
  std::string asValue(const Term& term, const std::string& text, const std::string& type) const;
  /// A function from features to bool.
  std::string featureTest(const Guard& guard, std::string_view moreParameters = "");

  /// The definitions of the helpers used so far, each before its callers.
  const Code& helpers() const { return helpers_; }

 private:
  std::string temporary(std::string_view type, const std::string& text, Code& code);
  std::string result(const Term& term, const std::string& text, Code& code);
  std::vector<std::string> writeChildren(const Term& term, Code& code);
  std::string binary(const Term& term, Code& code);
  std::string conditional(const Term& term, Code& code);
  std::string sequence(const Term& term, Code& code);
  std::string let(const Term& term, Code& code);
  std::string builtin(const Term& term, Code& code);
  std::string helperCall(const Term& term, Code& code);
  std::string operation(const Term& term, Code& code);
  std::string instruction(const Term& term, Code& code);
  std::string libraryCall(const Term& term, Code& code);
  std::string form(const Term& term, Code& code);
  std::string assignment(const Term& term, Code& code);
  std::string librarySymbol(const std::string& name) const;
  void defineHelper(const Helper& helper);

  const Model& model_;
  std::string features_;
  std::set<const Helper*> defined_;
  Code helpers_;
  u32 temporaries_ = 0;
};

std::string cppType(const Sort& sort);
/// The C++ for an `Operand` that holds `text`, which has the given sort.
std::string asOperand(Sort::Kind kind, const std::string& text);

}  // namespace cg::gen
