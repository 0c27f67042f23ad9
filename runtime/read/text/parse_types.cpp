#include "read/text/parser.h"

namespace cg::reading {

TypeRef Parser::parseType() {
  TypeRef type = parseSimpleType();
  if (token_.is('(')) type = parseFunctionType(type);
  if (token_.is('*')) lexer_.reject(token_, "a typed pointer is not supported");
  return type;
}

TypeRef Parser::parseSimpleType() {
  if (token_.is(TokenKind::Word)) return parseWordType();
  if (token_.is(TokenKind::IntegerType)) {
    TypeRef type = types_.integer(token_.number);
    lexer_.advance();
    return type;
  }
  if (token_.is(TokenKind::Local)) {
    TypeRef type = resolve(outline_.types.find(token_, lexer_, *arena_));
    lexer_.advance();
    return type;
  }
  const NestingGuard guard(depth_);
  if (lexer_.accept('[')) return parseSequenceType(']');
  if (lexer_.accept('{')) return parseStructType(false);
  if (!lexer_.accept('<')) lexer_.rejectToken("a type");
  return lexer_.accept('{') ? parseStructType(true) : parseSequenceType('>');
}

TypeRef Parser::parseWordType() {
  if (lexer_.acceptWord("ptr"_word)) return types_.pointer(parseAddressSpace(0));
  TypeRef type = nullptr;
  switch (token_.word) {
    case "void"_word: type = types_.nothing(); break;
    case "metadata"_word: type = types_.metadata(); break;
    case "half"_word: type = types_.floating(Type::floating(16)); break;
    case "float"_word: type = types_.floating(Type::floating(32)); break;
    case "double"_word: type = types_.floating(Type::floating(64)); break;
    case "fp128"_word: type = types_.floating(Type::floating(128)); break;
    case "bfloat"_word: type = types_.floating(Type::brainFloat()); break;
    case "opaque"_word: type = types_.unsupported(kOpaqueType); break;
    case "label"_word: type = types_.unsupported(kLabelType); break;
    case "token"_word: type = types_.unsupported(kTokenType); break;
    case "x86_fp80"_word: type = types_.unsupported(kExtended80Type); break;
    case "ppc_fp128"_word: type = types_.unsupported(kDoubleDoubleType); break;
    case "target"_word: lexer_.advance(); [[fallthrough]];
    case "x86_amx"_word: type = types_.unsupported(kTargetType); break;
    default: lexer_.rejectToken("a type");
  }
  lexer_.skip();
  return type;
}

u64 Parser::parseAddressSpace(u64 otherwise) {
  if (!lexer_.acceptWord("addrspace"_word)) return otherwise;
  lexer_.expect('(');
  const u64 space = lexer_.takeUnsigned();
  lexer_.expect(')');
  return space;
}

TypeRef Parser::parseSequenceType(char close) {
  const bool scalable = close == '>' && lexer_.acceptWord("vscale"_word);
  if (scalable) lexer_.expectWord("x");
  const u64 count = lexer_.takeUnsigned();
  lexer_.expectWord("x");
  TypeRef element = parseType();
  lexer_.expect(close);
  if (scalable) return types_.unsupported(kScalableType);
  return close == '>' ? types_.vector(element, count) : types_.array(element, count);
}

TypeRef Parser::parseStructType(bool packed) {
  const size_t first = typeStack_.size();
  parseList('}', [&] { typeStack_.push_back(parseType()); });
  if (packed) lexer_.expect('>');
  TypeRef type = types_.structure(std::span(typeStack_).subspan(first), packed);
  typeStack_.resize(first);
  return type;
}

TypeRef Parser::parseFunctionType(TypeRef result) {
  const NestingGuard guard(depth_);
  const size_t first = typeStack_.size();
  bool variadic = false;
  lexer_.expect('(');
  parseList(')', [&] {
    if (variadic) lexer_.reject(token_, "'...' must come last");
    variadic = lexer_.acceptWord("..."_word);
    if (!variadic) typeStack_.push_back(parseType());
  });
  TypeRef type = types_.function(result, std::span(typeStack_).subspan(first), variadic);
  typeStack_.resize(first);
  return type;
}

TypeRef Parser::resolve(const Outline::NamedType& named) {
  if (named.type) return named.type;
  const NestingGuard guard(depth_);
  const u32 resume = token_.offset;
  lexer_.seek(named.start);
  lexer_.expectWord("type");
  named.type = parseType();
  if (token_.offset != named.end) lexer_.rejectToken("the end of the type");
  lexer_.seek(resume);
  return named.type;
}

}  // namespace cg::reading
