// Where everything at the top level of a text module is. Any name may be used before its definition, so one quick pass
// finds them all first, stepping over whatever is in brackets.
#pragma once

#include "ir/debug.h"
#include "read/source/attributes.h"
#include "read/text/lexer.h"
#include "support/name_table.h"

namespace cg::reading {

struct Entity {
  Token name;
  u32 start = 0;  ///< Of what follows the `=`, or of the first keyword.
  u32 end = 0;    ///< Where the next one starts.
};

/// The entities of one kind, by name.
template <class Item>
class EntityTable {
 public:
  std::vector<Item> items;

  /// Call it once the items are in their final order.
  void index(Lexer& lexer, Arena& arena) {
    for (u32 i = 0; i < items.size(); ++i) {
      const Token& name = items[i].name;
      if (tables_[name.numbered].insert(keyOf(name, arena), i) != i) {
        lexer.reject(name, fmt::format("'{}' is defined twice", name.text));
      }
    }
  }
  const Item& find(const Token& name, Lexer& lexer, Arena& arena) const {
    const u32 found = tables_[name.numbered].find(keyOf(name, arena));
    if (found == NameTable::kAbsent) lexer.reject(name, fmt::format("'{}' is not defined", name.text));
    return items[found];
  }

 private:
  static std::string_view keyOf(const Token& name, Arena& arena) {
    return name.quoted ? unescape(name.text, arena) : name.text;
  }

  NameTable tables_[2];  ///< For names and for numbers.
};

struct Outline {
  struct NamedType : Entity {
    /// Set at its first use. The module's reader uses every one, so a worker only reads this.
    mutable TypeRef type = nullptr;
  };
  struct AttributeGroup : Entity {
    AttributeSet set;
    std::vector<Attributes::Entry> entries;
  };
  struct GlobalEntity : Entity {
    Symbol::Kind kind = Symbol::Kind::Variable;
    u32 parameters = 0;                                    ///< Of a function: where its list opens.
    std::span<const SourceFacts::Attachment> attachments;  ///< Of a function with a body.
    u32 body = 0;                                          ///< Of a function: where the last group in braces opens.
  };
  /// A keyword in a function's body that the module must know about.
  struct Mention {
    u32 offset;
    Token function;
  };

  /// Names with escapes are copied to the arena.
  void scan(std::string_view text, Lexer& lexer, Arena& arena);
  SymbolId symbolOf(const GlobalEntity& global) const { return SymbolId(&global - globals.items.data()); }
  /// The node that starts at the token, or that it refers to.
  MetadataId metadataAt(const Token& token) const {
    if (token.word == "null"_word) return {};
    const bool isDefined = token.is(TokenKind::Metadata) && token.numbered && token.number < metadata.size();
    return MetadataId(isDefined && metadata[token.number] ? metadata[token.number] : token.offset);
  }

  std::string_view input;
  std::vector<Entity> directives;  ///< `target`, `source_filename` and `module asm`.
  EntityTable<NamedType> types;
  EntityTable<Entity> comdats;
  EntityTable<AttributeGroup> attributeGroups;
  EntityTable<GlobalEntity> globals;  ///< In the order that bitcode has: variables, functions, aliases, resolvers.
  std::vector<Entity> namedMetadata;
  std::vector<u32> metadata;  ///< By number: where the node starts, or zero.
  std::vector<Mention> blockAddresses, syncScopes;

 private:
  void scanEntity(Lexer& lexer);
  void scanMetadata(const Entity& entity, Lexer& lexer);
  void scanGlobal(GlobalEntity global, Lexer& lexer);

  std::vector<u32> parentheses_;
};

}  // namespace cg::reading
