// Metadata, which is most of many files and is decoded only a node at a time, when someone asks.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "support/arena.h"
#include "support/id.h"

namespace cg {

/// Stands for one node, string or constant, wherever in the module it is mentioned. A null operand has none.
/// The numbers differ between text and bitcode, so no output may depend on their order.
using MetadataId = Id<struct MetadataTag>;

/// One node. A field that its kind lacks is empty; read/source/debug_nodes.h says which kind has which.
struct Metadata {
  enum class Kind : u8 {
    Other,
    String,
    Number,
    Float,  ///< Of 32 or 64 bits; `number` is its encoding.
    Tuple,
    // Debug information
    Unit,
    File,
    BasicType,
    DerivedType,  ///< Members too.
    CompositeType,
    FunctionType,
    Subrange,
    Enumerator,
    TemplateType,
    TemplateValue,
    Namespace,
    Import,
    Subprogram,
    Block,
    BlockFile,  ///< The part of its scope that is in another file.
    GlobalVariable,
    LocalVariable,
    VariableExpression,
    Expression,
    Location,
  };
  enum Flag : u32 {
    kPrivate = 1,
    kProtected = 2,
    kPublic = 3,
    kForwardDeclaration = 1 << 2,
    kVirtualBase = 1 << 5,
    kArtificial = 1 << 6,
    kExplicit = 1 << 7,
    kPrototyped = 1 << 8,
    kVector = 1 << 11,
    kStaticMember = 1 << 12,
    kForLvalues = 1 << 13,
    kForRvalues = 1 << 14,
    kAnonymousMember = 1 << 15,
    kBitField = 1 << 19,
    kNoReturn = 1 << 20,
    kPassedByValue = 1 << 22,
    kPassedByReference = 1 << 23,
    kScopedEnumeration = 1 << 24,
  };
  /// The flags that only subprograms have, and the fields that are true or false.
  enum Property : u32 {
    kVirtual = 1 << 0,
    kPureVirtual = 1 << 1,
    kLocalToUnit = 1 << 2,
    kDefinition = 1 << 3,
    kDeleted = 1 << 9,
    kUnsignedValue = 1 << 16,
    kInlineNamespace = 1 << 17,
    kDefaultArgument = 1 << 18,
  };

  Kind kind = Kind::Other;
  std::string_view text;
  std::span<const MetadataId> operands;
  std::span<const u64> operations;  ///< Of an expression, each followed by its operands.
  /// Sign-extended. Also an enumerator's value, a subrange's count, a variable's place among the parameters (from 1),
  /// a virtual function's index, a file's kind of checksum, and how much a unit describes (0 for nothing).
  i64 number = 0;

  i64 tag = 0, flags = 0, properties = 0;
  i64 encoding = 0;                         ///< Or a unit's language.
  i64 size = 0, offset = 0, alignment = 0;  ///< In bits. A constant has a size too.
  i64 line = 0, column = 0, bodyLine = 0;
  MetadataId name, linkageName, directory, source, checksum;  ///< Strings. The name of a unit is its producer.
  MetadataId file, scope, unit, inlinedAt, variable, discriminator;
  MetadataId type;         ///< Of a variable, a member or a function, or the one that a type is made from.
  MetadataId tableHolder;  ///< The class that has the table of virtual functions.
  MetadataId declaration;  ///< What a definition defines, or what an import names.
  /// A constant, a variable's expression, the class of a pointer to a member, or the count of a subrange.
  MetadataId value;
  /// A tuple: members, subranges or enumerators, a function type's result and parameters, a subprogram's variables, or
  /// a unit's.
  MetadataId elements;
  MetadataId templateArguments, enumerations, retainedTypes, imports;  ///< Tuples.
  MetadataId annotations;                                              ///< A tuple of pairs of strings.

  bool has(Flag flag) const { return (flags & flag) != 0; }
  bool has(Property property) const { return (properties & property) != 0; }
};

struct SourceLocation {
  u32 line = 0;
  u32 column = 0;
  MetadataId scope;
  MetadataId inlinedAt;  ///< Only with DebugDetail::Everything.

  bool operator==(const SourceLocation&) const = default;
};

/// Each thread has its own. Nodes may refer to each other in circles, and to nodes of the wrong kind.
class MetadataDecoder {
 public:
  virtual ~MetadataDecoder() = default;

  /// Its text and operands last until `release`.
  Metadata decode(MetadataId id) {
    Metadata node;
    if (id) fill(id, node);
    return node;
  }
  std::string_view text(MetadataId string) { return decode(string).text; }
  std::span<const MetadataId> operands(MetadataId tuple) { return decode(tuple).operands; }
  /// "file.c:12", with the file of a scope or a variable.
  std::string describeLine(MetadataId owner, i64 line) {
    return std::string(text(decode(decode(owner).file).name)) + ":" + std::to_string(line);
  }
  void release() { arena_.reset(); }

 protected:
  Arena arena_;

 private:
  virtual void fill(MetadataId id, Metadata& node) = 0;
};

class MetadataSource {
 public:
  virtual ~MetadataSource() = default;

  virtual std::unique_ptr<MetadataDecoder> newDecoder() const = 0;
  /// The operands of named metadata, such as "opencl.ocl.version". Empty if the module has none of that name.
  virtual std::span<const MetadataId> named(std::string_view name) const = 0;
};

}  // namespace cg
