#include "read/text/outline.h"

namespace cg::reading {
namespace {

bool startsEntity(Lexer& lexer) {
  switch (lexer.token.word) {
    case "define"_word:
    case "declare"_word:
    case "attributes"_word:
    case "module"_word:
    case "source_filename"_word:
    case "uselistorder"_word:
    case "uselistorder_bb"_word: return true;
    case "target"_word: return lexer.peek() != '(';  // Otherwise it is a type.
    default: break;
  }
  const TokenKind kind = lexer.token.kind;
  return kind == TokenKind::End || (kind >= TokenKind::Local && kind <= TokenKind::Summary && lexer.peek() == '=');
}

/// Steps to the next entity, and returns this one with its end.
Entity finish(Entity entity, Lexer& lexer) {
  while (!startsEntity(lexer)) lexer.skip();
  entity.end = lexer.token.offset;
  return entity;
}

u32 rank(const Outline::GlobalEntity& global) {
  return global.kind == Symbol::Kind::Variable ? 0 : 1 + static_cast<u32>(global.kind);
}

}  // namespace

void Outline::scan(std::string_view text, Lexer& lexer, Arena& arena) {
  input = text;
  lexer.seek(0);
  if (!startsEntity(lexer)) lexer.rejectToken("LLVM IR");
  while (!lexer.token.is(TokenKind::End)) scanEntity(lexer);
  std::ranges::stable_sort(globals.items, {}, rank);
  types.index(lexer, arena);
  comdats.index(lexer, arena);
  attributeGroups.index(lexer, arena);
  globals.index(lexer, arena);
}

void Outline::scanEntity(Lexer& lexer) {
  lexer.acceptWord("attributes"_word);
  Entity entity = {lexer.token, lexer.token.offset};
  lexer.advance();
  if (!entity.name.is(TokenKind::Word)) {
    lexer.expect('=');
    entity.start = lexer.token.offset;
  }
  switch (entity.name.kind) {
    case TokenKind::Global: return scanGlobal({entity}, lexer);
    case TokenKind::Metadata: return scanMetadata(entity, lexer);
    case TokenKind::Local: return types.items.push_back({finish(entity, lexer)});
    case TokenKind::Comdat: return comdats.items.push_back(finish(entity, lexer));
    case TokenKind::Hash: return attributeGroups.items.push_back({finish(entity, lexer)});
    default: break;
  }
  switch (entity.name.word) {
    case "define"_word:
    case "declare"_word: return scanGlobal({entity, Symbol::Kind::Function}, lexer);
    case "module"_word:
    case "source_filename"_word:
    case "target"_word: return directives.push_back(finish(entity, lexer));
    default: finish(entity, lexer);  // Summaries and the order of uses are for the optimiser.
  }
}

void Outline::scanMetadata(const Entity& entity, Lexer& lexer) {
  if (!entity.name.numbered) return namedMetadata.push_back(finish(entity, lexer));
  const u64 number = entity.name.number;
  if (number > input.size() + kNumberingSlack) lexer.reject(entity.name, "this number is too large");
  if (number >= metadata.size()) metadata.resize(number + 1);
  if (metadata[number]) lexer.reject(entity.name, fmt::format("!{} is defined twice", number));
  metadata[number] = finish(entity, lexer).start;
}

void Outline::scanGlobal(GlobalEntity global, Lexer& lexer) {
  for (parentheses_.clear(); !startsEntity(lexer); lexer.skip(&parentheses_)) {
    const Token& token = lexer.token;
    if (token.word == "alias"_word) global.kind = Symbol::Kind::Alias;
    if (token.word == "ifunc"_word) global.kind = Symbol::Kind::IndirectFunction;
    if (token.is('{')) global.body = token.offset;
    if (token.is(TokenKind::Global) && !global.name.is(TokenKind::Global)) global.name = token;
  }
  if (!global.name.is(TokenKind::Global)) lexer.reject(global.name, "this function has no name");
  global.end = lexer.token.offset;
  globals.items.push_back(global);

  for (const u32 offset : parentheses_) {
    const auto note = [&](std::string_view keyword, std::vector<Mention>& mentions) {
      if (input.substr(0, offset).ends_with(keyword)) mentions.push_back({offset, global.name});
    };
    note("blockaddress", blockAddresses);
    note("syncscope", syncScopes);
  }
}

}  // namespace cg::reading
