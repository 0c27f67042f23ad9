// Where each field of debug information is, in text and in bitcode. Fields that nothing needs are left out.
#pragma once

#include "ir/metadata.h"

namespace cg::reading {

struct DebugField {
  /// How bitcode holds it.
  enum class Form : u8 {
    Plain,       ///< A number as it is, or one more than the number of a node.
    Required,    ///< The number of a node.
    Constant,    ///< A node that holds the number.
    Enumerator,  ///< A signed number, of the width that the record states.
    Truth,       ///< The bit `stated` of a number. It becomes `property`.
  };

  std::string_view key;
  u8 position;
  MetadataId Metadata::* link = nullptr;
  i64 Metadata::* number = nullptr;
  Form form;
  u32 property = 0;
  u8 stated = 0;

  constexpr DebugField(std::string_view key, u8 position, MetadataId Metadata::* link, Form form = Form::Plain)
      : key(key), position(position), link(link), form(form) {}
  constexpr DebugField(std::string_view key, u8 position, i64 Metadata::* number, Form form = Form::Plain)
      : key(key), position(position), number(number), form(form) {}
  constexpr DebugField(std::string_view key, u8 position, Metadata::Property property, u8 stated = 0)
      : key(key), position(position), form(Form::Truth), property(property), stated(stated) {}
};

struct DebugNode {
  Metadata::Kind kind;
  std::string_view name;
  u32 code;
  std::span<const DebugField> fields;
  /// Bits of the record's first operand that say that it has this layout, and not that of an older release.
  u8 version = 0;
};

namespace debug_fields {

using M = Metadata;
using enum DebugField::Form;

// clang-format off
inline constexpr DebugField kUnit[] = {
    {"language", 1, &M::encoding}, {"file", 2, &M::file}, {"producer", 3, &M::name}, {"emissionKind", 8, &M::number},
    {"enums", 9, &M::enumerations}, {"retainedTypes", 10, &M::retainedTypes}, {"globals", 12, &M::elements},
    {"imports", 13, &M::imports}};
inline constexpr DebugField kFile[] = {
    {"filename", 1, &M::name}, {"directory", 2, &M::directory}, {"checksumkind", 3, &M::number},
    {"checksum", 4, &M::checksum}, {"source", 5, &M::source}};
inline constexpr DebugField kBasicType[] = {
    {"tag", 1, &M::tag}, {"name", 2, &M::name}, {"size", 3, &M::size, Constant}, {"encoding", 5, &M::encoding}};
inline constexpr DebugField kDerivedType[] = {
    {"tag", 1, &M::tag}, {"name", 2, &M::name}, {"file", 3, &M::file}, {"line", 4, &M::line}, {"scope", 5, &M::scope},
    {"baseType", 6, &M::type}, {"size", 7, &M::size, Constant}, {"align", 8, &M::alignment},
    {"offset", 9, &M::offset, Constant}, {"flags", 10, &M::flags}, {"extraData", 11, &M::value},
    {"annotations", 13, &M::annotations}};
inline constexpr DebugField kCompositeType[] = {
    {"tag", 1, &M::tag}, {"name", 2, &M::name}, {"file", 3, &M::file}, {"line", 4, &M::line}, {"scope", 5, &M::scope},
    {"baseType", 6, &M::type}, {"size", 7, &M::size, Constant}, {"align", 8, &M::alignment},
    {"offset", 9, &M::offset, Constant}, {"flags", 10, &M::flags}, {"elements", 11, &M::elements},
    {"vtableHolder", 13, &M::tableHolder}, {"templateParams", 14, &M::templateArguments},
    {"discriminator", 16, &M::discriminator}, {"annotations", 21, &M::annotations}};
inline constexpr DebugField kFunctionType[] = {
    {"flags", 1, &M::flags}, {"types", 2, &M::elements}};
inline constexpr DebugField kSubrange[] = {
    {"count", 1, &M::value}, {"count", 1, &M::number, Constant}};
inline constexpr DebugField kEnumerator[] = {
    {"isUnsigned", 0, M::kUnsignedValue, 1}, {"name", 2, &M::name}, {"value", 3, &M::number, Enumerator}};
inline constexpr DebugField kTemplateType[] = {
    {"name", 1, &M::name}, {"type", 2, &M::type}, {"defaulted", 3, M::kDefaultArgument}};
inline constexpr DebugField kTemplateValue[] = {
    {"tag", 1, &M::tag}, {"name", 2, &M::name}, {"type", 3, &M::type}, {"defaulted", 4, M::kDefaultArgument},
    {"value", 5, &M::value}};
inline constexpr DebugField kNamespace[] = {
    {"exportSymbols", 0, M::kInlineNamespace, 1}, {"scope", 1, &M::scope}, {"name", 2, &M::name}};
inline constexpr DebugField kImport[] = {
    {"tag", 1, &M::tag}, {"scope", 2, &M::scope}, {"entity", 3, &M::declaration}, {"line", 4, &M::line},
    {"name", 5, &M::name}, {"file", 6, &M::file}};
inline constexpr DebugField kSubprogram[] = {
    {"scope", 1, &M::scope}, {"name", 2, &M::name}, {"linkageName", 3, &M::linkageName}, {"file", 4, &M::file},
    {"line", 5, &M::line}, {"type", 6, &M::type}, {"scopeLine", 7, &M::bodyLine},
    {"containingType", 8, &M::tableHolder}, {"spFlags", 9, &M::properties}, {"virtualIndex", 10, &M::number},
    {"flags", 11, &M::flags}, {"unit", 12, &M::unit}, {"templateParams", 13, &M::templateArguments},
    {"declaration", 14, &M::declaration}, {"retainedNodes", 15, &M::elements}, {"annotations", 18, &M::annotations}};
inline constexpr DebugField kBlock[] = {
    {"scope", 1, &M::scope}, {"file", 2, &M::file}};
inline constexpr DebugField kGlobalVariable[] = {
    {"scope", 1, &M::scope}, {"name", 2, &M::name}, {"linkageName", 3, &M::linkageName}, {"file", 4, &M::file},
    {"line", 5, &M::line}, {"type", 6, &M::type}, {"isLocal", 7, M::kLocalToUnit}, {"isDefinition", 8, M::kDefinition},
    {"declaration", 9, &M::declaration}, {"templateParams", 10, &M::templateArguments}, {"align", 11, &M::alignment},
    {"annotations", 12, &M::annotations}};
inline constexpr DebugField kLocalVariable[] = {
    {"scope", 1, &M::scope}, {"name", 2, &M::name}, {"file", 3, &M::file}, {"line", 4, &M::line}, {"type", 5, &M::type},
    {"arg", 6, &M::number}, {"flags", 7, &M::flags}, {"align", 8, &M::alignment}, {"annotations", 9, &M::annotations}};
inline constexpr DebugField kVariableExpression[] = {
    {"var", 1, &M::variable}, {"expr", 2, &M::value}};
inline constexpr DebugField kLocation[] = {
    {"line", 1, &M::line}, {"column", 2, &M::column}, {"scope", 3, &M::scope, Required},
    {"inlinedAt", 4, &M::inlinedAt}};
// clang-format on

}  // namespace debug_fields

/// The most frequent come first.
inline constexpr DebugNode kDebugNodes[] = {
    {Metadata::Kind::DerivedType, "DIDerivedType", 17, debug_fields::kDerivedType, 2},
    {Metadata::Kind::CompositeType, "DICompositeType", 18, debug_fields::kCompositeType, 4},
    {Metadata::Kind::Enumerator, "DIEnumerator", 14, debug_fields::kEnumerator, 4},
    {Metadata::Kind::Location, "DILocation", 7, debug_fields::kLocation},
    {Metadata::Kind::BasicType, "DIBasicType", 15, debug_fields::kBasicType, 2},
    {Metadata::Kind::FunctionType, "DISubroutineType", 19, debug_fields::kFunctionType},
    {Metadata::Kind::Subrange, "DISubrange", 13, debug_fields::kSubrange, 4},
    {Metadata::Kind::Subprogram, "DISubprogram", 21, debug_fields::kSubprogram, 6},
    {Metadata::Kind::Block, "DILexicalBlock", 22, debug_fields::kBlock},
    {Metadata::Kind::BlockFile, "DILexicalBlockFile", 23, debug_fields::kBlock},
    {Metadata::Kind::LocalVariable, "DILocalVariable", 28, debug_fields::kLocalVariable, 2},
    {Metadata::Kind::GlobalVariable, "DIGlobalVariable", 27, debug_fields::kGlobalVariable, 4},
    {Metadata::Kind::VariableExpression, "DIGlobalVariableExpression", 37, debug_fields::kVariableExpression},
    {Metadata::Kind::TemplateType, "DITemplateTypeParameter", 25, debug_fields::kTemplateType},
    {Metadata::Kind::TemplateValue, "DITemplateValueParameter", 26, debug_fields::kTemplateValue},
    {Metadata::Kind::Import, "DIImportedEntity", 31, debug_fields::kImport},
    {Metadata::Kind::Namespace, "DINamespace", 24, debug_fields::kNamespace},
    {Metadata::Kind::File, "DIFile", 16, debug_fields::kFile},
    {Metadata::Kind::Unit, "DICompileUnit", 20, debug_fields::kUnit},
};

}  // namespace cg::reading
