#include "assemble/source.h"

namespace cg::assembling {
namespace {

constexpr size_t kDeepestExpansion = 100;
/// A few lines can ask for any amount of text, so there is a budget. Each statement counts as longer than it is.
constexpr u64 kMostExpandedBytes = u64{128} << 20;
constexpr u64 kBytesPerStatement = 32;

std::string_view unquote(std::string_view text) {
  return text.size() > 1 && text.front() == '"' && lengthOfQuoted(text) == text.size() ? text.substr(1, text.size() - 2)
                                                                                       : text;
}

/// Arguments end at a comma, or at a space that is not beside an operator or inside parentheses.
std::string_view takeArgument(Scanner& scanner) {
  const auto isOperator = [](char character) {
    return std::string_view("+-*/%&|^<>=!~").find(character) != std::string_view::npos;
  };
  scanner.skipSpaces();
  const std::string_view text = scanner.rest();
  size_t end = 0;
  for (i64 depth = 0; end < text.size(); end += lengthOfQuoted(text.substr(end))) {
    depth += (text[end] == '(') - (text[end] == ')');
    if (depth > 0) continue;
    if (text[end] == ',') break;
    if (isSpace(text[end]) && !isSpace(text[end - 1]) && !isOperator(text[end - 1]) &&
        !isOperator(Scanner(text.substr(end)).peek()))
      break;
  }
  scanner.advance(end);
  scanner.accept(',');
  return unquote(trim(text.substr(0, end)));
}

}  // namespace

void Source::open(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  text_ = text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  position_ = {};
}

bool Source::advance() {
  if (nextStatement()) return true;
  if (conditions_.empty()) return false;
  current_ = conditions_.back().start;
  fail("this has no '.endif'");
}

bool Source::nextStatement() {
  while (!expansions_.empty()) {
    Expansion& expansion = expansions_.back();
    if (expansion.next == expansion.body.size()) {
      expansion.next = 0;
      if (++expansion.round == expansion.rounds) expansions_.pop_back();
      continue;
    }
    if (!expansion.values.empty()) expansion.arguments[0].value = expansion.values[expansion.round];
    current_ = expansion.body[expansion.next++];
    charge(current_.text.size() + kBytesPerStatement);
    current_.text = substitute(current_.text, expansion);
    return true;
  }
  return splitText();
}

void Source::charge(u64 bytes) {
  expandedBytes_ += bytes;
  if (expandedBytes_ > kMostExpandedBytes) fail("macros and repetitions make too much text");
}

void Source::skipText(size_t count) {
  for (const char character : text_.substr(0, count)) {
    position_ =
        character == '\n' ? TextPosition{position_.line + 1, 1} : TextPosition{position_.line, position_.column + 1};
  }
  text_.remove_prefix(count);
}

/// A comment inside a statement becomes spaces.
bool Source::splitText() {
  std::string joined;
  bool isBlank = true;
  size_t end = 0;
  for (;;) {
    const std::string_view rest = text_.substr(end);
    const char next = rest.empty() ? '\n' : rest.front();
    if (isBlank) current_ = {rest.substr(0, 2), position_};
    size_t length = 1;
    if (next == '/' && rest.starts_with("/*")) {
      length = rest.find("*/", 2);
      if (length == std::string_view::npos) fail("a comment is not closed");
      length += 2;
      if (!isBlank) joined.append(text_.substr(0, end)).append(length, ' ');
      skipText(std::exchange(end, 0) + length);
      continue;
    }
    const bool isComment =
        (isBlank && next == '#') || (next == '/' && rest.starts_with("//")) ||
        (next == comment_.front() && rest.starts_with(comment_) && !text_.substr(0, end).ends_with('\\'));
    if (isComment) length = rest.find('\n');
    if (!isComment && next != '\n' && next != ';' && !(isBlank && isSpace(next))) {
      isBlank = false;
      end += next == '"' || next == '\'' ? lengthOfQuoted(rest) : 1;
      continue;
    }
    if (!isBlank)
      current_.text = joined.empty() ? text_.substr(0, end) : arena_.copy(joined.append(text_.substr(0, end)));
    skipText(end + std::min(length, rest.size()));
    if (!isBlank || rest.empty()) return !isBlank;
  }
}

std::string_view Source::substitute(std::string_view text, const Expansion& expansion) {
  if (text.find('\\') == std::string_view::npos) return text;
  std::string result;
  for (size_t at = 0; (at = text.find('\\')) != std::string_view::npos;) {
    result.append(text.substr(0, at));
    text.remove_prefix(at + 1);
    const std::string_view name = text.substr(0, std::ranges::find_if_not(text, isInWord) - text.begin());
    const auto argument = std::ranges::find(expansion.arguments, name, &Parameter::name);
    if (argument != expansion.arguments.end()) {
      charge(argument->value.size());
      result.append(argument->value);
      text.remove_prefix(name.size());
    } else if (text.starts_with('@') && expansion.macroNumber) {
      result.append(std::to_string(*expansion.macroNumber));
      text.remove_prefix(1);
    } else if (text.starts_with("()") && (expansion.macroNumber || !expansion.arguments.empty())) {
      text.remove_prefix(2);
    } else {
      result += '\\';
    }
  }
  return arena_.copy(result.append(text));
}

bool Source::control(Scanner& scanner) {
  const Scanner start = scanner;
  const bool mayBeMacro = !macros_.empty() || outer_;
  if (scanner.peek() != '.' && !mayBeMacro) return isSkipping();
  const std::string keyword = toLower(scanner.word());
  if (controlCondition(keyword, scanner) || isSkipping()) return true;
  if (const Macro* macro = findMacro(keyword)) {
    callMacro(*macro, scanner);
  } else if (keyword == ".rept" || keyword == ".rep") {
    repeat(scanner);
  } else if (keyword == ".irp" || keyword == ".irpc") {
    repeatOver(scanner, keyword == ".irpc");
  } else if (keyword == ".macro") {
    defineMacro(scanner);
  } else if (keyword == ".exitm") {
    exitMacro();
  } else if (keyword == ".purgem") {
    if (macros_.erase(toLower(scanner.takeRest())) == 0) fail("there is no such macro here");
  } else if (keyword == ".endr" || keyword == ".endm" || keyword == ".endmacro") {
    fail("nothing is open for this to end");
  } else {
    scanner = start;
    return false;
  }
  return true;
}

// Conditions

bool Source::controlCondition(std::string_view keyword, Scanner& scanner) {
  if (keyword.starts_with(".if")) {
    const bool isActive = !isSkipping() && test(keyword.substr(3), scanner);
    conditions_.push_back({isActive, isActive || isSkipping(), current_});
    return true;
  }
  if (keyword != ".else" && keyword != ".elseif" && keyword != ".endif") return false;
  if (conditions_.empty()) fail("this has no '.if'");
  if (keyword != ".elseif") scanner.expectEnd();
  if (keyword == ".endif") {
    conditions_.pop_back();
    return true;
  }
  Condition& condition = conditions_.back();
  condition.isActive = !condition.wasTaken && (keyword == ".else" || number(scanner) != 0);
  condition.wasTaken |= condition.isActive;
  return true;
}

bool Source::test(std::string_view kind, Scanner& scanner) {
  if (kind == "b" || kind == "nb") return scanner.atEnd() == (kind == "b");
  if (kind == "def" || kind == "ndef" || kind == "notdef") {
    const bool isDefined = symbols_.isDefined(unquote(scanner.takeRest()));
    missedSymbol |= !isDefined;
    return isDefined == (kind == "def");
  }
  if (kind == "c" || kind == "nc" || kind == "eqs" || kind == "nes") {
    const std::string_view first = scanner.item();
    scanner.expect(',');
    return (first == scanner.takeRest()) != kind.starts_with('n');
  }
  if (kind.empty() || kind == "ne") return number(scanner) != 0;
  if (kind == "eq") return number(scanner) == 0;
  if (kind == "lt" || kind == "ge") return (number(scanner) < 0) == (kind == "lt");
  if (kind == "gt" || kind == "le") return (number(scanner) > 0) == (kind == "gt");
  fail("this directive is not supported");
}

/// The rest of the statement.
i64 Source::number(Scanner& scanner) {
  const i64 value = symbols_.number(symbols_.expect(scanner));
  scanner.expectEnd();
  return value;
}

// Macros and repetitions

std::span<const Statement> Source::readBody(bool ofMacro) {
  const Statement opening = current_;
  std::vector<Statement> body;
  for (u64 depth = 1; nextStatement(); body.push_back(current_)) {
    Scanner scanner(current_.text);
    while (scanner.label()) continue;
    const size_t labels = scanner.offset();
    const std::string keyword = toLower(scanner.word());
    depth += ofMacro ? keyword == ".macro" : keyword.starts_with(".rep") || keyword.starts_with(".irp");
    depth -= ofMacro ? keyword == ".endm" || keyword == ".endmacro" : keyword == ".endr";
    if (depth > 0) continue;
    if (labels > 0) body.push_back({current_.text.substr(0, labels), current_.position});
    current_ = opening;
    return arena_.copy<Statement>(body);
  }
  current_ = opening;
  fail("this has no '{}'", ofMacro ? ".endm" : ".endr");
}

void Source::start(Expansion expansion) {
  if (expansions_.size() == kDeepestExpansion) fail("macros are nested more than {} deep", kDeepestExpansion);
  if (expansion.body.empty() || expansion.rounds == 0) return;
  if (expansion.rounds > kMostExpandedBytes / kBytesPerStatement / expansion.body.size())
    charge(kMostExpandedBytes + 1);
  expansion.conditions = conditions_.size();
  expansions_.push_back(std::move(expansion));
}

void Source::repeat(Scanner& scanner) {
  const i64 count = number(scanner);
  if (count < 0) fail("the count is negative");
  start({.body = readBody(false), .rounds = static_cast<u64>(count)});
}

void Source::repeatOver(Scanner& scanner, bool characters) {
  Expansion expansion = {.arguments = {{scanner.word()}}};
  if (expansion.arguments[0].name.empty()) fail("expected a name");
  scanner.accept(',');
  if (characters) {
    for (const char& character : unquote(scanner.takeRest())) expansion.values.emplace_back(&character, 1);
  }
  while (!scanner.atEnd()) expansion.values.push_back(takeArgument(scanner));
  expansion.rounds = std::max<u64>(expansion.values.size(), 1);
  expansion.body = readBody(false);
  start(std::move(expansion));
}

void Source::defineMacro(Scanner& scanner) {
  const std::string name = toLower(scanner.word());
  if (name.empty()) fail("expected a name");
  if (findMacro(name)) fail("the macro is already defined");
  Macro macro;
  for (scanner.accept(','); !scanner.atEnd(); scanner.accept(',')) {
    Parameter& parameter = macro.parameters.emplace_back(Parameter{scanner.word()});
    if (parameter.name.empty()) fail("expected the name of a parameter");
    parameter.isRequired = scanner.match(":req ");
    parameter.takesRest = scanner.match(":vararg ");
    if (scanner.accept('=')) parameter.value = takeArgument(scanner);
  }
  macro.body = readBody(true);
  macros_.emplace(name, std::move(macro));
}

const Source::Macro* Source::findMacro(const std::string& name) const {
  const auto found = macros_.find(name);
  return found != macros_.end() ? &found->second : outer_ ? outer_->findMacro(name) : nullptr;
}

void Source::callMacro(const Macro& macro, Scanner& scanner) {
  std::vector<Parameter> arguments = macro.parameters;
  for (auto next = arguments.begin(); !scanner.atEnd(); ++next) {
    Scanner afterName = scanner;
    const auto named = std::ranges::find(arguments, afterName.word(), &Parameter::name);
    if (named != arguments.end() && afterName.accept('=') && afterName.peek() != '=') {
      next = named;
      scanner = afterName;
    }
    if (next == arguments.end()) fail("the macro takes {} arguments", arguments.size());
    const std::string_view value = next->takesRest ? scanner.takeRest() : takeArgument(scanner);
    if (!value.empty()) next->value = value;
  }
  for (const Parameter& argument : arguments) {
    if (argument.isRequired && argument.value.empty()) fail("the argument '{}' is missing", argument.name);
  }
  start({.body = macro.body, .arguments = std::move(arguments), .macroNumber = macroCalls_++});
}

void Source::exitMacro() {
  while (!expansions_.empty() && !expansions_.back().macroNumber) expansions_.pop_back();
  if (expansions_.empty()) fail("this is not in a macro");
  conditions_.resize(std::min(conditions_.size(), expansions_.back().conditions));
  expansions_.pop_back();
}

}  // namespace cg::assembling
