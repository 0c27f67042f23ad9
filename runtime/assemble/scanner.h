// Takes words, numbers and strings off the front of one statement. A copy is a place to come back to.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "support/integers.h"

namespace cg::assembling {

constexpr bool isDigit(char character) { return '0' <= character && character <= '9'; }
constexpr bool isSpace(char character) { return character == ' ' || ('\t' <= character && character <= '\r'); }
constexpr char toLower(char character) {
  return 'A' <= character && character <= 'Z' ? static_cast<char>(character - 'A' + 'a') : character;
}
constexpr bool isInWord(char character) {
  return ('a' <= toLower(character) && toLower(character) <= 'z') || isDigit(character) || character == '_' ||
         character == '.' || character == '$' || static_cast<u8>(character) >= 0x80;
}

std::string toLower(std::string_view text);
std::string_view trim(std::string_view text);
/// The length of the string or the character constant that `text` starts with, or else 1.
size_t lengthOfQuoted(std::string_view text);

/// Unless they say otherwise, its members skip spaces first, and take nothing if they find no match.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  size_t offset() const { return at_; }
  /// With any spaces.
  std::string_view rest() const { return text_.substr(at_); }
  void advance(size_t count) { at_ += count; }
  void skipSpaces() {
    while (at_ < text_.size() && isSpace(text_[at_])) ++at_;
  }
  /// Zero at the end.
  char peek() {
    skipSpaces();
    return at_ < text_.size() ? text_[at_] : '\0';
  }
  bool atEnd() { return peek() == '\0' && at_ == text_.size(); }
  bool accept(char character) { return peek() == character && ++at_; }
  void expect(char character);
  void expectEnd();

  /// Takes literal syntax, in either case. Spaces matter only between letters. `optional` may be missing.
  bool match(std::string_view syntax, std::string_view optional = {});
  /// Takes the text only if it comes at once, as a part of a word does.
  bool matchHere(std::string_view text);

  std::string_view word();
  /// A word or a string. Empty if there is neither.
  std::string name();
  /// Fails if there is none.
  std::string string();
  /// A number or a character constant. Fails if it is malformed.
  i64 integer();
  std::optional<double> fraction();
  /// Up to the next comma outside brackets and quotes, without spaces at its ends.
  std::string_view item();
  std::string_view takeRest();
  /// A name and its colon.
  std::optional<std::string> label();

 private:
  char escaped();

  std::string_view text_;
  size_t at_ = 0;
};

}  // namespace cg::assembling
