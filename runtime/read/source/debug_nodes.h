// Where each field of debug information is, in text and in bitcode. Fields that nothing needs are left out.
#pragma once

#include "ir/metadata.h"

namespace cg::reading {

struct DebugField {
  /// How bitcode holds it.
  enum class Form : u8 {
    Plain,      ///< A number as it is, or one more than the number of a node.
    Required,   ///< The number of a node.
    Constant,   ///< A node that holds the number.
    Enumerator  ///< A signed number, of the width that the record states.
  };

  std::string_view key;
  u8 position;
  MetadataId Metadata::*link = nullptr;
  i64 Metadata::*number = nullptr;
  Form form;

  constexpr DebugField(std::string_view key, u8 position, MetadataId Metadata::*link, Form form = Form::Plain)
      : key(key), position(position), link(link), form(form) {}
  constexpr DebugField(std::string_view key, u8 position, i64 Metadata::*number, Form form = Form::Plain)
      : key(key), position(position), number(number), form(form) {}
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

inline constexpr DebugField kUnit[] = {{"emissionKind", 8, &M::number}};
inline constexpr DebugField kFile[] = {
    {"filename", 1, &M::name}, {"directory", 2, &M::directory}, {"source", 5, &M::source}};
inline constexpr DebugField kBasicType[] = {
    {"name", 2, &M::name}, {"size", 3, &M::size, Constant}, {"encoding", 5, &M::encoding}};
inline constexpr DebugField kDerivedType[] = {{"tag", 1, &M::tag},
                                              {"name", 2, &M::name},
                                              {"baseType", 6, &M::type},
                                              {"size", 7, &M::size, Constant},
                                              {"offset", 9, &M::offset, Constant},
                                              {"flags", 10, &M::flags},
                                              {"annotations", 13, &M::annotations}};
inline constexpr DebugField kCompositeType[] = {{"tag", 1, &M::tag},
                                                {"name", 2, &M::name},
                                                {"baseType", 6, &M::type},
                                                {"size", 7, &M::size, Constant},
                                                {"offset", 9, &M::offset, Constant},
                                                {"flags", 10, &M::flags},
                                                {"elements", 11, &M::elements},
                                                {"discriminator", 16, &M::discriminator},
                                                {"annotations", 21, &M::annotations}};
inline constexpr DebugField kFunctionType[] = {{"types", 2, &M::elements}};
inline constexpr DebugField kSubrange[] = {{"count", 1, &M::number, Constant}};
inline constexpr DebugField kEnumerator[] = {{"name", 2, &M::name}, {"value", 3, &M::number, Enumerator}};
inline constexpr DebugField kSubprogram[] = {{"name", 2, &M::name},
                                             {"file", 4, &M::file},
                                             {"line", 5, &M::line},
                                             {"type", 6, &M::type},
                                             {"spFlags", 9, &M::flags},
                                             {"unit", 12, &M::unit},
                                             {"retainedNodes", 15, &M::elements},
                                             {"annotations", 18, &M::annotations}};
inline constexpr DebugField kBlock[] = {{"file", 2, &M::file}};
inline constexpr DebugField kGlobalVariable[] = {{"type", 6, &M::type}, {"annotations", 12, &M::annotations}};
inline constexpr DebugField kLocalVariable[] = {{"name", 2, &M::name},  {"file", 3, &M::file},
                                                {"line", 4, &M::line},  {"type", 5, &M::type},
                                                {"arg", 6, &M::number}, {"annotations", 9, &M::annotations}};
inline constexpr DebugField kVariableExpression[] = {{"var", 1, &M::variable}};
inline constexpr DebugField kLocation[] = {
    {"line", 1, &M::line}, {"column", 2, &M::column}, {"scope", 3, &M::scope, Required}};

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
    {Metadata::Kind::Block, "DILexicalBlockFile", 23, debug_fields::kBlock},
    {Metadata::Kind::LocalVariable, "DILocalVariable", 28, debug_fields::kLocalVariable, 2},
    {Metadata::Kind::GlobalVariable, "DIGlobalVariable", 27, debug_fields::kGlobalVariable, 4},
    {Metadata::Kind::VariableExpression, "DIGlobalVariableExpression", 37, debug_fields::kVariableExpression},
    {Metadata::Kind::File, "DIFile", 16, debug_fields::kFile},
    {Metadata::Kind::Unit, "DICompileUnit", 20, debug_fields::kUnit},
};

}  // namespace cg::reading
