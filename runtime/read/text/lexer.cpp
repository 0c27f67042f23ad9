#include "read/text/lexer.h"

#include <array>
#include <charconv>
#include <cstring>

namespace cg::reading {
namespace {

constexpr bool isDigit(char c) { return c >= '0' && c <= '9'; }

constexpr std::array<bool, 256> kNameCharacters = [] {
  std::array<bool, 256> table{};
  for (const char c : std::string_view("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789$._-")) {
    table[c] = true;
  }
  return table;
}();

bool isNameCharacter(char c) { return kNameCharacters[static_cast<u8>(c)]; }

/// The first of the wanted characters, or `end`. It tests sixteen bytes at a time.
template <class... Characters>
const char* findAny(const char* place, const char* end, Characters... wanted) {
  using Bytes = char __attribute__((vector_size(16)));
  static_assert(std::endian::native == std::endian::little);
  for (Bytes bytes; end - place >= 16; place += 16) {
    std::memcpy(&bytes, place, sizeof bytes);
    const auto [low, high] = std::bit_cast<std::array<u64, 2>>(((bytes == wanted) | ...));
    if (low | high) return place + (low ? std::countr_zero(low) : 64 + std::countr_zero(high)) / 8;
  }
  while (place < end && ((*place != wanted) && ...)) ++place;
  return place;
}

}  // namespace

std::string_view unescape(std::string_view text, Arena& arena) {
  if (text.find('\\') == std::string_view::npos) return text;
  char* const result = arena.array<char>(text.size()).data();
  char* out = result;
  for (const char* in = text.begin(); in != text.end(); ++in) {
    u8 byte = *in;
    if (*in == '\\' && text.end() - in > 1 && in[1] == '\\') {
      ++in;
    } else if (u8 coded = 0;
               *in == '\\' && text.end() - in > 2 && std::from_chars(in + 1, in + 3, coded, 16).ptr == in + 3) {
      byte = coded;
      in += 2;
    }
    *out++ = static_cast<char>(byte);
  }
  return {result, out};
}

void failAtOffset(std::string_view input, u32 offset, const Error& error) {
  const std::string_view before = input.substr(0, offset);
  const size_t lineStart = before.rfind('\n') + 1;
  fail("{}:{}: {}", std::ranges::count(before, '\n') + 1, offset - lineStart + 1, error.what());
}

void Lexer::reject(const Token& culprit, std::string_view problem) {
  blame(culprit);
  fail("{}", problem);
}

void Lexer::rejectToken(std::string_view expected) {
  if (token.is(TokenKind::End)) reject(token, fmt::format("expected {}, but the input ends", expected));
  const std::string_view rest(begin_ + token.offset, next_);
  reject(token, fmt::format("expected {}, but found '{}'", expected,
                            rest.substr(0, rest.find_first_of(" \r\n")).substr(0, 40)));
}

u64 Lexer::takeUnsigned() {
  u64 value = 0;
  if (!token.is(TokenKind::Integer) || std::from_chars(token.text.begin(), token.text.end(), value).ec != std::errc()) {
    rejectToken("an unsigned number");
  }
  advance();
  return value;
}

[[gnu::always_inline]] inline const char* Lexer::skipBlanks(const char* place) {
  while (place < end_) {
    const char c = *place;
    if (c == ' ' || c == '\n' || c == '\r' || c == '\t') {
      ++place;
    } else if (c == ';' || (c == '/' && at(place + 1) == '*')) {
      place = skipComment(place);
    } else {
      break;
    }
  }
  return place;
}

char Lexer::peek() {
  next_ = skipBlanks(next_);
  return at(next_);
}

const char* Lexer::skipComment(const char* place) {
  if (*place == ';') return findAny(place, end_, '\n');
  const size_t length = std::string_view(place, end_).find("*/", 2);
  if (length == std::string_view::npos) reject({.offset = static_cast<u32>(place - begin_)}, "a comment has no end");
  return place + length + 2;
}

const char* Lexer::skipString(const char* quote) {
  const char* close = findAny(quote + 1, end_, '"');
  if (close == end_) reject({.offset = static_cast<u32>(quote - begin_)}, "a string has no end");
  return close + 1;
}

void Lexer::skip(std::vector<u32>* parentheses) {
  if (!token.opensGroup()) return advance();
  const char open = static_cast<char>(token.kind);
  const char close = open == '(' ? ')' : open == '[' ? ']' : '}';
  const char noted = parentheses && open == '{' ? '(' : open;
  for (u32 depth = 1; depth > 0;) {
    const char* place = findAny(next_, end_, open, close, noted, '"', ';', '/');
    if (place == end_) reject(token, "this bracket is never closed");
    next_ = place + 1;
    if (*place == open) {
      ++depth;
    } else if (*place == close) {
      --depth;
    } else if (*place == noted) {
      parentheses->push_back(place - begin_);
    } else if (*place == '"') {
      next_ = skipString(place);
    } else if (*place == ';' || at(next_) == '*') {
      next_ = skipComment(place);
    }
  }
  advance();
}

[[gnu::always_inline]] inline const char* Lexer::lexDigits(const char* start) {
  u64 number = 0;
  for (; isDigit(at(start)); ++start) number = number * 10 + (*start - '0');
  token.number = number;
  return start;
}

const char* Lexer::lexQuoted(const char* quote, TokenKind kind) {
  const char* end = skipString(quote);
  token.kind = kind;
  token.quoted = true;
  token.text = {quote + 1, end - 1};
  if (kind != TokenKind::String || at(end) != ':') return end;
  token.kind = TokenKind::Label;
  return end + 1;
}

[[gnu::always_inline]] inline const char* Lexer::lexName(const char* start, TokenKind kind) {
  const char* end = lexDigits(start);
  token.numbered = end != start;
  if (!token.numbered) {
    if (at(start) == '"' && kind != TokenKind::Metadata) return lexQuoted(start, kind);
    while (isNameCharacter(at(end)) || at(end) == '\\') ++end;
  }
  token.kind = end == start ? static_cast<TokenKind>(start[-1]) : kind;
  token.text = {start, end};
  return end;
}

[[gnu::always_inline]] inline const char* Lexer::lexWord(const char* start) {
  if (*start == 'i' && isDigit(at(start + 1))) {
    const char* end = lexDigits(start + 1);
    if (!isNameCharacter(at(end)) && at(end) != ':' && end - start < 20) {
      token.kind = TokenKind::IntegerType;
      return end;
    }
  }
  const char* end = start;
  u64 hash = kEmptyWord;
  for (; isNameCharacter(at(end)); ++end) hash = extendWord(hash, *end);
  token.text = {start, end};
  if (at(end) == ':') {
    token.kind = TokenKind::Label;
    return end + 1;
  }
  if (end == start) reject(token, "this character cannot start a token");
  token.kind = TokenKind::Word;
  token.word = hash;
  return end;
}

/// An integer, a float in decimal or in hexadecimal, or a label that starts like one.
const char* Lexer::lexNumber(const char* start) {
  const char* end = lexDigits(start + !isDigit(*start));
  const char* const endOfDigits = end;
  while (isNameCharacter(at(end)) || at(end) == '+') ++end;
  token.text = {start, end};
  if (at(end) == ':') {
    token.kind = TokenKind::Label;
    token.numbered = end == endOfDigits && isDigit(*start);
    return end + 1;
  }
  token.kind = end == endOfDigits && isDigit(end[-1]) ? TokenKind::Integer : TokenKind::Float;
  if (*start == '-') token.number = -token.number;
  return end;
}

void Lexer::advance() {
  const char* const start = skipBlanks(next_);
  token = {.offset = static_cast<u32>(start - begin_)};
  next_ = start;
  if (start == end_) return;
  switch (*start) {
    case '%': next_ = lexName(start + 1, TokenKind::Local); break;
    case '@': next_ = lexName(start + 1, TokenKind::Global); break;
    case '$': next_ = lexName(start + 1, TokenKind::Comdat); break;
    case '!': next_ = lexName(start + 1, TokenKind::Metadata); break;
    case '#': next_ = lexName(start + 1, TokenKind::Hash); break;
    case '^': next_ = lexName(start + 1, TokenKind::Summary); break;
    case '"':
      next_ = lexQuoted(start, TokenKind::String);
      break;
      // clang-format off
    case ',': case '=': case '*': case '(': case ')': case '[': case ']': case '{': case '}': case '<': case '>':
    case '|':
      // clang-format on
      token.kind = static_cast<TokenKind>(*start);
      next_ = start + 1;
      break;
    default: next_ = isDigit(*start) || *start == '-' || *start == '+' ? lexNumber(start) : lexWord(start);
  }
}

}  // namespace cg::reading
