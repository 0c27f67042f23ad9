#include "check/encodings.h"

#include <algorithm>

#include "check/expressions.h"
#include "check/narrowing.h"

namespace cg::gen {
namespace {

constexpr std::string_view kSharedName = "own";
constexpr size_t kMostEncodings = 31;

SyntaxNames namesOf(const Instruction& instruction) {
  const std::string name = lowerCase(instruction.name);
  return {name.substr(0, name.find('_')), name.substr(0, name.find("__")), "", (instruction.traits & kPredicable) != 0};
}

Scope scopeOfEncodings(Checker& checker, const std::vector<Parameter>& parameters, bool predicable, Location where) {
  Scope scope(checker, Stage::Features);
  if (predicable) scope.bind(std::string(kPredicateName), {Sort::Int}, where);
  for (const Parameter& parameter : parameters) scope.bind(parameter.name, {Sort::Int}, where);
  return scope;
}

bool isConstant(const Term& term) {
  return term.kind != Term::Kind::Variable && term.kind != Term::Kind::Feature && term.kind != Term::Kind::Fits &&
         std::ranges::all_of(term.children, isConstant);
}

/// A family gives a negative opcode for an encoding that one of its members lacks.
bool isMissing(const std::vector<Word>& words) {
  return std::ranges::any_of(words, [](const Word& word) {
    return std::ranges::any_of(word, [](const BitField& field) { return field.value.number < 0; });
  });
}

BitField sliceOf(const BitField& field, i64 high, i64 low) {
  const auto width = static_cast<u32>(high - low + 1);
  if (width == field.width) return field;
  const auto number = [&](i64 value) { return Term{Term::Kind::Number, {Sort::Int}, field.value.where, {}, value}; };
  if (field.value.kind == Term::Kind::Number) return {number(zeroExtend(field.value.number >> low, width)), width};
  const bool isSlice = field.value.kind == Term::Kind::Slice;
  const i64 base = isSlice ? evaluate(field.value.children[2]) : 0;
  const Term& subject = isSlice ? field.value.children[0] : field.value;
  return {{Term::Kind::Slice, {Sort::Int}, subject.where, {}, 0, {subject, number(base + high), number(base + low)}},
          width};
}

void appendSlice(const Word& word, i64 high, i64 low, Word& to) {
  i64 bottom = widthOf(word);
  for (const BitField& field : word) {
    const i64 top = std::min(high, bottom - 1);
    bottom -= field.width;
    if (top >= std::max(low, bottom)) to.push_back(sliceOf(field, top - bottom, std::max(low, bottom) - bottom));
  }
}

}  // namespace

std::vector<SyntaxPiece> checkSyntax(const Expr& string, const std::vector<Parameter>& parameters,
                                     const SyntaxNames* names) {
  Checker::string(string);
  const std::string& text = string.text;
  std::vector<SyntaxPiece> pieces(1);
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '{') {
      pieces.back().text += text[text[at] == '\\' ? ++at : at];
      continue;
    }
    const size_t end = text.find('}', at);
    if (end == std::string::npos) mistake(string.where, "a '{{' is not closed; write \\{{ for the character");
    const std::string name = text.substr(at + 1, end - at - 1);
    at = end;
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    const bool isOwn = names && parameter == parameters.end();
    if (names && (name == "mnemonic" || (isOwn && name == "opcode"))) {
      pieces.back().text += name == "mnemonic" ? names->mnemonic : names->opcode;
      continue;
    }
    if (isOwn && name == "suffix") {
      if (!names->suffix.empty()) pieces.insert(pieces.end(), {{names->suffix, SyntaxPiece::kOptional}, {}});
      continue;
    }
    const bool isPredicate = names && names->predicable && name == kPredicateName;
    if (!isPredicate && parameter == parameters.end())
      mistake(string.where, "the syntax names '{}', which is not an operand", name);
    pieces.back().parameter = isPredicate ? SyntaxPiece::kPredicate : static_cast<int>(parameter - parameters.begin());
    pieces.emplace_back();
  }
  if (pieces.back().text.empty()) pieces.pop_back();
  return pieces;
}

std::vector<Word> checkBits(Checker& checker, const Clause& clause, const std::vector<Parameter>& parameters,
                            bool predicable, const Word& shared) {
  Scope scope = scopeOfEncodings(checker, parameters, predicable, clause.where);
  std::vector<Word> words(1);
  for (const Expr& item : clause.items) {
    if (item.afterComma) words.emplace_back();
    BitField field;
    if (item.kind == Expr::Kind::Number) {
      if (item.text.find_first_not_of("01") != std::string::npos) mistake(item.where, "bits are written as 0 and 1");
      field = {scope.integer({.kind = Expr::Kind::Number, .where = item.where, .text = "0b" + item.text}),
               static_cast<u32>(item.text.size())};
    } else if (item.kind == Expr::Kind::Slice) {
      const i64 high = checker.number(item.children[1]);
      const i64 low = checker.number(item.children[2]);
      if (low < 0 || high < low || high > 63) mistake(item.where, "a slice goes from a high bit down to a low one");
      if (!shared.empty() && item.children[0].isName(kSharedName)) {
        if (high >= widthOf(shared)) mistake(item.where, "the instruction has only {} bits", widthOf(shared));
        appendSlice(shared, high, low, words.back());
        continue;
      }
      field = {scope.integer(item), static_cast<u32>(high - low + 1)};
      if (isConstant(field.value)) {
        const bool isNegative = evaluate(field.value.children[0]) < 0 && clause.key == "encoded";
        field.value = {Term::Kind::Number, {Sort::Int}, item.where, {}, isNegative ? -1 : evaluate(field.value)};
      }
    } else {
      field.value = scope.integer(item);
      if (field.value.kind != Term::Kind::Variable)
        mistake(item.where, "the width of this is not known; take a slice, as in x[3:0]");
      const auto parameter = std::ranges::find(parameters, item.text, &Parameter::name);
      field.width = (parameter == parameters.end() ? checker.model.predicate : parameter->type)->bits;
    }
    words.back().push_back(field);
  }
  return words;
}

std::vector<Word> checkWords(Checker& checker, const Clause& clause, const std::vector<Parameter>& parameters,
                             bool predicable, const Word& shared) {
  std::vector<Word> words = checkBits(checker, clause, parameters, predicable, shared);
  for (const Word& word : words) {
    const u32 width = widthOf(word);
    if (width < 8 || width > 64 || !std::has_single_bit(width))
      mistake(clause.where, "a word has 8, 16, 32 or 64 bits, but this has {}", width);
  }
  return words;
}

std::vector<Instruction> checkEncodings(Checker& checker, const Clauses& clauses, Instruction& instruction) {
  const std::vector<Parameter>& parameters = instruction.parameters;
  SyntaxNames names = namesOf(instruction);
  const std::vector<const Declaration*> lines = clauses.lines("encoding");
  if (lines.empty()) {
    instruction.syntax = checkSyntax(clauses.require("syntax").only(), parameters, &names);
    instruction.words = checkWords(checker, clauses.require("bits"), parameters, names.predicable);
    if (const Clause* required = clauses.find("requires"))
      mistake(required->where, "'requires' needs 'encoding' lines");
    for (const Parameter& parameter : parameters) {
      if (std::ranges::any_of(parameter.type->forms, [](const Form& form) { return form.bits.empty(); }))
        mistake(instruction.where, "a form of '{}' has no bits, so this needs 'encoding' lines", parameter.type->name);
    }
    return {};
  }
  if (lines.size() > kMostEncodings)
    mistake(instruction.where, "an instruction has at most {} encodings", kMostEncodings);

  std::vector<Instruction> encodings;
  for (const Declaration* line : lines) {
    const Clauses own(*line, {"syntax", "suffix", "bits"});
    Clause bits = own.require("bits");
    bits.key = "encoded";
    const Expr& head = own.head().only();
    const Narrowing operands(checker, head, parameters);
    const Clause* shared = clauses.find("bits");
    std::vector<Word> words =
        checkWords(checker, bits, operands.parameters, names.predicable,
                   shared ? checkBits(checker, *shared, operands.parameters, names.predicable).front() : Word());
    if (isMissing(words)) continue;

    Instruction& encoding = encodings.emplace_back(instruction);
    encoding.encodingNumber = encodings.size();
    encoding.name = fmt::format("{}__{}", instruction.name, encoding.encodingNumber);
    encoding.where = line->where;
    encoding.meaning.reset();
    encoding.words = std::move(words);
    encoding.parameters = operands.parameters;
    const Expr features = head.kind == Expr::Kind::Call ? Expr{.where = head.where, .text = head.text} : head;
    encoding.guard = checker.featureGuard(features);
    if (instruction.guard)
      encoding.guard =
          Term{Term::Kind::Binary, {Sort::Int}, line->where, "&&", 0, {*instruction.guard, *encoding.guard}};
    if (line->guard)
      encoding.condition =
          scopeOfEncodings(checker, encoding.parameters, names.predicable, line->where).integer(*line->guard);

    names = namesOf(instruction);
    names.suffix = optionalString(own, "suffix");
    const auto renamed = checker.model.renamings.find({features.text, names.opcode});
    if (renamed != checker.model.renamings.end()) names.opcode = renamed->second;
    encoding.syntax = operands.syntax((own.find("syntax") ? own : clauses).require("syntax").only(), names);
  }
  instruction.encodingCount = encodings.size();
  if (encodings.empty()) mistake(instruction.where, "'{}' has none of its encodings", instruction.name);
  if (const Clause* required = clauses.find("requires"))
    instruction.condition = scopeOfEncodings(checker, parameters, false, required->where).integer(required->only());
  return encodings;
}

void checkRenaming(Checker& checker, const Declaration& setting) {
  const Clauses clauses(setting, {"with", "to"});
  const Expr& feature = clauses.require("with").only();
  checker.features({feature});
  checker.model.renamings[{feature.text, Checker::string(clauses.head().only())}] =
      Checker::string(clauses.require("to").only());
}

}  // namespace cg::gen
