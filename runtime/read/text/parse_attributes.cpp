#include <charconv>

#include "read/text/parser.h"

namespace cg::reading {
namespace {

/// A hash table from words to the numbers of attributes, made at compile time.
class AttributeWords {
 public:
  constexpr AttributeWords() {
    for (u32 number = 1; number < std::size(kAttributeNames); ++number) {
      const u64 word = hashWord(kAttributeNames[number]);
      const size_t at = place(word);
      words_[at] = word;
      numbers_[at] = number;
    }
  }

  /// Zero if the word is not an attribute.
  u32 find(u64 word) const { return numbers_[place(word)]; }

 private:
  static constexpr size_t kSize = 512;

  constexpr size_t place(u64 word) const {
    size_t at = word % kSize;
    while (words_[at] && words_[at] != word) at = (at + 1) % kSize;
    return at;
  }

  std::array<u64, kSize> words_{};
  std::array<u8, kSize> numbers_{};
};

constexpr AttributeWords kAttributeWords;

}  // namespace

bool Parser::parseAttribute(AttributeSet& set, std::vector<Attributes::Entry>* entries) {
  if (token_.is(TokenKind::Hash) && token_.numbered) {
    const Outline::AttributeGroup& group = outline_.attributeGroups.find(token_, lexer_, *arena_);
    set.merge(group.set);
    if (entries) entries->insert(entries->end(), group.entries.begin(), group.entries.end());
    lexer_.advance();
    return true;
  }
  if (token_.is(TokenKind::String)) {
    const Attributes::Entry entry = {lexer_.takeString(*arena_), lexer_.accept('=') ? lexer_.takeString(*arena_) : ""};
    set.add(entry.key);
    if (entries) entries->push_back(entry);
    return true;
  }
  const u32 attribute = token_.word ? kAttributeWords.find(token_.word) : 0;
  if (attribute == 0) return false;

  lexer_.advance();
  u64 value = 0;
  TypeRef type = nullptr;
  if (attribute == attributeNumber("align") || attribute == attributeNumber("alignstack")) {
    const bool bracketed = !lexer_.accept('=') && lexer_.accept('(');
    value = lexer_.takeUnsigned();
    if (bracketed) lexer_.expect(')');
  } else if (attribute == attributeNumber("byval") || attribute == attributeNumber("byref") ||
             attribute == attributeNumber("elementtype")) {
    lexer_.expect('(');
    type = parseType();
    lexer_.expect(')');
  } else if (attribute == attributeNumber("range")) {
    lexer_.expect('(');
    const u64 width = lexer_.take(TokenKind::IntegerType, "an integer type").number;
    const u64 lower = lexer_.take(TokenKind::Integer, "an integer").number;
    lexer_.expect(',');
    value = bitsOfRange(lower, lexer_.take(TokenKind::Integer, "an integer").number, width);
    lexer_.expect(')');
  } else if (token_.is('(')) {
    if (attribute == attributeNumber("uwtable") && lexer_.peek() == 's') value = kSynchronousUnwindTable;
    lexer_.skip();
  }
  set.add(attribute, value, type);
  if (entries) listAttribute(*entries, *arena_, attribute, value);
  return true;
}

AttributeSet Parser::parseAttributes() {
  AttributeSet set;
  while (parseAttribute(set)) {
  }
  return set;
}

void Parser::parseParameterAttributes(u32 index, std::vector<AttributeList::Parameter>& list) {
  if (const AttributeSet set = parseAttributes(); !set.empty()) list.push_back({index, set});
}

bool Parser::parseConvention(u32& convention) {
  constexpr u64 kLastConvention = 1023;
  u64 stated = 0;
  switch (token_.word) {
#define CONVENTION(keyword, number) \
  case hashWord(#keyword): stated = number; break;
#include "read/text/conventions.def"
#undef CONVENTION
    case "cc"_word:
      lexer_.advance();
      if (!token_.is(TokenKind::Integer)) lexer_.rejectToken("the number of a calling convention");
      stated = token_.number;
      break;
    default:
      // LLVM writes those that have no keyword as "cc42".
      if (!token_.word || !token_.text.starts_with("cc")) return false;
      if (std::from_chars(token_.text.begin() + 2, token_.text.end(), stated).ptr != token_.text.end()) return false;
  }
  if (stated > kLastConvention) lexer_.rejectToken("a calling convention");
  convention = static_cast<u32>(stated);
  lexer_.advance();
  return true;
}

}  // namespace cg::reading
