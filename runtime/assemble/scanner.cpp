#include "assemble/scanner.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "support/error.h"

namespace cg::assembling {

std::string toLower(std::string_view text) {
  std::string lower(text);
  for (char& character : lower) character = toLower(character);
  return lower;
}

std::string_view trim(std::string_view text) {
  while (!text.empty() && isSpace(text.front())) text.remove_prefix(1);
  while (!text.empty() && isSpace(text.back())) text.remove_suffix(1);
  return text;
}

size_t lengthOfQuoted(std::string_view text) {
  if (text.front() == '\'') {
    const size_t end = text.substr(1).starts_with('\\') ? 3 : 2;
    return end < text.size() && text[end] == '\'' ? end + 1 : 1;
  }
  if (text.front() != '"') return 1;
  size_t end = 1;
  for (; end < text.size() && text[end] != '\n'; ++end) {
    if (text[end] == '"') return end + 1;
    if (text[end] == '\\') ++end;
  }
  return std::min(end, text.size());
}

void Scanner::expect(char character) {
  if (!accept(character)) fail("expected '{}'", character);
}

void Scanner::expectEnd() {
  if (!atEnd()) fail("expected the end of the statement");
}

bool Scanner::match(std::string_view syntax, std::string_view optional) {
  Scanner at = *this;
  for (size_t i = 0; i < syntax.size(); ++i) {
    if (syntax[i] == ' ') {
      if (at.at_ > 0 && at.at_ < text_.size() && isInWord(text_[at.at_ - 1]) && isInWord(text_[at.at_])) return false;
      continue;
    }
    if (i == 0 || !isInWord(syntax[i - 1]) || !isInWord(syntax[i])) at.skipSpaces();
    if (at.at_ < text_.size() && toLower(text_[at.at_]) == toLower(syntax[i])) {
      ++at.at_;
    } else if (optional != syntax.substr(i, 1)) {
      return false;
    }
  }
  *this = at;
  return true;
}

bool Scanner::matchHere(std::string_view text) {
  if (!std::ranges::equal(rest().substr(0, text.size()), text, {}, [](char given) { return toLower(given); }))
    return false;
  at_ += text.size();
  return true;
}

std::string_view Scanner::word() {
  skipSpaces();
  const size_t start = at_;
  while (at_ < text_.size() && isInWord(text_[at_])) ++at_;
  return text_.substr(start, at_ - start);
}

std::string Scanner::name() { return peek() == '"' ? string() : std::string(word()); }

/// Takes one character of a string, or the escape that stands for one.
char Scanner::escaped() {
  if (at_ == text_.size() || (text_[at_] == '\\' && at_ + 1 == text_.size())) fail("a quote is not closed");
  if (text_[at_++] != '\\') return text_[at_ - 1];
  constexpr std::string_view kLetters = "bfnrt\"'\\";
  constexpr std::string_view kMeanings = "\b\f\n\r\t\"'\\";
  if (const size_t found = kLetters.find(text_[at_]); found != std::string_view::npos) return ++at_, kMeanings[found];
  const bool isHexadecimal = toLower(text_[at_]) == 'x';
  const std::string_view digits = isHexadecimal ? text_.substr(at_ + 1) : text_.substr(at_, 3);
  u8 code = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), code, isHexadecimal ? 16 : 8);
  if (error != std::errc()) fail("this escape does not stand for a byte");
  at_ = end - text_.begin();
  return static_cast<char>(code);
}

std::string Scanner::string() {
  if (!accept('"')) fail("expected a string");
  std::string bytes;
  while (!matchHere("\"")) bytes += escaped();
  return bytes;
}

i64 Scanner::integer() {
  if (accept('\'')) {
    const u8 code = escaped();
    expect('\'');
    return code;
  }
  const std::string_view whole = word();
  std::string_view digits = whole.substr(0, whole.find_last_not_of("uUlL") + 1);
  int base = digits.starts_with('0') ? 8 : 10;
  if (base == 8 && digits.size() > 1 && !isDigit(digits[1])) {
    base = toLower(digits[1]) == 'x' ? 16 : toLower(digits[1]) == 'b' ? 2 : base;
    if (base != 8) digits.remove_prefix(2);
  }
  u64 value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  if (error != std::errc() || end != digits.end()) fail("'{}' is not a number of up to 64 bits", whole);
  return static_cast<i64>(value);
}

std::optional<double> Scanner::fraction() {
  accept('+');
  double value = 0;
  const auto [end, error] = std::from_chars(rest().begin(), rest().end(), value);
  if (error != std::errc()) return std::nullopt;
  at_ = end - text_.begin();
  return value;
}

std::string_view Scanner::item() {
  const size_t start = at_;
  for (i64 depth = 0; at_ < text_.size() && (text_[at_] != ',' || depth > 0); at_ += lengthOfQuoted(rest())) {
    depth += std::string_view("([{").find(text_[at_]) != std::string_view::npos;
    depth -= std::string_view(")]}").find(text_[at_]) != std::string_view::npos;
  }
  return trim(text_.substr(start, at_ - start));
}

std::string_view Scanner::takeRest() { return trim(text_.substr(std::exchange(at_, text_.size()))); }

std::optional<std::string> Scanner::label() {
  Scanner after = *this;
  after.peek() == '"' ? after.advance(lengthOfQuoted(after.rest())) : void(after.word());
  if (peek() == ':' || !after.accept(':')) return std::nullopt;
  std::string found = name();
  *this = after;
  return found;
}

}  // namespace cg::assembling
