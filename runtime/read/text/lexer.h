// The tokens of LLVM's text form. A lexer can start anywhere, so each part of the file is read only when it is needed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "read/source/limits.h"
#include "support/arena.h"

namespace cg::reading {

// Keywords are known by a 64-bit hash, so the parser can switch on them and needs no table: `case "add"_word:`.
// Two keywords with one hash would be a duplicate case, which does not compile.
inline constexpr u64 kEmptyWord = 0xCBF29CE484222325;
constexpr u64 extendWord(u64 hash, char c) { return (hash ^ static_cast<u8>(c)) * 0x100000001B3; }
constexpr u64 hashWord(std::string_view word) {
  u64 hash = kEmptyWord;
  for (const char c : word) hash = extendWord(hash, c);
  return hash;
}
consteval u64 operator""_word(const char* text, size_t size) { return hashWord({text, size}); }

/// Numbered names index arrays, so a number may exceed the length of the text that it is in by only this much.
inline constexpr u32 kNumberingSlack = 1 << 16;

struct Token {
  /// Punctuation has its own character as its kind.
  enum class Kind : char {
    End,
    Word,
    IntegerType,  ///< `number` is its width.
    Integer,      ///< `number` is its low 64 bits.
    Float,
    String,
    Label,  ///< A name and a colon.
    // Names, of which `text` lacks the sigil and any quotes.
    Local,
    Global,
    Comdat,
    Metadata,
    Hash,  ///< A group of attributes, or a debug record.
    Summary,
  };

  Kind kind = Kind::End;
  bool numbered = false;  ///< A name or a label that is `number`.
  bool quoted = false;
  u32 offset = 0;
  std::string_view text;
  u64 number = 0;
  u64 word = 0;  ///< Zero unless it is a Word.

  bool is(Kind other) const { return kind == other; }
  bool is(char punctuation) const { return kind == static_cast<Kind>(punctuation); }
  bool opensGroup() const { return is('(') || is('[') || is('{'); }
};

using TokenKind = Token::Kind;

/// The text of a string or a quoted name. It is copied to the arena if it has escapes.
std::string_view unescape(std::string_view text, Arena& arena);

/// Throws the error again, after the line and column of an offset.
[[noreturn]] void failAtOffset(std::string_view input, u32 offset, const Error& error);

class Lexer {
 public:
  /// A syntax error sets `failurePosition` to the offset of its token.
  Lexer(std::string_view input, u32& failurePosition)
      : begin_(input.data()), next_(begin_), end_(begin_ + input.size()), failurePosition_(failurePosition) {}

  Token token;

  void advance();
  void seek(u32 offset) {
    next_ = begin_ + offset;
    advance();
  }
  /// The first character of the token after this one, or zero.
  char peek();
  /// Steps over this token, or over the whole group that it opens, which is much faster than reading that.
  /// `parentheses` gets the offsets of those that open inside a group in braces.
  void skip(std::vector<u32>* parentheses = nullptr);

  bool accept(char punctuation) { return token.is(punctuation) && (advance(), true); }
  bool acceptWord(u64 word) { return token.word == word && (advance(), true); }
  void expect(char punctuation) {
    if (!accept(punctuation)) rejectToken(fmt::format("'{}'", punctuation));
  }
  void expectWord(std::string_view word) {
    if (!acceptWord(hashWord(word))) rejectToken(fmt::format("'{}'", word));
  }
  Token take(TokenKind kind, const char* description) {
    if (!token.is(kind)) rejectToken(description);
    const Token taken = token;
    advance();
    return taken;
  }
  u64 takeUnsigned();
  std::string_view takeString(Arena& arena) { return unescape(take(TokenKind::String, "a string").text, arena); }

  /// Makes errors from now on point at this token.
  void blame(const Token& culprit) { failurePosition_ = culprit.offset; }
  [[noreturn, gnu::cold]] void rejectToken(std::string_view expected);
  [[noreturn, gnu::cold]] void reject(const Token& culprit, std::string_view problem);

 private:
  char at(const char* place) const { return place < end_ ? *place : '\0'; }
  const char* skipBlanks(const char* place);
  const char* skipComment(const char* place);
  const char* skipString(const char* quote);
  const char* lexName(const char* start, TokenKind kind);
  const char* lexQuoted(const char* quote, TokenKind kind);
  const char* lexWord(const char* start);
  const char* lexNumber(const char* start);
  const char* lexDigits(const char* start);

  const char* begin_;
  const char* next_;
  const char* end_;
  u32& failurePosition_;
};

}  // namespace cg::reading
