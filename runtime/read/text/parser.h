// The grammar that the top level and function bodies share: types, constants and attributes.
#pragma once

#include <optional>

#include "read/source/constant.h"
#include "read/text/local_names.h"
#include "read/text/outline.h"

namespace cg::reading {

/// The operation of an instruction or an expression such as `add`; `Op::None` for any other word.
Op binaryOperation(u64 word);
std::optional<Cast> castOperation(u64 word);

class Parser {
 protected:
  Parser(const Outline& outline, TypeTable& types, u32& failurePosition)
      : outline_(outline), types_(types), lexer_(outline.input, failurePosition) {}

  // Types: parse_types.cpp
  TypeRef parseType();
  /// Takes an `addrspace` clause if there is one.
  u64 parseAddressSpace(u64 otherwise);
  TypeRef resolve(const Outline::NamedType& named);

  // Constants: parse_constants.cpp
  const Constant& parseConstant(TypeRef type);
  const Constant& parseTypedConstant() { return parseConstant(parseType()); }
  /// Takes any of `nsw`, `inbounds`, `fast` and their like, and returns those of integer arithmetic.
  u8 parseFlags();
  SymbolId parseSymbol();
  /// Takes the parenthesis after `blockaddress`: a function and the number of its block.
  std::pair<SymbolId, u32> parseBlockAddress();

  // Attributes: parse_attributes.cpp
  /// Takes one attribute or one reference to a group, and returns whether there was one. `entries` may be null.
  bool parseAttribute(AttributeSet& set, std::vector<Attributes::Entry>* entries = nullptr);
  AttributeSet parseAttributes();
  /// Takes a parameter's attributes, and adds them to the list if they say anything.
  void parseParameterAttributes(u32 index, std::vector<AttributeList::Parameter>& list);
  /// Takes a calling convention, and returns whether there was one.
  bool parseConvention(u32& convention);

  /// Takes a metadata node or a reference to one.
  void skipMetadata();

  /// Parses items with commas between them, and then the closing bracket.
  template <class ParseItem>
  void parseList(char close, const ParseItem& parseItem) {
    if (lexer_.accept(close)) return;
    do {
      parseItem();
    } while (lexer_.accept(','));
    lexer_.expect(close);
  }

  const Outline& outline_;
  TypeTable& types_;
  Lexer lexer_;
  const Token& token_ = lexer_.token;
  Arena* arena_ = nullptr;  ///< Holds constants and strings.

  u8 fastMath_ = 0;    ///< kContract and kApproximate, as `parseFlags` has found them.
  SymbolId function_;  ///< The one whose body is being parsed.
  LocalNames blocks_;
  /// The blocks of other functions whose addresses have been parsed. Only the module's reader collects them.
  std::vector<std::pair<SymbolId, u32>>* foreignBlocks_ = nullptr;

 private:
  TypeRef parseSimpleType();
  TypeRef parseWordType();
  TypeRef parseSequenceType(char close);
  TypeRef parseStructType(bool packed);
  TypeRef parseFunctionType(TypeRef result);

  void parseWordConstant(Constant& constant);
  void parseAggregate(Constant& constant);
  void parseOperands(Constant& constant, Constant::Kind kind, char close);
  void parseInlineAsm(Constant& constant);

  u32 depth_ = 0;
  std::vector<TypeRef> typeStack_;  ///< The members so far of each type that is being parsed.
  std::vector<const Constant*> constantStack_;
  SymbolId otherFunction_;  ///< The last function besides `function_` that a block address named, and its blocks.
  LocalNames otherBlocks_;
};

}  // namespace cg::reading
