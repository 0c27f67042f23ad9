#include "read/text/metadata_reader.h"

#include "read/text/debug_names.h"
#include "read/text/numbers.h"

namespace cg::reading {

void TextMetadata::fill(MetadataId id, Metadata& node) {
  lexer_.seek(id.index);
  lexer_.acceptWord("distinct"_word);
  if (token_.is(TokenKind::Metadata)) {
    if (token_.numbered) lexer_.reject(token_, fmt::format("!{} is not defined", token_.number));
    if (token_.text == "DIExpression") return fillExpression(node);
    const DebugNode* layout = std::ranges::find(kDebugNodes, token_.text, &DebugNode::name);
    if (layout != std::end(kDebugNodes)) fillFields(*layout, node);
  } else if (token_.is(TokenKind::IntegerType)) {
    const u64 bits = token_.number;
    lexer_.advance();
    const bool isBoolean = token_.word == "true"_word || token_.word == "false"_word;
    if (bits == 0 || !(token_.is(TokenKind::Integer) || isBoolean)) return;
    node.kind = Metadata::Kind::Number;
    node.number = signExtend(isBoolean ? token_.word == "true"_word : token_.number, bits);
    node.size = static_cast<i64>(bits);
  } else if (token_.word == "float"_word || token_.word == "double"_word) {
    fillFloat(node);
  } else if (token_.is(TokenKind::String) || lexer_.accept('!')) {
    if (lexer_.accept('{')) return fillTuple(node);
    node.kind = Metadata::Kind::String;
    node.text = lexer_.takeString(arena_);
  }
}

void TextMetadata::skipTo(char close) {
  while (!token_.is(',') && !token_.is(close) && !token_.is(TokenKind::End)) lexer_.skip();
}

void TextMetadata::fillTuple(Metadata& node) {
  node.kind = Metadata::Kind::Tuple;
  if (token_.is('}')) return;
  operands_.clear();
  do {
    operands_.push_back(outline_.metadataAt(token_));
    skipTo('}');
  } while (lexer_.accept(','));
  node.operands = arena_.copy<MetadataId>(operands_);
}

void TextMetadata::fillFloat(Metadata& node) {
  const SourceType type = {.kind = TypeKind::Float, .lowered = Type::floating(token_.word == "float"_word ? 32 : 64)};
  Constant constant;
  constant.type = &type;
  lexer_.advance();
  if (!token_.is(TokenKind::Float) || !setFloat(constant, token_.text, arena_)) return;
  node.kind = Metadata::Kind::Float;
  node.number = constant.number;
  node.size = type.lowered.bits();
}

void TextMetadata::fillExpression(Metadata& node) {
  node.kind = Metadata::Kind::Expression;
  lexer_.advance();
  lexer_.expect('(');
  if (token_.is(')')) return;
  operations_.clear();
  do operations_.push_back(takeNumber());
  while (lexer_.accept(','));
  node.operations = arena_.copy<u64>(operations_);
}

void TextMetadata::fillFields(const DebugNode& layout, Metadata& node) {
  node.kind = layout.kind;
  lexer_.advance();
  lexer_.expect('(');
  if (token_.is(')')) return;
  do {
    const std::string_view key = lexer_.take(TokenKind::Label, "the name of a field").text;
    for (const DebugField& field : layout.fields) {
      if (field.key != key) continue;
      if (field.link) node.*field.link = outline_.metadataAt(token_);
      if (field.number) node.*field.number = takeNumber();
      if (field.property && takeNumber()) node.properties |= field.property;
    }
    skipTo(')');
  } while (lexer_.accept(','));
}

/// A number that is only known when the program runs, such as the length of some arrays, reads as zero.
i64 TextMetadata::takeNumber() {
  i64 value = 0;
  do {
    value |= token_.is(TokenKind::Integer) ? static_cast<i64>(token_.number) : valueOfDebugName(token_.word);
    lexer_.skip();
  } while (lexer_.accept('|'));
  return value;
}

}  // namespace cg::reading
