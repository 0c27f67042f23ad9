// Checks what only the assembler needs: its settings, and other ways to write statements.
#include <cctype>

#include "check/checker.h"
#include "check/clauses.h"

namespace cg::gen {
namespace {

/// A string with one `{}` in it, or just that if the clause is absent.
std::string templateIn(const Clauses& clauses, std::string_view key) {
  const Clause* clause = clauses.find(key);
  std::string text = clause ? Checker::string(clause->only()) : "{}";
  if (clause && text.find("{}") == std::string::npos) mistake(clause->where, "this needs {{}} for the operand");
  return text;
}

void checkOperandModifier(Checker& checker, const Declaration& line) {
  const Clauses clauses(line, {"part", "in", "syntax"});
  for (const Expr& item : clauses.head().items) {
    const std::string letter = Checker::string(item);
    if (letter.size() != 1 || !std::isalpha(static_cast<u8>(letter[0]))) mistake(item.where, "expected one letter");
    checker.model.assembler.modifiers.push_back(
        {letter[0], clauses.find("part") ? checker.number(clauses.find("part")->only()) : 0,
         clauses.find("in") ? checker.registerClass(clauses.find("in")->only()) : nullptr,
         templateIn(clauses, "syntax")});
  }
}

/// The names between braces. The assembler reads the same text, with its backslashes.
std::set<std::string> holesOf(const Expr& string) {
  Checker::string(string);
  const std::string& text = string.text;
  std::set<std::string> holes;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '{') {
      const size_t end = text.find('}', at);
      if (end == std::string::npos) mistake(string.where, "a '{{' is not closed; write \\{{ for the character");
      holes.insert(text.substr(at, end + 1 - at));
    }
  }
  return holes;
}

}  // namespace

void checkAssembler(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"assumes", "immediate_prefix", "literal_prefix", "memory", "padding"},
                        {"predicate", "modifier"});
  Assembler& assembler = checker.model.assembler;
  assembler.assumed = checker.features(clauses.list("assumes"));
  assembler.immediatePrefix = optionalString(clauses, "immediate_prefix");
  assembler.literalPrefix = optionalString(clauses, "literal_prefix");
  assembler.padding = optionalString(clauses, "padding");
  if (clauses.find("memory")) assembler.memory = templateIn(clauses, "memory");
  for (const Declaration* line : clauses.lines("predicate")) {
    const Clauses synonym(*line, {"is"});
    assembler.predicateSynonyms.emplace_back(Checker::string(synonym.head().only()),
                                             checker.number(synonym.require("is").only()));
  }
  for (const Declaration* line : clauses.lines("modifier")) checkOperandModifier(checker, *line);
}

void checkSpelling(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"is"});
  const Expr& meant = clauses.require("is").only();
  for (const Expr& written : clauses.head().items) {
    const std::set<std::string> holes = holesOf(written);
    if (holes.contains("{cond}") && !checker.model.predicate)
      mistake(written.where, "the description has no 'predicate'");
    if (holes != holesOf(meant) && !meant.text.empty())
      mistake(written.where, "both sides of a spelling need the same holes");
    checker.model.assembler.respellings.emplace_back(written.text, meant.text);
  }
}

}  // namespace cg::gen
