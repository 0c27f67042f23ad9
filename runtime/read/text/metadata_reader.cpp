#include "read/text/metadata_reader.h"

#include "read/text/numbers.h"

namespace cg::reading {
namespace {

/// Zero for the names that nothing tells apart.
i64 valueOfName(u64 word) {
  switch (word) {
    case "DW_TAG_array_type"_word: return dwarf::kArray;
    case "DW_TAG_enumeration_type"_word: return dwarf::kEnumeration;
    case "DW_TAG_member"_word: return dwarf::kMember;
    case "DW_TAG_pointer_type"_word: return dwarf::kPointer;
    case "DW_TAG_structure_type"_word: return dwarf::kStructure;
    case "DW_TAG_typedef"_word: return dwarf::kTypedef;
    case "DW_TAG_union_type"_word: return dwarf::kUnion;
    case "DW_TAG_const_type"_word: return dwarf::kConst;
    case "DW_TAG_variant_part"_word: return dwarf::kVariantPart;
    case "DW_TAG_volatile_type"_word: return dwarf::kVolatile;
    case "DW_TAG_restrict_type"_word: return dwarf::kRestrict;
    case "DW_TAG_atomic_type"_word: return dwarf::kAtomic;
    case "DW_ATE_boolean"_word: return dwarf::kBoolean;
    case "DW_ATE_float"_word: return dwarf::kFloat;
    case "DW_ATE_signed"_word: return dwarf::kSigned;
    case "DW_ATE_signed_char"_word: return dwarf::kSignedCharacter;
    case "DW_ATE_unsigned"_word: return dwarf::kUnsigned;
    case "DW_ATE_unsigned_char"_word: return dwarf::kUnsignedCharacter;
    case "DW_ATE_UTF"_word: return dwarf::kUnicode;
    case "DIFlagFwdDecl"_word: return Metadata::kForwardDeclaration;
    case "DIFlagBitField"_word: return Metadata::kBitField;
    case "DISPFlagLocalToUnit"_word: return Metadata::kLocalToUnit;
    case "DISPFlagDefinition"_word: return Metadata::kDefinition;
    case "FullDebug"_word: return 1;
    case "LineTablesOnly"_word: return 2;
    case "DebugDirectivesOnly"_word: return 3;
    default: return 0;
  }
}

}  // namespace

void TextMetadata::fill(MetadataId id, Metadata& node) {
  lexer_.seek(id.index);
  lexer_.acceptWord("distinct"_word);
  if (token_.is(TokenKind::Metadata)) {
    if (token_.numbered) lexer_.reject(token_, fmt::format("!{} is not defined", token_.number));
    const DebugNode* layout = std::ranges::find(kDebugNodes, token_.text, &DebugNode::name);
    if (layout != std::end(kDebugNodes)) fillFields(*layout, node);
  } else if (token_.is(TokenKind::IntegerType)) {
    const u64 bits = token_.number;
    lexer_.advance();
    const bool isBoolean = token_.word == "true"_word || token_.word == "false"_word;
    if (bits == 0 || !(token_.is(TokenKind::Integer) || isBoolean)) return;
    node.kind = Metadata::Kind::Number;
    node.number = signExtend(isBoolean ? token_.word == "true"_word : token_.number, bits);
  } else if (lexer_.acceptWord("float"_word)) {
    static constexpr SourceType kFloat = {.kind = TypeKind::Float, .lowered = Type::floating(32)};
    Constant& constant = newConstant(arena_, &kFloat);
    if (!token_.is(TokenKind::Float) || !setFloat(constant, token_.text, arena_)) return;
    node.kind = Metadata::Kind::Float;
    node.number = constant.number;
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

void TextMetadata::fillFields(const DebugNode& layout, Metadata& node) {
  node.kind = layout.kind;
  lexer_.advance();
  lexer_.expect('(');
  if (token_.is(')')) return;
  do {
    const std::string_view key = lexer_.take(TokenKind::Label, "the name of a field").text;
    if (const auto field = std::ranges::find(layout.fields, key, &DebugField::key); field != layout.fields.end()) {
      if (field->link) node.*field->link = outline_.metadataAt(token_);
      if (field->number) node.*field->number = takeNumber();
    }
    skipTo(')');
  } while (lexer_.accept(','));
}

/// A number that is only known when the program runs, such as the length of some arrays, reads as zero.
i64 TextMetadata::takeNumber() {
  i64 value = 0;
  do {
    value |= token_.is(TokenKind::Integer) ? static_cast<i64>(token_.number) : valueOfName(token_.word);
    lexer_.skip();
  } while (lexer_.accept('|'));
  return value;
}

}  // namespace cg::reading
