#include "read/text/metadata_reader.h"

namespace cg::reading {

void TextMetadata::fill(MetadataId id, Metadata& node) {
  const Token& token = lexer_.token;
  lexer_.seek(id.index);
  if (token.is(TokenKind::Metadata) && token.numbered) {
    const u32 start = token.number < outline_.metadata.size() ? outline_.metadata[token.number] : 0;
    if (start == 0) lexer_.reject(token, fmt::format("!{} is not defined", token.number));
    lexer_.seek(start);
  }
  lexer_.acceptWord("distinct"_word);

  if (token.is(TokenKind::IntegerType)) {
    const u64 bits = token.number;
    lexer_.advance();
    if (bits == 0 || !(token.is(TokenKind::Integer) || token.word == "true"_word || token.word == "false"_word)) return;
    node.kind = Metadata::Kind::Number;
    node.number = signExtend(token.word ? token.word == "true"_word : token.number, bits);
  } else if (lexer_.accept('!')) {
    if (lexer_.accept('{')) return fillTuple(node);
    strings_.reset();
    node.kind = Metadata::Kind::String;
    node.text = lexer_.takeString(strings_);
  }
}

void TextMetadata::fillTuple(Metadata& node) {
  const Token& token = lexer_.token;
  node.kind = Metadata::Kind::Tuple;
  if (token.is('}')) return;
  do {
    node.operands.push_back(token.word == "null"_word ? MetadataId() : MetadataId(token.offset));
    while (!token.is(',') && !token.is('}') && !token.is(TokenKind::End)) lexer_.skip();
  } while (lexer_.accept(','));
}

}  // namespace cg::reading
